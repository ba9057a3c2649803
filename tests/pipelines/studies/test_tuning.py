import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from competition.data.corpus import SAMPLE
from competition.files import read_json
from pipelines.engine.executors import Executor
from pipelines.engine.jobs import digest
from pipelines.recipes.config import load_recipe
from pipelines.recipes.plan import Workplace
from pipelines.studies.tuning.search import Objective
from pipelines.studies.tuning.space import Space, load_space

# The real command, killed while its second trial is between two folds.
KILLED = """
import os, signal, optuna
from pipelines.cli import main
report = optuna.Trial.report
def dying(trial, *values):
    report(trial, *values)
    if trial.number == 1:
        os.kill(os.getpid(), signal.SIGKILL)
optuna.Trial.report = dying
main()
"""


@pytest.fixture
def recipe(tiny, tmp_path):
    member = {"encoder": tiny("bert"), "lr": 1e-3, "precision": "fp32"}
    tree = {"sample": True, "folds": 2, "funlines": False, "edits": {"members": {"a": member}}}
    (tmp_path / "mine.yaml").write_text(json.dumps(tree))
    return "mine.yaml"


def space(settings, name="space.yaml"):
    Path(name).write_text(json.dumps({"settings": settings}))
    return name


def trials(out):
    return pd.read_csv(Path(out) / "trials.csv")


def test_a_killed_study_goes_on_to_the_same_trials(funnier, recipe):
    words = ["tune", recipe, "--trials", "3", "--store", "jobs", "--out"]
    killed = subprocess.run([sys.executable, "-c", KILLED, *words, "a"], capture_output=True)
    assert killed.returncode == -9, killed.stderr
    with Path("a/study.journal").open("a") as journal:
        journal.write('{"op_code":')
    assert "Going on after 1 finished" in funnier(*words, "a")
    funnier(*words, "b")
    assert trials("a")["trial"].tolist() == [1, 2, 3] and trials("a").equals(trials("b"))
    assert trials("a")["edits.members.a.lr"].is_unique
    assert trials("a")["edits.members.a.lr"][0] == 1e-3


def test_an_override_fixes_its_setting_and_the_hint_runs(funnier, tiny, data):
    words = "quick", f"encoder={tiny('bert')}", "lr=1e-4", "folds=3", "--data", data
    command = funnier("tune", *words, "--trials", 2, "--out", "o").strip().splitlines()[-1]
    assert not trials("o").filter(like=".lr").size and trials("o").filter(like=".warmup").size
    assert load_recipe("o/tuned.yaml").edits.members["roberta"].lr == 1e-4
    assert "sample" not in funnier(*shlex.split(command)[1:])


def test_an_override_of_one_member_holds_under_a_setting_of_all(recipe, tmp_path):
    two = load_recipe(str(tmp_path / recipe), {"edits.members.b": {"encoder": "x", "lr": 0.5}})
    searched = Space(settings={"lr": {"low": 1e-5, "high": 1e-3}})
    objective = Objective(two, searched, Workplace(None), ["edits.members.b.lr"])
    assert [m.lr for m in objective.with_settings({"lr": 2e-4}).edits.members.values()] == [
        2e-4,
        0.5,
    ]


def test_a_tuned_recipe_with_a_student_finds_the_best_trials_weights(funnier, recipe, tiny):
    student = f"edits.student={{encoder: {tiny('bert')}, new_edits: 20}}", "edits.full_runs=0"
    words = *student, "edits.cv_folds=2", "--space", space({"lr": {"low": 1e-4, "high": 1e-2}})
    funnier("tune", recipe, *words, "--trials", 3, "--out", "o")
    assert len(list(Path("o").glob("jobs/*/weights"))) == 2
    printed = funnier("run", "o/tuned.yaml", "--store", "o/jobs")
    assert re.findall(r"\] edits/([^:]+): done", printed) == ["student"]


def test_a_study_without_its_dot_files_goes_on_and_still_knows_itself(funnier, recipe):
    words = "tune", recipe, "--out", "o", "--trials"
    funnier(*words, 1)
    shutil.rmtree("o/.funnier")
    assert "other recipe settings" in funnier(*words, 2, "epochs=2", fails=True)
    assert "Going on after 1" in funnier(*words, 2)


def test_the_tuned_recipe_runs_and_has_the_study_s_score(funnier, recipe):
    searched = space({"lr": {"low": 1e-5, "high": 1e-2, "log": True}})
    funnier("tune", recipe, "--trials", 7, "--space", searched, "--out", "o")
    found = trials("o")
    pruned, complete = (found[found["state"] == state] for state in ("pruned", "complete"))
    assert len(pruned) and len(complete) >= 3 and len(pruned) + len(complete) == 7
    assert (set(pruned["folds"]), set(complete["folds"])) == ({1}, {2})
    tuned = load_recipe("o/tuned.yaml").edits.members["a"].lr
    assert tuned == pytest.approx(complete["lr"][complete["rmse"].idxmin()])
    assert not list(Path("o").glob("jobs/*/weights"))
    printed = funnier("run", "o/tuned.yaml", "edits.cv_folds=2", "--store", "o/jobs", "--out", "r")
    assert "Reusing 8 of 12" in printed
    best = found[found["state"] == "complete"]["rmse"].min()
    assert read_json(Path("r/metrics.json"))["scores"]["edits"]["oof"]["rmse"] == pytest.approx(
        best
    )
    assert Path("o/importance.png").read_bytes()[:4] == b"\x89PNG"
    assert "other search settings" in funnier(
        "tune", recipe, "--trials", 8, "--out", "o", fails=True
    )
    again = "tune", recipe, "--trials", 8, "--space", searched, "--out", "o"
    assert "other recipe settings" in funnier(*again, "epochs=2", fails=True)
    assert "other data" in funnier(
        *again, "--data", SAMPLE / "humicroedit/subtask-1/dev.csv", fails=True
    )


def test_fusion_weights_reuse_the_trained_models(funnier, tiny):
    small = (
        f"encoder={tiny('bert')}",
        "epochs=1",
        "lr=1e-3",
        "pairs.input=2",
        "pairs.members.xlnet=null",
    )
    plain = "pairs.cleaning.spelling=false", "pairs.pseudo_rounds=0", "pairs.cv_folds=1"
    searched = space({"pairs.fusion.weights.bert": {"low": 0.1, "high": 9.0}})
    words = "paper-short", "sample=true", *small, *plain, "pairs.members.bert.lr=1e-4"
    funnier("tune", *words, "--space", searched, "--trials", 4, "--out", "o")
    assert trials("o")["state"].tolist() == ["complete"] * 4
    assert len(list(Path("o").glob("jobs/*/predictions.npz"))) == 2 * 3
    best = trials("o").loc[trials("o")["accuracy"].idxmax(), "pairs.fusion.weights.bert"]
    assert load_recipe("o/tuned.yaml").pairs.fusion.weights["bert"] == pytest.approx(best)


def test_trials_share_the_executor_and_a_diverged_one_counts(funnier, recipe, monkeypatch):
    sizes, execute = [], Executor._execute
    monkeypatch.setattr(Executor, "slots", 2)
    monkeypatch.setattr(
        Executor,
        "_execute",
        lambda e, jobs, kept: sizes.append(len(jobs) // 4) or execute(e, jobs, kept),
    )
    searched = space({"edits.members.a.lr": {"low": 1e-3, "high": 1e35}})
    funnier("tune", recipe, "--trials", 3, "--space", searched, "--out", "o")
    assert sizes == [2, 2] and trials("o")["state"].tolist() == ["complete", "failed", "failed"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"edits.members.a.lrr": {"choices": [1]}}, "did you mean `lr`"),
        ({"edits.members.a.lr": {"low": 2, "high": 1}}, "`low` must be below"),
        ({"edits.members.a.warmup": {"low": 0.0, "high": 2.0}}, "warmup` is 2.0"),
        ({"seed": {"low": 0, "high": 9}}, "cannot be tuned"),
        ({"pairs.input": {"choices": [1, 2]}}, "no `pairs` stage"),
    ],
)
def test_a_bad_space_stops_before_training(funnier, recipe, settings, message):
    words = "tune", recipe, "--trials", 1, "--space", space(settings), "--out", "o"
    assert message in funnier(*words, fails=True) and not Path("o").exists()


@pytest.mark.parametrize("name", ["quick", "best", "paper-short"])
def test_shipped_spaces_hold_their_recipe(name):
    recipe = load_recipe(name)
    objective = Objective(recipe, load_space(None, name, recipe), Workplace(SAMPLE))
    assert objective.own_settings().keys() == objective.space.settings.keys()


def test_a_trial_sees_no_held_out_label(tiny, data):
    def jobs():
        recipe = load_recipe("best", {"encoder": tiny("bert")})
        objective = Objective(recipe, load_space(None, "best", recipe), Workplace(data))
        return digest(objective.paper({}, 3).jobs)

    before = jobs()
    for path in (*data.glob("*/dev.csv"), *data.glob("*/test.csv")):
        rows = pd.read_csv(path, dtype=str, keep_default_na=False)
        rows.filter(regex="^(id|original|edit)").to_csv(path, index=False)
    assert jobs() == before
