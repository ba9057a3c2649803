"""Row ids: always strings, and checked for what a spreadsheet does to them."""

import re

import numpy as np
import pandas as pd

from competition.data.tables import Table

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# A spreadsheet reads the pair id 5-63 as May 1963.
DATE = re.compile(
    rf"{_MONTH}[-. ]+\d+|\d+[-. ]+{_MONTH}(?:[-. ]+\d+)?"
    r"|\d\d?[/.]\d\d?[/.]\d{2,4}|\d{4}-\d\d-\d\d(?:[ T][\d:]+)?",
    re.IGNORECASE,
)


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
    return np.array([DATE.fullmatch(name) is not None for name in ids.tolist()], dtype=bool)


def refuse_dates(table: Table) -> None:
    """For a file whose ids go into a join or a submission."""
    ids = table.get("id")
    if ids is not None:
        problem = "was turned into a date by a spreadsheet; restore it from the original file"
        table.refuse(are_dates(ids), "id", problem)
