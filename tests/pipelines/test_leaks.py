"""Held-out labels must not reach a job, and a job's key is a hash of all that reaches it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pipelines.config import load_recipe, parse_overrides
from pipelines.executors import Executor
from pipelines.semeval.stage import SemEvalStage
from pipelines.store import JobStore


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


def test_a_folds_labels_change_nothing_in_its_jobs(recipe, sample, tmp_path):
    stage = SemEvalStage(recipe, sample)
    held_out = stage.classifiers.splits.held_out(0)["oof"]
    other = SemEvalStage(recipe, relabelled(sample, held_out["headline"]))
    jobs = {a.name: (a, b) for a, b in zip(stage.jobs, other.jobs, strict=True)}
    same = {name for name, (a, b) in jobs.items() if a.key == b.key}
    assert same == {name for name in jobs if "fold 1" in name}
    assert len(same) == 7

    # In separate stores: the clusters, the teacher and its student come out byte for byte alike.
    stores = JobStore(tmp_path / "a"), JobStore(tmp_path / "b")
    students = jobs["pairs/roberta/fold 1 + pseudo"]
    for store, job in zip(stores, students, strict=True):
        Executor(store).run([job])
    first, second = (store[job] for store, job in zip(stores, students, strict=True))
    assert first.record["rows"] == second.record["rows"]
    assert min(first.record["rows"][kind] for kind in ("augmented", "pseudo_labelled")) > 0
    np.testing.assert_array_equal(first.predictions("oof"), second.predictions("oof"))


def test_dev_and_test_labels_reach_no_job(recipe, sample):
    held_out = pd.concat([sample.edits["dev"], sample.edits["test"]])["headline"]
    keys = [job.key for job in SemEvalStage(recipe, sample).jobs]
    assert [job.key for job in SemEvalStage(recipe, relabelled(sample, held_out)).jobs] == keys


def test_no_job_trains_on_a_headline_that_it_predicts(recipe, sample):
    stage = SemEvalStage(recipe.model_copy(update={"final_on_dev": True}), sample)
    for job in stage.jobs:
        trained, predicted = (
            pd.concat(job.inputs[name].values()) for name in ("training", "held_out")
        )
        assert not set(trained["headline"]) & set(predicted["headline"])
        on_dev = trained["headline"].isin(sample.edits["dev"]["headline"]).any()
        assert on_dev == ("all data" in job.name)


def test_both_subtasks_share_their_folds(recipe, sample):
    stage = SemEvalStage(recipe, sample)
    edits, pairs = (part.splits.held_out(1)["oof"] for part in (stage.scorers, stage.classifiers))
    assert set(edits["headline"]) == set(pairs["headline"]) != set()
