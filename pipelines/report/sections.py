"""The numbers behind the report's charts and lists."""

from typing import Any

import numpy as np
import pandas as pd

from competition.analysis.statistics import bootstrap_interval
from competition.data.grades import MAX_GRADE
from pipelines.recipes.saved_run import MEMBER_PREFIXES, SAVED_TASKS, SavedRun
from pipelines.recipes.scores import SPLITS
from pipelines.report import charts

_WORST = 8
_GAP_EDGES = (0, 0.2, 0.4, 0.6, 0.8, 1.2, MAX_GRADE)


def from_predictions(run: SavedRun) -> dict[str, Any]:
    """By section. Test rows stay out: what one learns from errors must not come from them."""
    found: dict[str, Any] = {"worst": {}, "shown_on": {}}
    for task in SAVED_TASKS:
        scored = run.metrics.get("scores", {}).get(task, {})
        split = next((split for split in ("dev", "oof") if split in scored), "")
        if not split or (saved := run.predictions(task, split)) is None:
            continue
        rows, values = run.judge(task).per_row(saved)
        found["shown_on"][task] = SPLITS.get(split, split)
        if task != "pairs":
            true = rows[run.judge(task).label]
            worst = rows.assign(size=(rows["pred"] - true).abs())
            if run.judge(task).is_regression:
                found.setdefault("grades", {})[task] = charts.grades(true, rows["pred"])
        else:
            gap = (rows["grade1"] - rows["grade2"]).abs()
            if bands := accuracy_by_gap(rows.assign(gap=gap, right=values).dropna(subset="gap")):
                found["gaps"] = charts.accuracy_by_gap(pd.DataFrame(bands))
            worst = rows.assign(size=gap.fillna(0))[values == 0]
        worst = worst.sort_values(["size", "id"], ascending=[False, True])
        found["worst"][task] = worst.drop_duplicates("headline").head(_WORST).to_dict("records")
        if members := agreement(task, rows, run.metrics.get("details", {}).get("labels")):
            found.setdefault("agreement", []).append(members)
    return found


def accuracy_by_gap(rows: pd.DataFrame) -> list[dict[str, Any]]:
    bands = pd.cut(rows["gap"].round(6), _GAP_EDGES, labels=False, include_lowest=True)
    found = []
    for band, part in rows.groupby(bands):
        low, high = _GAP_EDGES[int(band) : int(band) + 2]
        interval = bootstrap_interval(part["right"], part["headline"])
        label = f"over {low:g}" if high == MAX_GRADE else f"{low:g} to {high:g}"
        found.append({"label": label, "n": len(part), **interval._asdict()})
    return found


def agreement(task: str, rows: pd.DataFrame, labels: dict | None = None) -> dict[str, Any] | None:
    """Correlations between grades, or the share of pairs on which two members pick one side."""
    members = rows[[name for name in rows if name.startswith(MEMBER_PREFIXES)]].dropna()
    if members.shape[1] < 2 or len(members) < 2:
        return None
    if task != "pairs":
        matrix = members.corr().to_numpy()
    else:
        sides = np.where(members >= 0, 1.0, -1.0)
        matrix = (1 + sides.T @ sides / len(sides)) / 2
    parts = (name.partition(":") for name in members)
    names = [f"{kind} ".removeprefix("member ") + (labels or {}).get(n, n) for kind, _, n in parts]
    return {"task": task, "names": names, "matrix": matrix.tolist()}
