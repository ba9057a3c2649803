import numpy as np
import pytest

from competition.data.folds import assign_folds, random_folds
from competition.errors import FunnierError


@pytest.mark.parametrize("seed", range(5))
def test_folds_are_balanced_and_ignore_row_order(seed):
    random = np.random.default_rng(seed)
    rows = [f"h{number}" for number in random.integers(200, size=600)]
    folds = assign_folds(rows, 5, seed)
    assert np.ptp(np.bincount([folds[row] for row in rows], minlength=5)) <= 1
    assert assign_folds(random.permutation(rows).tolist(), 5, seed) == folds
    assert assign_folds(rows, 5, seed + 1) != folds


def test_too_few_headlines():
    with pytest.raises(FunnierError, match="3 folds from 2 different headlines"):
        assign_folds("aab", 3, 0)


def test_random_folds():
    assert np.bincount(random_folds(11, 3, 0)).tolist() == [4, 4, 3]
    assert random_folds(11, 3, 0).tolist() == random_folds(11, 3, 0).tolist()
    assert random_folds(11, 3, 0).tolist() != random_folds(11, 3, 1).tolist()
