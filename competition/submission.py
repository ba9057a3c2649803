"""Writing, reading and scoring CodaLab submissions."""

import zipfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from competition import tasks
from competition.data.export import csv_text
from competition.data.grades import MAX_GRADE, parse_grades
from competition.data.humicroedit import (
    LAYOUTS,
    parse_edits,
    parse_labels,
    parse_pairs,
    refuse_coding,
)
from competition.data.ids import are_dates, parse_ids, refuse_dates
from competition.data.plain import PREDICTIONS, TEXTS, parse_predictions, refuse_pair_predictions
from competition.data.sheets import Source
from competition.data.tables import Table, listing, read_table
from competition.data.texts import parse_gold_texts
from competition.errors import FunnierError
from competition.files import replacing
from competition.metrics import edit_metrics, pair_metrics

_GOLD = LAYOUTS | {"grades": ("id", "meanGrade")} | TEXTS | {"labels": ("id", "label")}
SUBTASKS = {"edits": 1, "pairs": 2}
_DATES = "ids that a spreadsheet turned into dates"


def write_submission(
    path: Path,
    subtask: int,
    ids: Iterable[str],
    predictions: ArrayLike,
    expected_ids: Iterable[str],
) -> None:
    """Check the predictions, then write the zip. The same predictions give the same bytes."""
    expected = pd.DataFrame({"id": list(expected_ids)}, dtype=str)
    given = pd.Series(np.asarray(predictions, dtype=float), pd.Index(list(ids), dtype=str))
    if (dates := are_dates(expected["id"])).any():
        raise FunnierError(f"{path}: {_DATES}: {listing(expected['id'][dates])}")
    values = align(given.rename(str(path)), expected, subtask)
    if subtask == 2 and not values.all():
        ties = listing(expected["id"][values == 0])
        raise FunnierError(f"{path}: a prediction of 0 can never score: ids {ties}")
    text = csv_text(expected.assign(pred=np.char.mod("%.6f" if subtask == 1 else "%d", values)))
    entry = zipfile.ZipInfo(f"task-{subtask}-output.csv")
    entry.create_system, entry.external_attr = 3, 0o100644 << 16
    with replacing(path) as spare, zipfile.ZipFile(spare, "w") as archive:
        archive.writestr(entry, text, zipfile.ZIP_DEFLATED)


def read_predictions(path: Source | str) -> pd.Series:
    """The numbers in a zip or a table of `id,pred`, by id. The series is named after the file."""
    return parse_predictions(read_table(path, PREDICTIONS))


def align(predictions: pd.Series, gold_frame: pd.DataFrame, subtask: int) -> np.ndarray:
    """The predictions in the order of `gold_frame`: one valid value for each of its ids.

    Subtask 0 stands for any other task.
    """
    given, wanted = predictions.index, pd.Index(gold_frame["id"])
    values = predictions.to_numpy(dtype=float)
    grades = gold_frame.get("grade", pd.Series(dtype=float)).dropna()
    is_official = subtask == 1 and grades.between(0, MAX_GRADE).all()
    invalid = ~((values >= 0) & (values <= MAX_GRADE)) & is_official
    bad = [f"{name} ({value:g})" for name, value in predictions[invalid].items()]
    faults = {
        _DATES: wanted[are_dates(gold_frame["id"]) & ~wanted.isin(given)],
        "missing ids": wanted[~wanted.isin(given)],
        "extra ids": given[~given.isin(wanted)],
        "repeated ids": given[given.duplicated()].union(wanted[wanted.duplicated()]).unique(),
        f"predictions that are not from 0 to {MAX_GRADE}, at ids": bad,
    }
    if found := [f"{fault}: {listing(names)}" for fault, names in faults.items() if len(names)]:
        if len(given) and len(faults["extra ids"]) == len(given):
            other = f"not subtask {subtask}" if subtask else "another file"
            found = [f"no id matches; is this for another split, or {other}?"]
            found += [f"it has {listing(given, 3)}", f"expected {listing(wanted, 3)}"]
        raise FunnierError(f"{predictions.name or 'predictions'}: {'; '.join(found)}")
    if subtask == 2:
        refuse_pair_predictions(predictions)
    return values[given.get_indexer(wanted)]


def with_predictions(gold: pd.DataFrame, predictions: pd.Series, task: tasks.Task) -> pd.DataFrame:
    """The rows of `read_gold` with their `pred`. A text with no label is left out."""
    if task.name == "texts":
        unlabelled = gold["label"].isna()
        predictions = predictions[~predictions.index.isin(gold["id"][unlabelled])]
        gold = gold[~unlabelled]
    gold = gold.assign(pred=align(predictions, gold, SUBTASKS.get(task.key, 0)))
    if task is tasks.TEXTS and len(odd := predictions[~predictions.between(0, 1)]):
        raise FunnierError(
            f"{predictions.name}: the label has two values, so a prediction is the probability of "
            f"yes, from 0 to 1; not so at ids: {listing(f'{at} ({p:g})' for at, p in odd.items())}"
        )
    return gold


def read_gold(path: Source | str) -> tuple[tasks.Task, pd.DataFrame]:
    """The task, and its labelled rows. Of edits or pairs, ids and their labels alone are enough."""
    return _parse_gold(read_table(path, _GOLD))


def _parse_gold(table: Table) -> tuple[tasks.Task, pd.DataFrame]:
    try:
        return _gold_of(table)
    except FunnierError as error:
        if table.kind != "labels":
            raise
        hint = "It was read as subtask 2; the labels of texts need their `text` column"
        raise FunnierError(f"{error}. {hint}") from error


def _gold_of(table: Table) -> tuple[tasks.Task, pd.DataFrame]:
    refuse_dates(table, joined=parse_ids(table))
    if table.kind == "texts":
        gold, is_rating = parse_gold_texts(table)
        return tasks.RATINGS if is_rating else tasks.TEXTS, gold
    if table.kind == "edits":
        gold = parse_edits(table)
    elif table.kind == "pairs":
        gold = parse_pairs(table)
    elif table.kind == "grades":
        gold = pd.DataFrame({"id": parse_ids(table), "grade": parse_grades(table)[1]})
    else:
        grades = {f"grade{side}": parse_grades(table, side)[1] for side in "12"}
        label = parse_labels(table, grades["grade1"] - grades["grade2"])
        gold = pd.DataFrame({"id": parse_ids(table), **grades, "label": label})
    target, column = ("label", "label") if "label" in gold else ("grade", "meanGrade")
    column = column if table.get(target) is None else target  # as the file names it
    unlabelled = gold[target].isna().to_numpy()
    if unlabelled.all():
        raise FunnierError(f"{table.name}: has no {column} to score against; give a labelled file")
    if unlabelled.any():
        rows = listing(table.frame.index[unlabelled])
        raise FunnierError(f"{table.name}: no {column} in rows {rows}")
    if target == "label":
        refuse_coding(table.name, gold)
        return tasks.PAIRS, gold
    return tasks.EDITS if table.get("edited") is None else tasks.SCALED_EDITS, gold


def score(submission: Source | str, gold: Source | str) -> dict[str, float]:
    """The task's metrics of one file against another. The reward needs both sides' grades."""
    given, wanted = read_table(submission, PREDICTIONS), read_table(gold, _GOLD)
    predictions, (task, rows) = parse_predictions(given), _parse_gold(wanted)
    refuse_dates(given, joined=rows["id"])
    refuse_dates(wanted, joined=predictions.index)
    pred = (frame := with_predictions(rows, predictions, task))["pred"]
    if task.name == "texts":
        left_out = {"unlabelled": len(rows) - len(frame)} if len(frame) < len(rows) else {}
        return task.metrics(*task.per_row(frame)) | left_out
    if task.name == "edits":
        return edit_metrics(frame["grade"], pred)
    if not frame["label"].any():
        raise FunnierError(f"{gold}: every pair is a tie (label 0), and ties are not scored")
    gap = (frame["grade1"] - frame["grade2"]).abs()
    return pair_metrics(frame["label"], pred, gap if gap.notna().all() else None)
