import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from competition import load, members
from competition.data.humicroedit import marked, side
from competition.data.unfun_text import normalise
from competition.files import read_json
from competition.submission import read_predictions
from competition.tasks import EDITS
from pipelines.engine.executors import Executor
from pipelines.engine.jobs import in_order, resolved
from pipelines.engine.store import JobStore
from pipelines.recipes.config import as_typed, load_recipe
from pipelines.recipes.paper import Findings
from pipelines.recipes.plan import Workplace
from pipelines.recipes.semeval import SemEval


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


def paper_of(recipe, corpus):
    return SemEval(recipe, corpus, "fp32")


def scores_of(out, edits):
    return load(out).score(marked(edits).tolist(), edits["edit"].tolist())


def read(out, name):
    return pd.read_csv(out / "predictions" / f"{name}.csv", dtype={"id": str})


def test_the_student_alone_is_saved_and_a_rerun_does_nothing(funnier, recipe, tmp_path, sample):
    funnier(
        "run", recipe, "edits.stack.combiners=[linear,lightgbm]", "--out", out := tmp_path / "o"
    )
    metrics, dev = read_json(out / "metrics.json"), sample.edits["dev"]
    assert set(metrics["details"]["stack"]["candidates"]) == {"linear", "lightgbm"}
    rmse = np.sqrt(np.mean((scores_of(out, dev) - dev["grade"]) ** 2))
    assert metrics["scores"]["edits"]["dev (student)"]["rmse"] == pytest.approx(rmse, abs=1e-5)
    assert (
        len(list(out.glob("model/edits/*/member.json")))
        == len(list(out.glob("jobs/*/weights")))
        == 1
    )
    again = funnier("run", recipe, "edits.stack.combiners=[linear,lightgbm]", "--out", out)
    assert "Reusing" in again and "done in" not in again


def test_the_student_follows_its_teacher(funnier, recipe, tmp_path, sample, tiny):
    student = f"edits.student={{encoder: {tiny('bert')}, epochs: 3, lr: 3e-3}}"
    only = "edits.members.b=null", "edits.stack=null", "final_on_dev=false", "edits.cv_folds=0"
    agreement = {}
    for count in (0, 3000):
        out = tmp_path / str(count)
        funnier("run", recipe, *only, student, f"edits.student.new_edits={count}", "--out", out)
        scores = scores_of(out, sample.edits["test"])
        agreement[count] = np.mean((scores - read(out, "edits-test")["pred"]) ** 2)
    assert agreement[3000] < agreement[0] / 2


def test_kept_members_reproduce_both_submissions(funnier, recipe, tmp_path, sample, tiny):
    classifier = f"{{encoder: {tiny('bert')}, head: ei_fast, lr: 2e-3, precision: fp32}}"
    pairs = f"pairs={{input: 2, cv_folds: 2, members: {{bert: {classifier}}}}}"
    stack = "edits.stack={combiners: [lightgbm], pair_classifiers: true}"
    funnier("run", recipe, pairs, stack, "keep_members=true", "--out", out := tmp_path / "o")
    edits, rows = sample.edits["test"], sample.pairs["test"]
    assert (out / "model/edits/lightgbm.txt").read_text().count("Tree=") > 10
    given = read_predictions(out / "task-1-output.zip")[edits["id"]]
    assert scores_of(out, edits) == pytest.approx(given.to_numpy(), abs=1e-5)
    sides = [
        column for n in "12" for column in (marked(rows, n).tolist(), rows[f"edit{n}"].tolist())
    ]
    given = read_predictions(out / "task-2-output.zip")[rows["id"]]
    assert load(out).compare(*sides).tolist() == given.tolist()
    blend, saved = read_json(out / "model/edits/blend.json"), read(out, "pairs-test")
    lead = scores_of(out, side(rows, 1)) - scores_of(out, side(rows, 2))
    margin = blend["lead"] * lead + blend["margin"] * saved["classifier:bert"]
    assert margin.tolist() == pytest.approx(saved["margin"].tolist(), abs=1e-3)
    assert "classifier:bert" in read(out, "pairs-dev")


def test_dev_and_test_labels_reach_neither_stack_nor_student(recipe, sample):
    def keys(corpus):
        stage = paper_of(load_recipe(recipe), corpus)
        return {job.name: job.key for job in in_order(stage.jobs)}

    flipped = {
        s: sample.edits[s].assign(grade=3 - sample.edits[s]["grade"]) for s in ("dev", "test")
    }
    before, after = keys(sample), keys(replace(sample, edits=sample.edits | flipped))
    changed = {name for name in before if before[name] != after[name]}
    assert changed == {f"edits/{name}/all data 1{job}" for name in "ab" for job in ("", ": test")}


@pytest.mark.parametrize("centred", [True, False])
def test_funlines_is_centred_on_the_main_mean(recipe, sample, centred):
    kinder = sample.edits["funlines"].assign(grade=sample.edits["funlines"]["grade"] / 2 + 1.5)
    corpus = replace(sample, edits=sample.edits | {"funlines": kinder})
    fit = paper_of(load_recipe(recipe, {"edits.centre_funlines": centred}), corpus).jobs[0]
    rows = resolved(fit.inputs["rows"], None)
    settings = members.create(EDITS, fit.inputs["settings"]).settings
    means = pd.Series(settings.examples(EDITS, rows).targets[:, 0]).groupby(rows["source"]).mean()
    raw = rows.groupby("source")["grade"].mean()
    assert raw["funlines"] > raw["main"] + 0.5 and means["main"] == pytest.approx(raw["main"])
    assert means["funlines"] == pytest.approx(raw["main" if centred else "funlines"])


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
def test_a_stack_on_dev_makes_the_submission_and_is_cross_fitted_there(
    funnier, recipe, tmp_path, sample, kind
):
    words = *as_typed(ON_DEV), f"edits.stack.combiners=[{kind}]", "keep_members=true"
    funnier("run", recipe, *words, "--out", out := tmp_path / "o")
    dev, test = read(out, "edits-dev"), read(out, "edits-test")
    means = [rows.filter(like="member:").mean(axis=1).clip(0, 3) for rows in (dev, test)]
    assert (test["pred"] - means[1]).abs().max() > 1e-3
    given = read_predictions(out / "task-1-output.zip")[sample.edits["test"]["id"]].to_numpy()
    assert scores_of(out, sample.edits["test"]) == pytest.approx(given, abs=1e-5)
    assert np.abs(scores_of(out, sample.edits["dev"]) - dev["pred"]).max() > 1e-3
    metrics = read_json(out / "metrics.json")
    scores = metrics["scores"]["edits"]
    assert scores["dev"]["rmse"] == pytest.approx(metrics["details"]["stack"]["candidates"][kind])
    plain = np.sqrt(np.mean((means[0] - dev["meanGrade"]) ** 2))
    assert scores["dev (plain mean)"]["rmse"] == pytest.approx(plain, abs=1e-5)


def test_a_stack_on_dev_is_the_only_job_with_dev_labels(recipe, sample):
    settings = load_recipe(recipe, ON_DEV)

    def keys(**edits):
        stage = paper_of(settings, replace(sample, edits=sample.edits | edits))
        return {(job.name, job.key) for job in in_order(stage.jobs)}

    dev, test = (
        sample.edits[s].assign(grade=3 - sample.edits[s]["grade"]) for s in ("dev", "test")
    )
    assert [name for name, _ in keys(dev=dev) - keys()] == ["edits/stack"]
    assert keys(test=test) == keys()


def test_folds_come_before_dev(recipe, sample):
    with_folds = paper_of(load_recipe(recipe, {"edits.stack.on_dev": True}), sample)
    usual = paper_of(load_recipe(recipe, {}), sample)
    assert [job.key for job in with_folds.jobs] == [job.key for job in usual.jobs]


def test_a_dev_set_too_small_to_fit_on_leaves_the_plain_mean(recipe, sample, tmp_path):
    dev = sample.edits["dev"]
    few = dev.assign(grade=dev["grade"].where(dev["headline"] == dev["headline"].iloc[0]))
    more = {"edits.student": None, "edits.stack.combiners": ["ridge"]}
    corpus = replace(sample, edits=sample.edits | {"dev": few}, pairs={})
    stage = paper_of(load_recipe(recipe, ON_DEV | more), corpus)
    Executor(store := JobStore(tmp_path / "jobs")).run(in_order(stage.jobs))
    stage.finish(store, tmp_path, findings := Findings())
    assert findings.details["stack"]["weights"] == {"a": 0.5, "b": 0.5}
    assert list(findings.scores["edits"]) == ["dev", "test"] and "plain mean" in findings.notes[0]


def test_a_diverged_member_is_named_and_the_rest_is_stacked(funnier, recipe, tmp_path):
    settings = "edits.members.a.lr=1e30", "edits.cv_folds=1", "edits.stack.combiners=[ridge]"
    funnier("run", recipe, *settings, "--out", out := tmp_path / "o")
    found = read_json(out / "metrics.json")["details"]["stack"]
    assert list(found["weights"]) == ["b"] and "lower `lr`" in found["left_out"]["a/fold 1"]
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


def test_what_is_done_with_stored_weights_never_fits_them_again(funnier, recipe, data):
    def fitted(*words):
        plain = "edits.stack=null", "--data", data, "--out", "o"
        return re.findall(r"\] edits/([^:]+): done", funnier("run", recipe, *plain, *words))

    assert len(fitted("keep_members=true")) == 6
    assert fitted() == ["student"]
    assert fitted("edits.student=null") == fitted("keep_members=true") == []
    test = data / "subtask-1/test.csv"
    pd.read_csv(test, dtype=str).assign(edit="teapot").to_csv(test, index=False)
    assert fitted("keep_members=true") == []
    assert set(read(Path("o"), "edits-test")["edit"]) == {"teapot"}


def test_auto_is_resolved_in_a_jobs_key(recipe, sample):
    def key(precision, machine):
        return SemEval(load_recipe(recipe, {"precision": precision}), sample, machine).jobs[0].key

    assert key("auto", "bf16") == key("bf16", "fp32") != key("auto", "fp32") == key("fp32", "bf16")


def test_a_satire_student_reads_news_from_the_training_rows_alone(sample, tiny):
    settings = {"sample": True, "encoder": tiny("bert"), "unfun.student.new_edits": 0}
    paper = Workplace(None).paper(load_recipe("ready", settings), "unfun")
    read = set(paper.stage.student.fit.inputs["rows"].inputs["transfer"]["text"])

    def headlines(split):
        rows = sample.edits[split]
        return set(map(normalise, rows["before"] + rows["word"] + rows["after"]))

    assert headlines("train") <= read and read.isdisjoint(headlines("dev") | headlines("test"))
