import numpy as np
import pytest
from scipy.stats import ttest_rel

from competition.analysis.statistics import bootstrap_interval, paired_t_test, paired_test
from competition.errors import FunnierError

VALUES, NOISE = np.random.default_rng(0).normal(size=(2, 2000))


@pytest.mark.parametrize(("level", "z"), [(0.95, 1.96), (0.99, 2.576)])
def test_interval_matches_the_normal_one(level, z):
    estimate, low, high = bootstrap_interval(VALUES, level=level)
    assert estimate == pytest.approx(VALUES.mean())
    assert high - low == pytest.approx(2 * z * VALUES.std() / 2000**0.5, rel=0.1)


def test_copies_within_a_group_add_no_certainty():
    copies = bootstrap_interval(np.repeat(VALUES, 4), np.repeat(np.arange(2000), 4))
    assert copies == pytest.approx(bootstrap_interval(VALUES))


def test_rmse_weights_rows_not_groups():
    interval = bootstrap_interval([1, 1, 1, 13], list("aaab"), transform=np.sqrt)
    assert interval == pytest.approx((2, 1, 13**0.5))


@pytest.mark.parametrize("grouped", [False, True])
def test_row_order_does_not_matter(grouped):
    def results(rows):
        groups = (rows % 300).astype(str) if grouped else None
        a, b = VALUES[rows], NOISE[rows]
        return bootstrap_interval(a, groups), paired_test(a, b, groups), paired_t_test(a, b)

    assert results(np.arange(2000)) == results(np.random.default_rng(1).permutation(2000))


def test_paired_tests_agree_with_scipy():
    other = VALUES + 0.1 * (NOISE - NOISE.mean()) + 0.003
    expected = ttest_rel(VALUES, other).pvalue
    result = paired_test(VALUES, other)
    assert paired_t_test(VALUES, other) == pytest.approx(expected)
    assert result.p == pytest.approx(expected, abs=0.05)
    assert result.difference == pytest.approx(-0.003)
    assert paired_test(VALUES + 1, VALUES) == pytest.approx((1, 1, 1, 2 / 1001))


def test_no_evidence_gives_no_significance():
    assert paired_test(VALUES, VALUES) == (0, 0, 0, 1)
    assert paired_t_test(VALUES, VALUES) == paired_t_test([1], [0]) == 1
    one_group = paired_test([1, 1], [0, 0], ["a", "a"])
    assert one_group == pytest.approx((1, np.nan, np.nan, 1), nan_ok=True)


@pytest.mark.parametrize("args", [([], []), ([1], [1, 2]), ([np.nan], [1]), ([1], [1], ["a", "b"])])
def test_bad_input_is_refused(args):
    with pytest.raises(FunnierError):
        paired_test(*args)
