import os
import threading
import time

import pandas as pd
import pytest

from competition.errors import DivergedError
from pipelines.engine.executors import Executor, pending
from pipelines.engine.jobs import WEIGHTS, Job, Weights, digest
from pipelines.engine.store import JobStore

CALLS = []


def write(work, text, after=None):
    CALLS.append(text)
    if text == "diverge":
        raise DivergedError("the loss is nan")
    time.sleep(0.05)
    (work.folder / "text").write_text((after.path("text").read_text() if after else "") + text)
    return {"length": len(text)}


def chain(first, second):
    return Job("second", write, {"text": second, "after": Job("first", write, {"text": first})})


@pytest.fixture
def run(tmp_path):
    def calls_of(job):
        CALLS.clear()
        Executor(JobStore(tmp_path)).run([job])
        return list(CALLS)

    return calls_of


def go_on(work):
    time.sleep(0.05)
    return {"resumed_after_step": 1200, "earlier_seconds": 600}


def test_the_time_of_a_resumed_job_counts_both_parts(run, tmp_path, capsys):
    run(job := Job("fit", go_on, {}))
    assert JobStore(tmp_path)[job].record["seconds"] > 600
    assert "min, going on after step 1,200" in capsys.readouterr().err


def test_a_change_reruns_exactly_what_depends_on_it(run, tmp_path):
    assert run(chain("a", "b")) == ["a", "b"]
    assert run(chain("a", "b")) == []
    assert run(chain("a", "c")) == ["c"]
    assert run(chain("z", "c")) == ["z", "c"]
    assert JobStore(tmp_path)[chain("z", "c")].path("text").read_text() == "zc"


@pytest.mark.parametrize(
    "damage",
    [
        lambda folder: (folder / "text").write_text("edited"),
        lambda folder: (folder / "text").unlink(),
        lambda folder: (folder / "job.json").write_text('{"format"'),
        lambda folder: (folder / "job.json").write_text("[]"),
        lambda folder: (folder / "job.json").write_text(
            (folder / "job.json").read_text().replace('"length": 1', '"length": 2')
        ),
    ],
)
def test_a_damaged_job_is_noticed_and_redone(run, tmp_path, damage, capsys):
    job = chain("a", "b")
    run(job)
    damage(tmp_path / job.key)
    assert run(job) == ["b"]
    assert "have changed" in capsys.readouterr().err
    assert JobStore(tmp_path)[job].path("text").read_text() == "ab"


def test_two_runs_do_a_job_once(tmp_path):
    CALLS.clear()
    job = Job("only", write, {"text": "a"})
    threads = [threading.Thread(target=JobStore(tmp_path).run, args=[job]) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert CALLS == ["a"]


def test_a_diverged_job_fails_visibly_with_those_that_need_it(run, tmp_path, capsys):
    job = chain("diverge", "b")
    run(job)
    assert "first: FAILED" in capsys.readouterr().err
    assert repr(JobStore(tmp_path)[job].failure) == "DivergedError('the loss is nan')"


def test_a_frame_is_hashed_by_content_not_order():
    frame = pd.DataFrame({"id": ["1", "2"], "grade": [0.2, 1.0]})
    assert digest(frame) == digest(frame[::-1])
    assert digest(frame) != digest(frame.assign(grade=[1.0, 0.2]))


def learn(work, settings):
    CALLS.append("fit")
    (work.folder / WEIGHTS).mkdir()
    (work.folder / WEIGHTS / "w").write_text(os.environ.get("MACHINE", "one"))


def ask(work, model, rows):
    CALLS.append(rows)
    (work.folder / "answer").write_text(answer := (model / "w").read_text())
    return {"answer": answer}


def asking(*sets, lr=1):
    fit = Job("fit", learn, {"settings": {"lr": lr}})
    return [fit, *(Job(rows, ask, {"model": Weights(fit), "rows": rows}) for rows in sets)]


@pytest.fixture
def calls(tmp_path):
    def of(jobs, keep=False):
        CALLS.clear()
        Executor(JobStore(tmp_path)).run(jobs, jobs[:keep])
        return list(CALLS), len(list(tmp_path.glob(f"*/{WEIGHTS}")))

    return of


def test_weights_stay_only_if_kept_and_then_nothing_fits_them_again(calls):
    assert calls(asking("dev", "test")) == (["fit", "dev", "test"], 0)
    assert calls(asking("dev", "test")) == ([], 0)
    assert calls(asking("dev", "test"), keep=True) == (["fit"], 1)
    assert calls(asking("dev", "new")) == (["new"], 1)


def test_answers_are_always_those_of_the_stored_weights(calls, tmp_path, monkeypatch):
    calls(asking("dev", "test"))
    monkeypatch.setenv("MACHINE", "another")
    assert calls(asking("dev"), keep=True) == (["fit", "dev"], 1)
    assert calls(jobs := asking("dev", "test")) == (["test"], 1)
    assert {JobStore(tmp_path)[job].record["answer"] for job in jobs[1:]} == {"another"}


def tell(work, heard):
    CALLS.append("tell")
    return {"answer": heard.path("answer").read_text()}


@pytest.mark.parametrize(("machine", "redone"), [("one", []), ("another", ["dev", "tell"])])
def test_what_follows_a_refit_is_redone_if_it_came_out_otherwise(
    calls, tmp_path, monkeypatch, machine, redone
):
    jobs = asking("dev")
    calls(jobs := [*jobs, Job("tell", tell, {"heard": jobs[1]})])
    monkeypatch.setenv("MACHINE", machine)
    assert calls(jobs, keep=True)[0] == ["fit", *redone]
    assert JobStore(tmp_path)[jobs[2]].record["answer"] == machine


def test_a_setting_cannot_hide_an_input_of_its_name():
    keys = {Job("fit", learn, {"settings": {"rows": 1}, "rows": rows}).key for rows in "ab"}
    assert len(keys) == 2


def test_each_job_to_do_has_its_reason(calls, tmp_path):
    def reasons(jobs, keep=False):
        return list(pending(JobStore(tmp_path), jobs, jobs[:keep]).values())

    assert reasons(asking()) == ["new"]
    calls(asking("dev"))
    assert reasons(asking("dev", lr=2)) == ["changed: `lr`", "its model is to be fitted"]
    assert reasons(asking(), keep=True) == ["its weights are needed, and are not stored"]
