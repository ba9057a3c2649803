"""Paired tests between two sets of predictions: rows of a study, runs, or anyone's files."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from competition.analysis.statistics import paired_test
from competition.data.columns import renaming
from competition.errors import FunnierError
from competition.submission import read_gold, read_predictions, with_predictions
from competition.tasks import Task
from pipelines.recipes.manifest import read_manifest
from pipelines.recipes.saved_run import SAVED_TASKS, SavedRun

Side: TypeAlias = SavedRun | pd.Series


def difference(judge: Task, a: pd.DataFrame, b: pd.DataFrame) -> dict[str, Any] | None:
    """The score of `a` minus that of `b`, on the labelled rows that both predicted."""
    theirs = b.groupby("id")["pred"].first()
    a = a[a["id"].isin(theirs.index)]
    rows, first = judge.per_row(a)
    if rows["headline"].nunique() < 2:
        return None
    second = judge.per_row(a.assign(pred=a["id"].map(theirs)))[1]
    test = paired_test(first, second, rows["headline"], judge.transform)
    return {"n": len(rows), **test._asdict()}


def compare(
    a: Path, b: Path, gold: Path | None = None, columns: dict[str, str] | None = None
) -> list[dict[str, Any]]:
    """A result for each subtask that both sides predict. A side is a run folder or a file."""
    sides: list[Side] = [SavedRun(p) if p.is_dir() else read_predictions(p) for p in (a, b)]
    runs = [side for side in sides if isinstance(side, SavedRun)]
    sample = {"sample": any(run.metrics.get("sample", False) for run in runs)}
    if gold:
        with renaming(columns):
            judge, rows = read_gold(gold)
        found = [_for_gold(side, judge, rows) for side in sides]
        return [_result(judge, str(gold), rows, found) | sample]
    if columns:
        raise FunnierError("--column is for the file of --gold.")
    if not runs:
        raise FunnierError("Two prediction files need the labels too: add --gold FILE.")
    results = []
    for task in SAVED_TASKS:
        for split in ("dev", "oof"):
            if (rows := runs[0].predictions(task, split)) is None:
                continue
            judge = runs[0].judge(task)
            found = [_for_split(side, judge, split, rows) for side in sides]
            if all(len(side) for side in found):
                results.append(_result(judge, split, rows, found) | sample)
                break
    if not results:
        raise FunnierError(
            f"{a} and {b} share no dev or out-of-fold row. For other rows, add --gold FILE."
        )
    return results


def differing_settings(paths: Sequence[Path]) -> dict[str, list[Any]]:
    """By dotted name, each side's value where the runs among `paths` do not agree."""
    manifests = [read_manifest(path) if path.is_dir() else {} for path in paths]
    trees = [
        own["settings"] | {f"data: {n}": h[:12] for n, h in own["data"].items()} if own else None
        for own in manifests
    ]
    return {name: sides for name, sides in _differing(trees) if name not in ("name", "description")}


def _differing(trees: Sequence[dict | None], prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    """A part that some runs lack, such as a member, is one line and not one for each setting."""
    present = [tree for tree in trees if tree is not None]
    for name in dict.fromkeys(name for tree in present for name in tree):
        sides = [None if tree is None else tree.get(name) for tree in trees]
        values = [tree.get(name) for tree in present]
        if any(isinstance(value, dict) for value in values):
            parts = [side if isinstance(side, dict) else None for side in sides]
            if not all(isinstance(value, dict) for value in values):
                yield prefix + name, [None if part is None else "yes" for part in parts]
            yield from _differing(parts, f"{prefix}{name}.")
        elif any(value != values[0] for value in values):
            yield prefix + name, sides


def _for_split(side: Side, task: Task, split: str, gold: pd.DataFrame) -> pd.DataFrame:
    if isinstance(side, SavedRun):
        return _of_run(side, task.name, split, gold)
    if not side.index.isin(gold["id"]).any():
        return pd.DataFrame()
    # A run may have trained only some of its folds.
    return with_predictions(
        gold, side[side.index.isin(gold["id"])] if split == "oof" else side, task
    )


def _for_gold(side: Side, task: Task, gold: pd.DataFrame) -> pd.DataFrame:
    if not isinstance(side, SavedRun):
        return with_predictions(gold, side, task)
    rows = max((_of_run(side, task.name, split, gold) for split in ("dev", "test", "oof")), key=len)
    if rows.empty:
        raise FunnierError(f"{side.folder} has no predictions for the gold file's {task.name}.")
    return rows


def _of_run(run: SavedRun, task: str, split: str, gold: pd.DataFrame) -> pd.DataFrame:
    """The gold rows that the run predicted. An id alone could be a row of other data."""
    if (rows := run.predictions(task, split)) is None:
        return pd.DataFrame()
    known_by = ("text", "label") if task == "texts" else ("headline", "edit", "edit1", "edit2")
    keys = [key for key in ("id", *known_by) if key in gold]
    taken = list(dict.fromkeys([*keys, "headline", "pred"]))
    return gold.drop(columns=list(set(taken) - set(keys)), errors="ignore").merge(
        rows[taken], on=keys
    )


def _result(task: Task, on: str, gold: pd.DataFrame, sides: list[pd.DataFrame]) -> dict[str, Any]:
    a, b = (side[side["id"].isin(other["id"])] for side, other in (sides, sides[::-1]))
    known = next((side for side in (a, b) if "headline" in side), None)
    groups = a["id"].set_axis(a["id"]) if known is None else known.set_index("id")["headline"]
    a, b = (side.assign(headline=np.asarray(groups.loc[side["id"]])) for side in (a, b))
    test, first, second = difference(task, a, b), *map(task.evaluate, (a, b))
    if not (test and first and second):
        raise FunnierError(f"Too few labelled {task.name} that both sides predicted ({on}).")
    return {
        "task": task.name,
        "on": on,
        "metric": task.metric,
        "a": first,
        "b": second,
        **test,
        "resampled": "rows" if known is None else "headlines",
        "left_out": len(gold) - len(a),
    }
