import numpy as np
import pandas as pd
import pytest

from competition.errors import FunnierError
from competition.pseudo_labels import pseudo_label, weak_weights


def test_only_the_teacher_labels_the_pairs():
    pairs = pd.DataFrame({"label": 1.0, "grade1": 2.0, "grade2": 1.0}, index=[7, 3, 5])
    labelled = pseudo_label(pairs, np.array([[0, 1, 2], [3, 1, 2], [-30, 1, 0]]))
    assert labelled["label"].tolist() == [2, 0, 1]
    assert labelled[["grade1", "grade2"]].isna().all(axis=None)
    assert pairs["label"].tolist() == [1, 1, 1]
    with pytest.raises(FunnierError):
        pseudo_label(pairs, np.full((3, 3), np.nan))


def test_the_weighted_mean_is_equation_one():
    labelled, weak = np.split(np.random.default_rng(0).random(40), [30])
    strong_weight, weak_weight = weak_weights(30, 10, alpha=0.3)
    mean = np.concatenate([strong_weight * labelled, weak_weight * weak]).mean()
    assert mean == pytest.approx(labelled.mean() + 0.3 * weak.mean())
    assert weak_weights(30, 0, alpha=0.3) == (1, 0)
