"""The judges' grades: a mean, and a string with one digit per judge."""

import re

import numpy as np

from competition.data.tables import MISSING, NUMBER, Table, parse_numbers
from competition.errors import FunnierError

MAX_GRADE = 3
MAX_JUDGES = 100


def parse_grades(table: Table, suffix: str = "") -> tuple[list[str], np.ndarray]:
    """Each row's digits ("" if unknown) and mean grade (NaN if unlabelled)."""
    column, mean_column = f"grades{suffix}", f"meanGrade{suffix}"
    if table.get(mean_column) is None:
        mean_column = f"grade{suffix}"
    means = parse_numbers(table, mean_column)
    if table.get(f"edited{suffix}") is not None:  # not the official files, so any scale
        return [""] * len(means), means
    table.refuse((means < 0) | (means > MAX_GRADE), mean_column, f"is outside 0 to {MAX_GRADE}")
    cells = table.get(column)
    if cells is None:
        return [""] * len(means), means

    rows = list(zip(cells.tolist(), np.nan_to_num(means, nan=-1).tolist(), strict=True))
    settled = {row: _settle(*row) for row in set(rows)}
    problem = f"must be one digit from 0 to {MAX_GRADE} per judge"
    table.refuse([settled[row] is None for row in rows], column, problem)
    digits = [settled[row] or "" for row in rows]

    lost_zeros = any(len(fixed or "") > len(_digits(cell)) for (cell, _), fixed in settled.items())
    derived = [at for at in np.flatnonzero(np.isnan(means)) if digits[at]]
    written = {digits[at] for at in derived}
    uneven = len(set(map(len, written))) > 1 and not any(d[0] == "0" and d[1:] for d in written)
    if derived and (lost_zeros or uneven):
        raise FunnierError(
            f"{table.name}, row {table.frame.index[min(derived, key=lambda at: len(digits[at]))]}: "
            f"{column} may have lost leading zeros in a spreadsheet; give meanGrade{suffix} too"
        )
    means[derived] = [_mean(digits[at]) for at in derived]
    if lost_zeros:
        # No mean can tell how many judges a lone zero stands for.
        digits = ["" if row == "0" else row for row in digits]
    return digits, means


def _settle(cell: str, mean: float) -> str | None:
    """The digits that give `mean` (negative if there is none); "" if unknown, None if invalid."""
    if cell.lower() in MISSING:
        return ""
    digits = _digits(cell)
    if not re.fullmatch("[0-4]+", digits):
        rounded_by_spreadsheet = "e" in cell.lower() and NUMBER.fullmatch(cell)
        return "" if rounded_by_spreadsheet and mean >= 0 else None
    if "4" in digits:
        # FunLines has a few 4s, which its means leave out.
        digits = digits.replace("4", "")
        return digits if digits and abs(_mean(digits) - mean) < 0.006 else None
    if mean < 0:
        return digits
    judges = round(min(sum(map(int, digits)) / mean, MAX_JUDGES)) if mean else 0
    if abs(_mean(digits.zfill(judges)) - mean) < 0.006:
        return digits.zfill(judges)
    return digits if abs(_mean(digits) - mean) < 0.051 else ""


def _digits(cell: str) -> str:
    return re.sub(r"^'|[.,]0$", "", cell)


def _mean(digits: str) -> float:
    return sum(map(int, digits)) / len(digits)
