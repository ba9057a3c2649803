"""Held-out labels must not reach a job, and a job's key is a hash of all that reaches it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from pipelines.engine.executors import Executor
from pipelines.engine.jobs import digest, resolved
from pipelines.engine.store import JobStore
from pipelines.recipes.config import load_recipe, parse_overrides
from pipelines.recipes.semeval import SemEval


@pytest.fixture
def recipe(tiny, paper_words):
    edits = f"edits={{cv_folds: 2, members: {{one: {{encoder: {tiny('bert')}}}}}}}"
    return load_recipe("paper-short", parse_overrides([*paper_words, edits]))


def relabelled(corpus, headlines):
    def change(frame):
        frame, rows = frame.copy(), frame["headline"].isin(headlines)
        for name in frame.filter(regex=r"^(grade\d?|label)$"):
            frame.loc[rows, name] = 2 - frame.loc[rows, name].clip(upper=2)
        frame.loc[rows, frame.filter(regex="^grades").columns] = ""
        return frame

    changed = {
        task: {split: change(frame) for split, frame in getattr(corpus, task).items()}
        for task in ("edits", "pairs")
    }
    return replace(corpus, **changed)


def fits(recipe, corpus):
    paper = SemEval(recipe, corpus, "fp32")
    return {model.fit.name: model for stage in paper.stages for model in stage.fitted}, paper


def test_a_folds_labels_change_nothing_in_its_jobs(recipe, sample, tmp_path):
    models, paper = fits(recipe, sample)
    held_out = paper.classifiers.splits.held_out(0)["oof"]
    others, _ = fits(recipe, relabelled(sample, held_out["headline"]))
    same = {name for name in models if digest(models[name].jobs) == digest(others[name].jobs)}
    assert same == {name for name in models if "fold 1" in name}
    assert len(same) == 7

    # In separate stores: the clusters, the teacher and its student come out byte for byte alike.
    found = []
    for folder, own in (("a", models), ("b", others)):
        student = own["pairs/roberta/fold 1 + pseudo"]
        Executor(store := JobStore(tmp_path / folder)).run(student.jobs)
        found.append(store[student.predictions["oof"]].predictions())
        assert (
            min(store[student.fit].record["rows"][k] for k in ("augmented", "pseudo_labelled")) > 0
        )
    np.testing.assert_array_equal(*found)


def test_dev_and_test_labels_reach_no_job(recipe, sample):
    held_out = pd.concat([sample.edits["dev"], sample.edits["test"]])["headline"]
    corpora = sample, relabelled(sample, held_out)
    assert len({digest(SemEval(recipe, corpus, "fp32").jobs) for corpus in corpora}) == 1


def test_no_model_trains_on_a_headline_that_it_predicts(recipe, sample, tmp_path):
    models, paper = fits(recipe.model_copy(update={"final_on_dev": True}), sample)
    Executor(store := JobStore(tmp_path)).run([paper.classifiers.prepared])
    for name, model in models.items():
        model.predictions.pop("trials", None)  # for the model's card, not for a score
        if "pseudo" not in name:
            trained, *predicted = (
                resolved(j.inputs["rows"], store.__getitem__) for j in model.jobs
            )
            assert not set(trained["headline"]) & set(pd.concat(predicted)["headline"])
            on_dev = trained["headline"].isin(sample.edits["dev"]["headline"]).any()
            assert on_dev == ("all data" in name)


def test_both_subtasks_share_their_folds(recipe, sample):
    edits, pairs = (stage.splits.held_out(1)["oof"] for stage in fits(recipe, sample)[1].stages)
    assert set(edits["headline"]) == set(pairs["headline"]) != set()
