"""Intervals and paired tests for means of per-row values, such as hits or squared errors."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from competition.errors import FunnierError

Transform = Callable[[np.ndarray], np.ndarray]

_DRAWS_PER_BLOCK = 1 << 20


class Interval(NamedTuple):
    estimate: float
    low: float
    high: float


class PairedTest(NamedTuple):
    difference: float
    low: float
    high: float
    p: float


def bootstrap_interval(
    values: ArrayLike,
    groups: ArrayLike | None = None,
    level: float = 0.95,
    resamples: int = 1000,
    seed: int = 0,
    transform: Transform | None = None,
) -> Interval:
    """The percentile interval of `transform(mean(values))`, resampling whole groups.

    Squared errors with `transform=np.sqrt` give RMSE. One group says nothing about the spread,
    so its bounds are NaN.
    """
    estimate, draws = _bootstrap(_columns(values), groups, resamples, seed, transform)
    return Interval(float(estimate[0]), *_bounds(draws[0], level))


def paired_test(
    a: ArrayLike,
    b: ArrayLike,
    groups: ArrayLike | None = None,
    transform: Transform | None = None,
    level: float = 0.95,
    resamples: int = 1000,
    seed: int = 0,
) -> PairedTest:
    """The score of `a` minus that of `b` on the same rows, with a two-sided bootstrap p-value."""
    estimate, draws = _bootstrap(_columns(a, b), groups, resamples, seed, transform)
    differences = draws[0] - draws[1]
    # Rounding must not decide on which side of zero a tie falls.
    differences[np.abs(differences) < 1e-12 * np.abs(estimate).max()] = 0
    tail = min(int((differences <= 0).sum()), int((differences >= 0).sum()))
    p = min(1.0, 2 * (tail + 1) / (len(differences) + 1))
    return PairedTest(float(estimate[0] - estimate[1]), *_bounds(differences, level), p)


def paired_t_test(a: ArrayLike, b: ArrayLike) -> float:
    """The two-sided p-value of Student's paired test; 1 for equal sides or a single row."""
    from scipy.stats import ttest_1samp

    differences = np.sort(np.subtract(*_columns(a, b)))
    if len(differences) < 2 or not differences.any():
        return 1.0
    return float(ttest_1samp(differences, 0).pvalue) if np.ptp(differences) > 1e-12 else 0.0


def unpaired_t_test(a: ArrayLike, b: ArrayLike) -> float:
    """The two-sided p-value of Welch's test; 1 where a side has one row, or neither varies."""
    from scipy.stats import ttest_ind_from_stats

    sides = [np.sort(_columns(side)[0]) for side in (a, b)]
    if min(map(len, sides)) < 2 or not any(map(np.ptp, sides)):
        return 1.0
    summary = (fact for side in sides for fact in (side.mean(), side.std(ddof=1), len(side)))
    return float(ttest_ind_from_stats(*summary, equal_var=False).pvalue)


def verdict(lead: float, is_significant: bool) -> str:
    """On a claim that `lead` is above zero."""
    if not is_significant:
        return "cannot tell"
    return "holds" if lead > 0 else "does not hold"


def _columns(*values: ArrayLike) -> np.ndarray:
    columns = [np.asarray(column, dtype=np.float64) for column in values]
    if any(column.ndim != 1 or column.shape != columns[0].shape for column in columns):
        raise FunnierError(
            "A statistic needs one value for each row, and the same rows on each side."
        )
    if not columns[0].size or not np.isfinite(columns).all():
        raise FunnierError("A statistic needs at least one row, and only finite values.")
    return np.stack(columns)


def _group_totals(columns: np.ndarray, groups: ArrayLike | None) -> np.ndarray:
    """A row of sums for each column, then the group sizes, in an order fixed by the values."""
    rows = columns.shape[1]
    codes = np.arange(rows)
    if groups is not None:
        codes = pd.factorize(np.asarray(groups, dtype=object), use_na_sentinel=False)[0]
    if len(codes) != rows:
        raise FunnierError(f"There are {rows} values but {len(codes)} group names.")
    order = np.lexsort(columns)
    totals = np.stack([np.bincount(codes[order], row[order]) for row in (*columns, np.ones(rows))])
    return totals[:, np.lexsort(totals)]


def _bootstrap(
    columns: np.ndarray,
    groups: ArrayLike | None,
    resamples: int,
    seed: int,
    transform: Transform | None,
) -> tuple[np.ndarray, np.ndarray]:
    """Each column's statistic, and its value in every resample (none for a single group)."""
    if resamples < 1:
        raise FunnierError(f"resamples must be at least 1, not {resamples}.")
    totals = _group_totals(columns, groups)
    count = totals.shape[1]
    random = np.random.default_rng(seed)
    sums = np.empty((len(totals), resamples if count > 1 else 0))
    block = max(1, _DRAWS_PER_BLOCK // count)
    for start in range(0, sums.shape[1], block):
        drawn = random.integers(count, size=(min(block, resamples - start), count))
        sums[:, start : start + block] = [row[drawn].sum(axis=1) for row in totals]
    estimate, draws = totals[:-1].sum(axis=1) / columns.shape[1], sums[:-1] / sums[-1]
    return (transform(estimate), transform(draws)) if transform else (estimate, draws)


def _bounds(draws: np.ndarray, level: float) -> tuple[float, float]:
    if not 0 < level < 1:
        raise FunnierError(f"The confidence level must lie between 0 and 1, not {level}.")
    if not draws.size:
        return np.nan, np.nan
    low, high = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2])
    return float(low), float(high)
