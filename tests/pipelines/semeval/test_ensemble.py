import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from competition.ensemble.edit_model import EditModel
from competition.ensemble.pair_model import PairModel
from pipelines.config import as_typed, load_recipe
from pipelines.executors import Executor
from pipelines.jobs import in_order
from pipelines.semeval.stage import SemEvalStage
from pipelines.store import JobStore

from competition.data.corpus import SAMPLE
from competition.data.humicroedit import side
from competition.files import read_json
from competition.submission import read_predictions


@pytest.fixture
def recipe(tiny, tmp_path):
    def member(family, **more):
        return {"encoder": tiny(family), "lr": 2e-3, "precision": "fp32", **more}

    edits = {
        "cv_folds": 2,
        "members": {"a": member("bert"), "b": member("gpt2", form="arrow")},
        "stack": {"language_model": tiny("gpt2"), "clusters": {"count": 4}},
        "student": member("roberta", new_edits=100),
    }
    path = tmp_path / "mine.yaml"
    path.write_text(json.dumps({"sample": True, "folds": 2, "final_on_dev": True, "edits": edits}))
    return str(path)


def read(out, name):
    return pd.read_csv(out / "predictions" / f"{name}.csv", dtype={"id": str})


def test_the_student_alone_is_saved_and_a_rerun_does_nothing(funnier, recipe, tmp_path, sample):
    funnier(
        "run", recipe, "edits.stack.combiners=[linear,lightgbm]", "--out", out := tmp_path / "o"
    )
    metrics, dev = read_json(out / "metrics.json"), sample.edits["dev"]
    assert set(metrics["details"]["stack"]["candidates"]) == {"linear", "lightgbm"}
    model = EditModel(out / "model/edits")
    rmse = np.sqrt(np.mean((model.score(dev) - dev["grade"]) ** 2))
    assert metrics["scores"]["edits"]["dev (student)"]["rmse"] == pytest.approx(rmse, abs=1e-5)
    assert len(model.networks) == len(list(out.glob("jobs/*/network"))) == 1
    again = funnier("run", recipe, "edits.stack.combiners=[linear,lightgbm]", "--out", out)
    assert "Reusing 9 of 9 jobs" in again


def test_the_student_follows_its_teacher(funnier, recipe, tmp_path, sample, tiny):
    student = f"edits.student={{encoder: {tiny('bert')}, epochs: 3, lr: 3e-3}}"
    only = "edits.members.b=null", "edits.stack=null", "final_on_dev=false", "edits.cv_folds=0"
    agreement = {}
    for count in (0, 3000):
        out = tmp_path / str(count)
        funnier("run", recipe, *only, student, f"edits.student.new_edits={count}", "--out", out)
        scores = EditModel(out / "model/edits").score(sample.edits["test"])
        agreement[count] = np.mean((scores - read(out, "edits-test")["pred"]) ** 2)
    assert agreement[3000] < agreement[0] / 2


def test_kept_members_reproduce_both_submissions(funnier, recipe, tmp_path, sample, tiny):
    classifier = f"{{encoder: {tiny('bert')}, head: ei_fast, lr: 2e-3, precision: fp32}}"
    pairs = f"pairs={{input: 2, cv_folds: 2, members: {{bert: {classifier}}}}}"
    stack = "edits.stack={combiners: [lightgbm], pair_classifiers: true}"
    funnier("run", recipe, pairs, stack, "keep_members=true", "--out", out := tmp_path / "o")
    model, edits, rows = EditModel(out / "model/edits"), sample.edits["test"], sample.pairs["test"]
    assert (out / "model/edits/lightgbm.txt").read_text().count("Tree=") > 10
    given = read_predictions(out / "task-1-output.zip")[edits["id"]]
    assert model.score(edits) == pytest.approx(given.to_numpy(), abs=1e-5)
    lead = model.score(side(rows, 1)) - model.score(side(rows, 2))
    margin = model.blend(lead, PairModel(out / "model/pairs").compare(rows)[0])
    assert model.uses_pairs and margin == pytest.approx(read(out, "pairs-test")["margin"], abs=1e-3)
    given = read_predictions(out / "task-2-output.zip")[rows["id"]]
    assert np.where(margin >= 0, 1, 2).tolist() == given.tolist()
    assert "classifier:bert" in read(out, "pairs-dev")


def test_dev_and_test_labels_reach_neither_stack_nor_student(recipe, sample):
    def keys(corpus):
        stage = SemEvalStage(load_recipe(recipe, {"edits.members.a.pseudo_weight": 1}), corpus)
        return {job.name: job.key for job in in_order(stage.jobs)}

    flipped = {
        s: sample.edits[s].assign(grade=3 - sample.edits[s]["grade"]) for s in ("dev", "test")
    }
    before, after = keys(sample), keys(replace(sample, edits=sample.edits | flipped))
    changed = {name for name in before if before[name] != after[name]}
    assert changed == {"edits/a/all data 1", "edits/a/all data 1 + pseudo", "edits/b/all data 1"}


def test_no_switch_lets_a_fold_see_its_labels(recipe, sample, tmp_path):
    switches = {"adapt_epochs": 1, "unfun_weight": 0.3, "pseudo_weight": 0.5}
    settings = load_recipe(recipe, {"edits.members.a": switches, "edits.student": None})
    stage = SemEvalStage(settings, sample, SAMPLE)
    train = sample.edits["train"]
    own = stage.scorers.splits.in_fold(train, 0)
    flipped = train.assign(grade=train["grade"].mask(own, 3 - train["grade"]))
    other = SemEvalStage(settings, replace(sample, edits=sample.edits | {"train": flipped}), SAMPLE)
    first, second = stage.jobs[:2]
    assert first.key == other.jobs[0].key and second.key != other.jobs[1].key

    Executor(store := JobStore(tmp_path / "jobs")).run([first])
    graded = sum(map(len, first.inputs["training"].values()))
    extra = len(first.inputs["unfun"]) + len(sample.edits["test"])
    assert len(first.inputs["unfun"]) and store[first].record["examples"] == graded + extra


def test_without_folds_the_plain_mean_stands_in(funnier, recipe, tmp_path):
    plain = "final_on_dev=false", "edits.cv_folds=0", "edits.student=null"
    printed = funnier(
        "run", recipe, *plain, "edits.members.a.weight=3", "--out", out := tmp_path / "o"
    )
    rows = read(out, "edits-dev")
    mean = (0.75 * rows["member:a"] + 0.25 * rows["member:b"]).clip(0, 3)
    assert rows["pred"].tolist() == pytest.approx(mean.tolist(), abs=1e-5)
    assert "nothing is stacked" in printed


ON_DEV = {"final_on_dev": False, "edits.cv_folds": 0, "edits.stack.on_dev": True}


@pytest.mark.parametrize("kind", ["ridge", "lightgbm"])
def test_a_stack_on_dev_makes_the_submission_and_not_the_dev_score(
    funnier, recipe, tmp_path, sample, kind
):
    words = *as_typed(ON_DEV), f"edits.stack.combiners=[{kind}]", "keep_members=true"
    printed = funnier("run", recipe, *words, "--out", out := tmp_path / "o")
    dev, test = read(out, "edits-dev"), read(out, "edits-test")
    means = [rows.filter(like="member:").mean(axis=1).clip(0, 3) for rows in (dev, test)]
    assert dev["pred"].tolist() == pytest.approx(means[0].tolist(), abs=1e-5)
    assert (test["pred"] - means[1]).abs().max() > 1e-3 and "fitted on dev" in printed
    given = read_predictions(out / "task-1-output.zip")[sample.edits["test"]["id"]].to_numpy()
    model = EditModel(out / "model/edits")
    assert model.score(sample.edits["test"]) == pytest.approx(given, abs=1e-5)
    metrics = read_json(out / "metrics.json")
    nested = metrics["scores"]["edits"]["dev (stack, cross-validated)"]
    assert nested["n"] == len(dev)
    assert nested["rmse"] == pytest.approx(metrics["details"]["stack"]["candidates"][kind])


def test_a_stack_on_dev_is_the_only_job_with_dev_labels(recipe, sample):
    settings = load_recipe(recipe, ON_DEV)

    def keys(**edits):
        stage = SemEvalStage(settings, replace(sample, edits=sample.edits | edits))
        return {(job.name, job.key) for job in in_order(stage.jobs)}

    dev, test = (
        sample.edits[s].assign(grade=3 - sample.edits[s]["grade"]) for s in ("dev", "test")
    )
    assert [name for name, _ in keys(dev=dev) - keys()] == ["edits/stack"]
    assert keys(test=test) == keys()


def test_folds_come_before_dev(recipe, sample):
    with_folds = SemEvalStage(load_recipe(recipe, {"edits.stack.on_dev": True}), sample)
    usual = SemEvalStage(load_recipe(recipe, {}), sample)
    assert [job.key for job in with_folds.jobs] == [job.key for job in usual.jobs]


def test_a_dev_set_too_small_to_fit_on_leaves_the_plain_mean(recipe, sample, tmp_path):
    dev = sample.edits["dev"]
    few = dev.assign(grade=dev["grade"].where(dev["headline"] == dev["headline"].iloc[0]))
    more = {"edits.student": None, "edits.stack.combiners": ["ridge"]}
    corpus = replace(sample, edits=sample.edits | {"dev": few}, pairs={})
    stage = SemEvalStage(load_recipe(recipe, ON_DEV | more), corpus)
    Executor(store := JobStore(tmp_path / "jobs")).run(in_order(stage.jobs))
    findings = stage.finish(store, tmp_path)
    assert findings.details["stack"]["weights"] == {"a": 0.5, "b": 0.5}
    assert list(findings.scores["edits"]) == ["dev", "test"]


def test_a_diverged_member_is_named_and_the_rest_is_stacked(funnier, recipe, tmp_path):
    settings = "edits.members.a.lr=1e30", "edits.cv_folds=1", "edits.stack.combiners=[ridge]"
    funnier("run", recipe, *settings, "--out", out := tmp_path / "o")
    found = read_json(out / "metrics.json")["details"]["stack"]
    assert list(found["weights"]) == ["b"] and "diverged" in found["left_out"]["a/fold 1"]
    assert len(read(out, "edits-oof")) == 90


def test_outside_predictions_join_the_stack(funnier, recipe, tmp_path, sample):
    for split, source in {"oof": "train", "dev": "dev", "test": "test"}.items():
        rows = sample.edits[source][::-1]
        rows.assign(pred=rows["grade"] / 2)[["id", "pred"]].to_csv(f"{split}.csv", index=False)
    words = ["run", recipe, "edits.stack.combiners=[linear]", "--out", out := tmp_path / "o"]
    outside = "edits.stack.outside.oracle={oof: oof.csv, dev: dev.csv, test: %s}"
    assert "outside.oracle.test is missing" in funnier(*words, outside % "null", fails=True)
    assert "dev.csv: no id matches" in funnier(*words, outside % "dev.csv", fails=True)
    assert not out.exists()
    printed = funnier(*words, outside % "test.csv")
    metrics = read_json(out / "metrics.json")
    assert metrics["details"]["stack"]["weights"]["oracle"] == pytest.approx(2, abs=0.01)
    assert metrics["scores"]["edits"]["dev"]["rmse"] < 0.01
    assert "without the outside predictions" in printed and "far better" in printed
