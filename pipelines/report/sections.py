"""The numbers behind the report's charts and lists."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from competition.analysis.statistics import bootstrap_interval
from competition.data.grades import MAX_GRADE
from pipelines.report.charts import Frame
from pipelines.report.saved import MEMBER_PREFIXES, SUBTASKS, SavedRun
from pipelines.scores import SPLITS, per_row

_WORST = 8
_GRADE_STEP = 0.2
_PREDICTION_STEP = 0.1
_GAP_EDGES = (0, 0.2, 0.4, 0.6, 0.8, 1.2, MAX_GRADE)


def from_predictions(run: SavedRun) -> dict[str, Any]:
    """By section. Test rows stay out: what one learns from errors must not come from them."""
    found: dict[str, Any] = {"worst": {}, "shown_on": {}}
    for task in SUBTASKS:
        scored = run.metrics.get("scores", {}).get(task, {})
        split = next((split for split in ("dev", "oof") if split in scored), "")
        if not split or (saved := run.predictions(task, split)) is None:
            continue
        rows, values, _ = per_row(task, saved)
        found["shown_on"][task] = SPLITS.get(split, split)
        if task == "edits":
            found["grades"] = grades(rows)
            worst = rows.assign(size=values)
        else:
            gap = (rows["grade1"] - rows["grade2"]).abs()
            found["gaps"] = accuracy_by_gap(rows.assign(gap=gap, right=values).dropna(subset="gap"))
            worst = rows.assign(size=gap.fillna(0))[values == 0]
        worst = worst.sort_values(["size", "id"], ascending=[False, True])
        found["worst"][task] = worst.drop_duplicates("headline").head(_WORST).to_dict("records")
        if members := agreement(task, rows):
            found.setdefault("agreement", []).append(members)
    return found


def learning_curves(curves: Mapping[str, list[list[float]]]) -> list[dict[str, Any]]:
    """A chart for each stage, whose losses share a scale, with a colour for each member."""
    by_stage: dict[str, dict[str, np.ndarray]] = {}
    for job, points in curves.items():
        by_stage.setdefault(job.split("/")[0], {})[job] = np.array(points, dtype=float)
    charts = []
    for stage, jobs in by_stage.items():
        steps, losses = np.concatenate(list(jobs.values())).T
        frame = Frame.around("step", [0, steps.max()], "training loss", losses)
        members: dict[str, list[dict[str, Any]]] = {}
        for job, curve in jobs.items():
            line = {"job": job, "points": frame.points(*curve.T), "last": curve[-1]}
            members.setdefault([*job.split("/"), job][1], []).append(line)
        charts.append({"stage": stage, "frame": frame, "members": members})
    return charts


def grades(rows: pd.DataFrame) -> dict[str, Any]:
    """Counts on a grid, so that the page does not grow with the data."""
    true = (rows["grade"] / _GRADE_STEP).round() * _GRADE_STEP
    predicted = (rows["pred"] / _PREDICTION_STEP).round() * _PREDICTION_STEP
    counts = rows.groupby([true, predicted]).size()
    means = rows["pred"].groupby(true).mean()
    frame = Frame.around("judges' grade", [0, MAX_GRADE], "predicted grade", [0, MAX_GRADE])
    radii = 1.2 + 6 * np.sqrt(counts / counts.max())
    cells = zip(counts.index, counts, radii.round(1), strict=True)
    return {"frame": frame, "cells": list(cells), "means": frame.points(means.index, means)}


def accuracy_by_gap(rows: pd.DataFrame) -> list[dict[str, Any]]:
    bands = pd.cut(rows["gap"].round(6), _GAP_EDGES, labels=False, include_lowest=True)
    found = []
    for band, part in rows.groupby(bands):
        low, high = _GAP_EDGES[int(band) : int(band) + 2]
        interval = bootstrap_interval(part["right"], part["headline"])
        label = f"over {low:g}" if high == MAX_GRADE else f"{low:g} to {high:g}"
        found.append({"label": label, "n": len(part), **interval._asdict()})
    return found


def agreement(task: str, rows: pd.DataFrame) -> dict[str, Any] | None:
    """Correlations between grades, or the share of pairs on which two members pick one side."""
    members = rows[[name for name in rows if name.startswith(MEMBER_PREFIXES)]].dropna()
    if members.shape[1] < 2 or len(members) < 2:
        return None
    if task == "edits":
        matrix = members.corr().to_numpy()
    else:
        sides = np.where(members >= 0, 1.0, -1.0)
        matrix = (1 + sides.T @ sides / len(sides)) / 2
    names = [name.removeprefix("member:").replace(":", " ", 1) for name in members]
    return {"task": task, "names": names, "matrix": matrix.tolist()}
