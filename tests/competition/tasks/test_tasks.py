import numpy as np
import pandas as pd
import pytest

from competition.data.humicroedit import edit_keys
from competition.tasks import EDITS, PAIRS, UNFUN, UNFUN_PAIRED
from competition.tasks.pairs import logits_of, outputs_of
from competition.tasks.task import beats_constant
from competition.tasks.unfun import pairs_of, rows_of


def test_recombined_rows_are_new_unlabelled_and_free_of_row_order(task, rows):
    found = task.recombined(rows, 300, seed=0)
    texts, known = task.texts(found), set(task.texts(rows))
    assert len(set(texts)) == len(texts) and known < set(texts) and found["id"].is_unique
    assert 200 < len(set(texts) - known) <= 300
    assert task.label not in found and set(found["headline"]) == set(rows["headline"])
    assert found.equals(task.recombined(rows[::-1], 300, seed=0))


def test_new_edits_use_the_words_of_real_ones(sample):
    train = sample.edits["train"]
    edits = EDITS.recombined(train, 500, seed=0)
    assert (~edit_keys(edits).isin(edit_keys(train))).sum() == 500
    assert set(edits["edit"]) == set(train["edit"])


def test_a_teachers_scores_are_the_best_answer_to_what_it_taught(task, rows):
    scores = np.random.default_rng(0).uniform(0.1, 2.9, len(rows))
    targets = task.targets(task.taught(task.unlabelled(rows).reindex(rows.index), scores))
    assert task.loss(scores, targets) < min(task.loss(scores + d, targets) for d in (-0.05, 0.05))


def test_unlabelled_rows_do_not_depend_on_the_labels(task, rows):
    assert not task.unlabelled(rows).filter(regex="^(grade|label|pair)").size


def test_the_constant_is_the_training_rows_best(sample):
    train, dev = sample.edits["train"], sample.edits["dev"]
    scores = EDITS.evaluate(dev.assign(pred=dev["grade"] + 0.1), EDITS.constant(train))
    expected = np.sqrt(np.mean((dev["grade"] - train["grade"].mean()) ** 2))
    assert (scores["rmse"], scores["constant"]) == pytest.approx((0.1, expected))
    assert beats_constant(scores) and not beats_constant(scores | {"rmse": scores["constant"]})
    assert PAIRS.constant(pd.DataFrame({"label": [0, 0, 0, 1, 2, 2]})) == 2


def test_a_pairs_outputs_keep_its_probabilities():
    logits = np.random.default_rng(0).normal(size=(20, 3))
    shift = logits_of(outputs_of(logits)) - logits
    assert np.ptp(shift, axis=1) == pytest.approx(0, abs=1e-12)
    assert outputs_of(logits)[:, 0] == pytest.approx(logits[:, 1] - logits[:, 2])


def test_unfun_is_judged_alone_and_in_pairs():
    pairs = pd.DataFrame({"id": list("123"), "funny": list("aab"), "serious": list("xyx")})
    rows = rows_of(pairs.assign(headline=pairs["funny"]))
    assert pairs_of(rows[::-1]).to_numpy().tolist() == pairs[["funny", "serious"]].values.tolist()
    rows["pred"] = rows["text"].map({"a": 0.9, "b": 0.1, "x": 0.6, "y": 0.5})
    assert UNFUN.per_row(rows)[1].tolist() == [1, 1, 0, 0, 0.5, 0]
    assert UNFUN_PAIRED.per_row(rows)[1].tolist() == [1, 1, 0]
    # The text x is held out with the headline b, so no pair of a may teach it.
    assert set(UNFUN.without(rows, rows[rows["headline"] == "b"])["pair"]) == {"2"}
