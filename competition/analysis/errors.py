"""Which Unfun pairs a model gets right, by humour type and by the size of the edit.

Hits hold one value for each pair, and a tie is half a hit. In the single setup a pair's hit is the
mean over its two headlines, which keeps the classes balanced.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from competition.analysis.statistics import (
    Interval,
    bootstrap_interval,
    paired_t_test,
    unpaired_t_test,
)
from competition.data.unfun_files import HUMOUR_TYPES
from competition.data.word_diff import jaccard_distance
from competition.tasks.texts import hits

LEVEL = 0.99
SIGNIFICANT = 0.01
DISTANCES = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7)


def single_hits(pairs: pd.DataFrame, scores: pd.Series) -> np.ndarray:
    """`scores` is by text, and above 0 for funny."""
    funny, serious = (scores.reindex(pairs[side]).to_numpy() for side in ("funny", "serious"))
    return (hits(funny) + hits(-serious)) / 2


def paired_hits(pairs: pd.DataFrame, scores: pd.Series) -> np.ndarray:
    funny, serious = (scores.reindex(pairs[side]).to_numpy() for side in ("funny", "serious"))
    return hits(funny - serious)


def mean_interval(values: ArrayLike, headlines: ArrayLike) -> Interval:
    """The 99% interval by satirical headline. NaN values are left out; all NaN if none is left."""
    values = np.asarray(values, dtype=float)
    known = np.isfinite(values)
    if not known.any():
        return Interval(np.nan, np.nan, np.nan)
    return bootstrap_interval(values[known], np.asarray(headlines)[known], LEVEL)


def headline_t_test(a: ArrayLike, b: ArrayLike, headlines: ArrayLike) -> tuple[float, float]:
    """The mean of `a - b` and its paired p-value. A headline's edits are one observation."""
    rows = pd.DataFrame({"a": np.asarray(a), "b": np.asarray(b), "by": np.asarray(headlines)})
    means = rows.dropna().groupby("by").mean()
    if means.empty:
        return np.nan, np.nan
    return float((means["a"] - means["b"]).mean()), paired_t_test(means["a"], means["b"])


def subset_t_test(
    values: ArrayLike, chosen: ArrayLike, headlines: ArrayLike
) -> tuple[float, float]:
    """How far the `chosen` pairs lie above the others, and Welch's p-value, by headline."""
    keys = [np.asarray(chosen, dtype=bool), np.asarray(headlines)]
    means = pd.Series(np.asarray(values)).groupby(keys).mean().dropna()
    if means.index.get_level_values(0).nunique() < 2:
        return np.nan, np.nan
    inside, outside = means.xs(True), means.xs(False)
    return float(inside.mean() - outside.mean()), unpaired_t_test(inside, outside)


def distances(pairs: pd.DataFrame) -> np.ndarray:
    return np.array(list(map(jaccard_distance, pairs["funny"].tolist(), pairs["serious"].tolist())))


def reported(test: pd.DataFrame) -> dict[str, np.ndarray]:
    """The parts of the test split that are reported, where they exist."""
    found = {"test": np.ones(len(test), dtype=bool), "hq": test["hq"].to_numpy()}
    found |= {
        name: (test["given"] == name).to_numpy() for name in sorted(set(test["given"]) - {""})
    }
    return {name: chosen for name, chosen in found.items() if chosen.any()}


def by_type(pairs: pd.DataFrame, found: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """A row for each humour type and model: subset, pairs, model, estimate, low, high."""
    types = pairs["types"].tolist()
    subsets = {name: np.array([name in own for own in types]) for name in HUMOUR_TYPES}
    return by_subset(pairs, found, subsets)


def by_distance(
    pairs: pd.DataFrame, found: Mapping[str, np.ndarray], side: str = "above"
) -> pd.DataFrame:
    """As `by_type`, for the pairs whose Jaccard distance is `above`, or `at most`, each step."""
    own = distances(pairs)
    if side == "above":
        return by_subset(pairs, found, {step: own > step for step in DISTANCES})
    return by_subset(pairs, found, {step: own <= step for step in (*DISTANCES[1:], 1.0)})


def by_subset(
    pairs: pd.DataFrame, found: Mapping[str, np.ndarray], subsets: Mapping
) -> pd.DataFrame:
    """`subsets` holds a mask over the pairs for each name."""
    headlines = pairs["headline"].to_numpy()
    rows = [
        (subset, int(chosen.sum()), model, *mean_interval(values[chosen], headlines[chosen]))
        for subset, chosen in subsets.items()
        if chosen.any()
        for model, values in found.items()
    ]
    return pd.DataFrame(rows, columns=["subset", "pairs", "model", *Interval._fields])
