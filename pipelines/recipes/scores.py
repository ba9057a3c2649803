"""How scores are shown."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from competition.tasks.task import beats_constant, main_metric

TITLES = {
    "edits": "Subtask 1",
    "pairs": "Subtask 2",
    "texts": "Texts",
    "unfun-single": "Unfun, single",
    "unfun-paired": "Unfun, paired",
}
SPLITS = {"oof": "out of fold"}
METRICS = {"rmse": "RMSE"}
NO_BETTER = "does not beat the constant"


def summary_table(scores: Mapping[str, Mapping[str, dict[str, Any]]]) -> pd.DataFrame:
    """Without the columns that no row fills."""
    rows = []
    for task, splits in scores.items():
        for split, found in splits.items():
            metric, interval = main_metric(found), ""
            if "interval" in found:
                low, high = found["interval"]
                interval = f"{low:.3f} to {high:.3f} ({found['level']:.0%})"
            names = TITLES.get(task, task), SPLITS.get(split, split), f"{found['n']:,}"
            score = f"{METRICS.get(metric, metric)} {found[metric]:.4f}"
            score += f", F1 {found['f1']:.4f}" if "f1" in found else ""
            constant = f"{found['constant']:.4f}" if "constant" in found else ""
            rows.append(
                (*names, score, interval, constant, "" if beats_constant(found) else NO_BETTER)
            )
    columns = ["task", "split", "rows", "score", "interval", "constant", "remark"]
    frame = pd.DataFrame(rows, columns=columns)
    return frame.loc[:, (frame != "").any()]
