import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_ind

from competition.analysis.errors import (
    by_distance,
    by_type,
    paired_hits,
    single_hits,
    subset_t_test,
)

PAIRS = pd.DataFrame(
    {
        "funny": ["a b c d", "a b c d", "e f"],
        "serious": ["a b c x", "a y", "e g"],
        "headline": ["abcd", "abcd", "ef"],
        "types": [("normal/abnormal",), (), ("normal/abnormal", "high/low stature")],
    }
)


def test_hits_balance_the_classes_and_halve_ties():
    scores = pd.Series({"a b c d": 2, "a b c x": -1, "a y": 2, "e f": -3, "e g": 1})
    assert single_hits(PAIRS, scores).tolist() == [1, 0.5, 0]
    assert paired_hits(PAIRS, scores).tolist() == [1, 0.5, 0]
    assert paired_hits(PAIRS, scores + 9).tolist() == [1, 0.5, 0]
    assert single_hits(PAIRS, scores + 9).tolist() == [0.5] * 3


def test_breakdowns():
    hits = {"model": np.array([1.0, 0.5, 0.0])}
    columns = ["subset", "pairs", "estimate"]
    assert by_type(PAIRS, hits)[columns].to_numpy().tolist() == [
        ["normal/abnormal", 2, 0.5],
        ["high/low stature", 1, 0.0],
    ]
    # The distances are 2/5, 4/5 and 2/3.
    rows = by_distance(PAIRS, hits)[columns].to_numpy().tolist()
    assert rows[3:5] == [[0.3, 3, 0.5], [0.4, 2, 0.25]] and rows[-1] == [0.7, 1, 0.5]
    rows = by_distance(PAIRS, hits, "at most")[columns].to_numpy().tolist()
    assert rows[0] == [0.4, 1, 1.0] and rows[-2:] == [[0.7, 2, 0.5], [1.0, 3, 0.5]]


def test_a_subset_is_tested_against_the_rest_by_headline():
    values, chosen = np.array([1, 0, 1, 1, 0, 0.5, 0]), np.arange(7) < 4
    lead, p = subset_t_test(values, chosen, list("aabcdef"))
    assert lead == pytest.approx(2.5 / 3 - 0.5 / 3)
    assert p == pytest.approx(ttest_ind([0.5, 1, 1], [0, 0.5, 0], equal_var=False).pvalue)
    assert np.isnan(subset_t_test(values, np.ones(7), list("aabcdef"))).all()
