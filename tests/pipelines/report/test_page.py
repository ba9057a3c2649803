import base64
import json
import re

import pandas as pd
import pytest

from competition.data.corpus import load_corpus
from pipelines.recipes.saved_run import SavedRun
from pipelines.report import standing, write_report
from pipelines.report.sections import accuracy_by_gap, agreement

MARKUP = "<script>x</script>"


def with_unfun(folder, figure="head.png"):
    (folder / "unfun").mkdir()
    (folder / "unfun/table.csv").write_text(f"model,accuracy\n{MARKUP},0.712345678\n'=1,007\n")
    (folder / "unfun/head.png").write_bytes(b"\x89PNG")
    index = {
        "format": 1,
        "tables": [{"title": MARKUP, "note": MARKUP, "file": "table.csv"}],
        "figures": [{"title": f'"{MARKUP}', "note": MARKUP, "file": figure}],
        "examples": [{"words": ["a", MARKUP], "weights": [0.1, 0.9], "edited": [1]}],
        "verdict": MARKUP,
    }
    (folder / "unfun/index.json").write_text(json.dumps(index))
    return folder


def test_the_page_shows_only_what_the_run_has(saved_run):
    page = write_report(saved_run()).read_text()
    sections = re.findall(r'<section id="(\w+)"', page)
    assert sections == ["scores", "leaderboard", "charts", "members", "errors"]
    assert '<p class="score">0.2000' in page
    assert "bans <del>cars</del> <ins>geese" in page
    assert "Learning curves" not in page
    assert "these are not results" not in page


def test_all_text_is_escaped_and_nothing_is_loaded(saved_run):
    stack = {"chosen": MARKUP, "candidates": {MARKUP: 0.5}, "weights": {MARKUP: 1.0}}
    details = {
        "stack": stack | {"left_out": {MARKUP: MARKUP}},
        "clusters": [{"size": 1, "words": [MARKUP]}],
    }
    curves = {f"edits/{MARKUP}/1": [[5, 0.4]]}
    run = saved_run(text=MARKUP, recipe=MARKUP, notes=[MARKUP], details=details, curves=curves)
    page = write_report(with_unfun(run)).read_text()
    assert "<script" not in page
    assert "&lt;script&gt;x&lt;/script&gt; 1" in page
    *charts, figure = re.findall(r'(?:src|href)="(.*?)"', page)
    assert figure == "data:image/png;base64,iVBORw==" and len(charts) == 2
    for chart in charts:
        drawn = base64.b64decode(chart.removeprefix("data:image/svg+xml;base64,"))
        assert b"<svg" in drawn and b"<script" not in drawn
    assert "<td>0.7123</td>" in page
    assert "<td>=1</td><td>007</td>" in page
    assert 'class="heat edited" style="--weight: 0.90">&lt;script' in page


def test_the_page_is_rebuilt_only_when_the_run_changes(saved_run):
    first = write_report(saved_run()).stat()
    assert write_report(saved_run()).stat().st_ino == first.st_ino
    assert '<p class="score">0.3000' in write_report(saved_run(error=0.3)).read_text()


def test_the_page_says_when_a_constant_is_as_good(saved_run):
    good, poor = (write_report(saved_run(str(e), error=e)).read_text() for e in (0.2, 0.9))
    assert "<td>0.5745</td>" in good and "does not beat" not in good
    assert "<td>0.5745, not beaten</td>" in poor and "does not beat the constant" in poor


def test_a_users_page_is_kept(funnier, saved_run):
    folder = saved_run()
    (folder / "report.html").write_text("mine")
    assert "in the way" in funnier("report", folder, fails=True)
    assert (folder / "report.html").read_text() == "mine"


def test_folders_that_cannot_be_shown_are_named(funnier, saved_run, tmp_path):
    assert "format 9" in funnier("report", saved_run(format=9), fails=True)
    assert "not a run folder" in funnier("report", "nowhere", fails=True)
    assert not (tmp_path / "nowhere").exists()
    (tmp_path / "beside.png").write_bytes(b"\x89PNG")
    folder = with_unfun(saved_run("other"), "../../beside.png")
    assert "leads out of the run folder" in funnier("report", folder, fails=True)


def test_only_the_official_test_set_is_ranked(saved_run, monkeypatch):
    def place(name, **changes):
        folder = saved_run(name, **{"error": 0.5, "splits": ["test"]} | changes)
        return standing.standing(SavedRun(folder), "edits").rank

    assert place("own", count=3024) is None
    ids = standing.fingerprint(map(str, range(40)))
    monkeypatch.setitem(standing.OFFICIAL_TEST, "edits", (40, ids))
    assert place("official") == 2
    assert place("sample", sample=True) is None
    assert place("dev", splits=["dev"]) is None
    assert place("part", count=38) is None
    board = write_report(saved_run(error=0.5, splits=["test"])).parent / "leaderboard/subtask-1.md"
    assert "0.49725 |\n| (2) | this run (mine) | official test | 0.50000 |" in board.read_text()
    write_report(saved_run(error=0.5))
    assert "| not ranked | this run (mine) | dev | 0.50000 |" in board.read_text()


def test_the_official_test_sets_are_recognised(real_data):
    corpus = load_corpus(real_data)
    for task, known in standing.OFFICIAL_TEST.items():
        ids = getattr(corpus, task)["test"]["id"]
        assert (len(ids), standing.fingerprint(ids)) == known


def test_gaps_and_agreement_count_what_they_say():
    rows = pd.DataFrame({"gap": [0.8 - 0.6, 0.2, 0.4, 2.0], "right": [1.0, 0.0, 1.0, 1.0]})
    bands = accuracy_by_gap(rows.assign(headline=list("abcd")))
    assert [(band["label"], band["n"], band["estimate"]) for band in bands] == [
        ("0 to 0.2", 2, 0.5),
        ("0.2 to 0.4", 1, 1),
        ("over 1.2", 1, 1),
    ]
    members = pd.DataFrame({"member:a": [1, 1, -1, -1], "classifier:b": [2, -2, -2, -2]})
    assert agreement("pairs", members)["matrix"] == [[1, 0.75], [0.75, 1]]
    assert agreement("edits", members)["matrix"][0][1] == pytest.approx(3**-0.5)
