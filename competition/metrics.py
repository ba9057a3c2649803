"""The official metrics of SemEval-2020 Task 7."""

import math

import numpy as np
from numpy.typing import ArrayLike

EXTREME_PERCENTS = (10, 20, 30, 40)


def edit_metrics(gold: ArrayLike, pred: ArrayLike) -> dict[str, float]:
    """RMSE, and RMSE@k on the k% funniest and the k% least funny edits.

    The official script lets row order choose among equal gold grades at the cut. Here the tied
    rows share the places that are left, which is that script's mean squared error over all orders.
    """
    gold, pred = _same_length(gold, pred)
    order = np.lexsort((pred, gold))
    errors = (gold[order] - pred[order]) ** 2
    _, grade, sizes = np.unique(gold[order], return_inverse=True, return_counts=True)
    shared = (np.bincount(grade, errors) / sizes)[grade]
    metrics = {"n": len(gold), "rmse": math.sqrt(errors.mean())}
    for percent in EXTREME_PERCENTS:
        count = max(1, round(len(gold) * percent / 100))
        metrics[f"rmse@{percent}"] = math.sqrt((shared[:count].mean() + shared[-count:].mean()) / 2)
    return metrics


def pair_metrics(
    label: ArrayLike, pred: ArrayLike, gap: ArrayLike | None = None
) -> dict[str, float]:
    """Accuracy on the `n` pairs that are not tied, and the reward if `gap` = |grade1 - grade2|."""
    label, pred = _same_length(label, pred)
    scored = label != 0
    right = (label == pred)[scored]
    metrics = {"n": len(right), "accuracy": _mean(right)}
    if gap is not None:
        gap = _same_length(label, gap)[1][scored]
        metrics["reward"] = _mean(np.where(right, gap, -gap))
    return metrics


def _same_length(gold: ArrayLike, other: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    first, second = np.asarray(gold, dtype=float), np.asarray(other, dtype=float)
    if first.ndim != 1 or first.shape != second.shape:
        raise ValueError(f"expected two vectors of one length: {first.shape}, {second.shape}")
    return first, second


def _mean(values: np.ndarray) -> float:
    return float(np.sort(values).mean()) if len(values) else math.nan
