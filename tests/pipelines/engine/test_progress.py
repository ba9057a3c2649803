import re

from pipelines.engine import progress


def test_phases_are_named_and_never_run_backwards(quick, monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", -1)
    lines = re.findall(r"^\[(\d+)/\d+\] (.*) \((\d+) of \d+\)$", quick("epochs=3"), re.MULTILINE)
    steps = [(int(job), int(done)) for job, _, done in lines]
    assert len(steps) > 20 and steps == sorted(set(steps))
    assert any(re.search(r"training, loss \d\.\d+, \d+ s left$", text) for _, text, _ in lines)
    assert ", predicting" in lines[-1][1]


def test_a_notebook_gets_one_line_that_is_rewritten_and_wiped(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", -1)
    monkeypatch.setattr(progress, "IN_NOTEBOOK", True)
    with progress.showing("job") as report:
        report(1, 2)
        report(2, 2)
    _, first, second, wiped, _ = capsys.readouterr().err.split("\r")
    assert first == "job (1 of 2)" and "(2 of 2)" in second and wiped == " " * len(second)
