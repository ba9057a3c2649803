"""Scores with their intervals, and how they are shown."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from competition.analysis.statistics import bootstrap_interval
from competition.metrics import edit_metrics, pair_metrics

TASKS = {
    "edits": "Subtask 1",
    "pairs": "Subtask 2",
    "unfun-single": "Unfun, single",
    "unfun-paired": "Unfun, paired",
}
SPLITS = {"oof": "out of fold"}


def per_row(task: str, rows: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray, Callable | None]:
    """The rows that count, a value for each, and the transform of their mean that is the score.

    `rows` has `pred`, and `grade` for edits or `label` for pairs.
    """
    if task == "edits":
        rows = rows[rows["grade"].notna()]
        return rows, ((rows["pred"] - rows["grade"]) ** 2).to_numpy(), np.sqrt
    rows = rows[rows["label"] > 0]
    return rows, (rows["pred"] == rows["label"]).to_numpy(dtype=float), None


def score_rows(task: str, rows: pd.DataFrame) -> dict[str, Any] | None:
    """The official metrics, with a 95% interval by headline. None if no row has a label."""
    rows, values, transform = per_row(task, rows)
    if rows.empty:
        return None
    scores: dict[str, Any]
    if task == "edits":
        scores = edit_metrics(rows["grade"], rows["pred"])
    else:
        gap = (rows["grade1"] - rows["grade2"]).abs()
        scores = pair_metrics(rows["label"], rows["pred"], gap if gap.notna().all() else None)
    _, low, high = bootstrap_interval(values, rows["headline"], transform=transform)
    return scores | ({"interval": [low, high], "level": 0.95} if np.isfinite(low) else {})


def main_metric(scores: Mapping[str, Any]) -> str:
    return "rmse" if "rmse" in scores else "accuracy"


def summary_table(scores: Mapping[str, Mapping[str, Mapping[str, Any]]]) -> pd.DataFrame:
    rows = []
    for task, splits in scores.items():
        for split, found in splits.items():
            metric, interval = main_metric(found), ""
            if "interval" in found:
                low, high = found["interval"]
                interval = f"{low:.3f} to {high:.3f} ({found['level']:.0%})"
            score = f"{'RMSE' if metric == 'rmse' else metric} {found[metric]:.4f}"
            names = TASKS.get(task, task), SPLITS.get(split, split)
            rows.append((*names, f"{found['n']:,}", score, interval))
    return pd.DataFrame(rows, columns=["task", "split", "rows", "score", "interval"])
