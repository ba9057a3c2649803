"""Row ids: always strings, and checked for what a spreadsheet does to them."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from competition.data.sheets import Source
from competition.data.tables import Layouts, Table, iter_table

PAIR_ID = re.compile(r"\d+-\d+")
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)\.?"
_DAY = r"(?:0?[1-9]|[12]\d|3[01])"
# What a spreadsheet writes for the ids 5-63 and 1-3, and what a workbook's date cell is read as.
_WRITTEN_DATE = re.compile(
    rf"{_MONTH}[- ](?:\d\d){{1,2}}|{_DAY}(?:-|\.? ){_MONTH}(?:[- ](?:\d\d){{1,2}})?"
    r"|\d{4}-\d\d-\d\d 00:00:00"
)
# These are fair ids, unless they stand among pair ids.
_PLAIN_DATE = re.compile(r"\d\d?[/.]\d\d?[/.]\d{2,4}|\d{4}-\d\d-\d\d")
_DIGITS = re.compile(r"\d+")


def read_ids(path: Source | str, layouts: Layouts) -> list[str]:
    """The ids of a whole file, fit for a submission. Only they are kept in memory."""
    blocks = []
    for table in iter_table(path, layouts):
        blocks.append(pd.DataFrame({"id": table.get("id")}, table.frame.index))
    frame = pd.concat(blocks)
    whole = replace(table, frame=frame if table.get("id") is not None else frame[[]], rows_before=0)
    refuse_dates(whole)
    return parse_ids(whole)


def parse_ids(table: Table) -> list[str]:
    """The id column, or 1, 2, 3... in a file that has none."""
    ids = table.get("id")
    if ids is None:
        return [str(table.rows_before + row) for row in range(1, len(table.frame) + 1)]
    table.refuse(ids == "", "id", "is empty")
    repeated = ids.duplicated(keep=False).to_numpy()
    if repeated.any():
        # Two ids can become one date; that is refused only where ids matter.
        table.refuse(repeated & ~are_dates(ids), "id", "is repeated")
    names = ids.tolist()
    if all(re.fullmatch(r"\d+\.0", name) for name in names):
        # A column of whole numbers that went through floats.
        return [name.removesuffix(".0") for name in names]
    return names


def are_dates(ids: pd.Series) -> np.ndarray:
    """Which of a file's ids a spreadsheet turned into dates. The other ids are the evidence."""
    names = ids.tolist()
    dates = set(filter(_WRITTEN_DATE.fullmatch, names))
    if any(map(PAIR_ID.fullmatch, names)):
        dates.update(filter(_PLAIN_DATE.fullmatch, names))
    if dates:
        # Beside Aug-1 or Aug-100, which no spreadsheet writes, Aug-10 is one of a series.
        series = {_DIGITS.sub("0", name) for name in names if name not in dates}
        dates = {name for name in dates if _DIGITS.sub("0", name) not in series}
    return ids.isin(dates).to_numpy(dtype=bool)


def refuse_dates(table: Table, joined: Collection[str] | None = None) -> None:
    """For ids that go into a submission, or that must each be one of the ids `joined`."""
    ids = table.get("id")
    if ids is not None:
        spoilt = are_dates(ids)
        if joined is not None:
            spoilt = spoilt & (ids.duplicated(keep=False) | ~ids.isin(joined)).to_numpy()
        problem = "was turned into a date by a spreadsheet; restore it from the original file"
        table.refuse(spoilt, "id", problem)
