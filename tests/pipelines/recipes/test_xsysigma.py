"""Each stage of the paper reaches the rows that a model reads, or the answers that a run gives."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from competition.ensemble.combiner import Combiner
from competition.tasks import PAIRS
from competition.tasks.pairs import logits_of
from pipelines.engine.executors import Executor
from pipelines.engine.jobs import resolved
from pipelines.engine.store import JobStore
from pipelines.recipes.config import load_recipe
from pipelines.recipes.paper import Findings
from pipelines.recipes.semeval import SemEval


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return JobStore(tmp_path_factory.mktemp("jobs"))


@pytest.fixture
def stage_with(tiny, sample, store):
    def stage(changes=(), corpus=sample, trained=False):
        settings = {"encoder": tiny("bert"), "pairs.cluster_encoder": tiny("bert"), "epochs": 1}
        settings |= {"pairs.cv_folds": 1, "pairs.full_runs": 0, "pairs.members.xlnet": None}
        settings |= {"pairs.pseudo_rounds": 0, "pairs.members.bert.lr": 1e-2}
        settings |= {"pairs.cleaning.spelling": False, "pairs.clusters.count": 5}
        found = SemEval(load_recipe("paper-short", settings | dict(changes)), corpus, "fp32")
        Executor(store).run(found.jobs if trained else [found.classifiers.prepared])
        return found.classifiers

    return stage


def rows_of(job, store):
    return resolved(job.inputs["rows"], store.__getitem__)


def test_models_read_cleaned_text_with_auxiliary_sentences(stage_with, store):
    model = stage_with({"pairs.cleaning.lowercase": True}).fitted[0]
    for job in (model.fit, model.predictions["dev"]):
        rows = rows_of(job, store)
        texts = pd.DataFrame(PAIRS.texts(rows))
        for side, n in (("first", "1"), ("second", "2")):
            parts = texts[side].str.extract(r"(.+) We replaced (.+) with (.+) , cluster (\d)$")
            assert parts[0].str.islower().all() and parts[3].nunique() > 2
            assert parts[[1, 2]].values.tolist() == rows[[f"word{n}", f"edit{n}"]].values.tolist()
        assert [t.first[slice(*t.first_focus)] for t in PAIRS.texts(rows)] == rows["edit1"].tolist()


def test_training_rows_gain_funlines_and_augmentation_and_lose_conflicts(stage_with, sample, store):
    train = sample.pairs["train"]
    clear = train[train["label"] == 1]
    both = pd.concat([train, clear.assign(id="again " + clear["id"], label=2.0)], ignore_index=True)
    stage = stage_with(
        {"pairs.cv_folds": 0, "pairs.full_runs": 1},
        replace(sample, pairs=sample.pairs | {"train": both}),
    )
    rows = rows_of(stage.fitted[0].fit, store)
    counts = rows["source"].value_counts()
    assert counts["main"] == len(train) - len(clear) and rows.attrs["conflicts"] == 2 * len(clear)
    assert counts["funlines"] == len(sample.pairs["funlines"])
    added = rows[rows["source"] == "augmented"]
    assert len(added) and (added[["grade1", "grade2"]].max(axis=1) > 0.8).all()


def test_a_student_learns_its_teachers_answers_at_the_weak_weight(stage_with, store):
    teacher, student = stage_with({"pairs.pseudo_rounds": 1}, trained=True).fitted[:2]
    rows = rows_of(student.fit, store)
    weak = rows[rows["source"] == "pseudo_labelled"]
    said = store[teacher.predictions["test"]].predictions().loc[weak["id"]]
    assert weak["label"].tolist() == logits_of(said.to_numpy()).argmax(1).tolist()
    assert weak["weight"].sum() == pytest.approx(0.2 * rows.drop(weak.index)["weight"].sum())


def test_the_fusion_weighs_families_and_admits_by_their_folds(stage_with, store):
    def fused(seed, **fusion):
        stage = stage_with({"seed": seed, "pairs.fusion": fusion}, trained=True)
        findings = Findings()
        return stage.tables(store, findings)["dev"], findings.details["pair_classifiers"]["members"]

    # Tiny models can tie on so small a fold, and no threshold parts a tie.
    for seed in range(10):
        dev, members = fused(seed, threshold=0, weights={"bert": 1, "roberta": 3})
        if len({member["fold_accuracy"] for member in members}) > 1:
            break
    expected = 0.25 * dev["member:bert"] + 0.75 * dev["member:roberta"]
    assert dev["score"].tolist() == pytest.approx(expected.tolist())
    weaker, stronger = sorted(members, key=lambda member: member["fold_accuracy"])
    assert weaker["fold_accuracy"] < stronger["fold_accuracy"]
    dev, _ = fused(seed, threshold=weaker["fold_accuracy"])
    assert dev["score"].tolist() == dev[f"member:{stronger['name'].split('/')[0]}"].tolist()


def test_a_student_is_taught_by_the_fusions_weights(stage_with, store, tiny):
    student = {"encoder": tiny("bert"), "new_edits": 30}
    stage = stage_with({"pairs.student": student, "pairs.fusion.weights.roberta": 9}, trained=True)
    taught = rows_of(stage.student.fit, store).query("source == 'transfer'")
    bert, roberta = (store[own.predictions["transfer"]].predictions()[0] for own in stage.fitted)
    expected = expit((0.25 * bert + 0.75 * roberta)[taught["id"]])
    assert PAIRS.targets(taught) == pytest.approx(expected.to_numpy())


def test_the_contradiction_fix_leaves_no_cycle(stage_with, sample, store):
    def cycles(consistency):
        stage, rows = stage_with({"pairs.consistency": consistency}), sample.pairs["dev"]
        score = pd.Series(np.random.default_rng(0).normal(size=len(rows)), rows["id"])
        pred = stage.decide("dev", score, {"a": score.to_frame()}, Combiner({"a": 1}), Findings())
        rows = rows.assign(pred=pred)
        winners = rows.assign(won=np.where(rows["pred"] == 1, rows["edit1"], rows["edit2"]))
        return (winners.groupby("headline")["won"].nunique() == 3).sum()

    assert cycles(False) > cycles(True) == 0
