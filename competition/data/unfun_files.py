"""Reads any one file of funny and serious headlines."""

import re
import sys
from pathlib import Path

import pandas as pd

from competition.data.humicroedit import refuse_long
from competition.data.sheets import DELIMITERS, Source, reading, readings
from competition.data.split_names import named_split, row_splits
from competition.data.tables import MISSING, Layouts, Table, iter_table, parse_numbers
from competition.data.unfun_dump import read_dump

HUMOUR_TYPES = (
    "normal/abnormal",
    "possible/impossible",
    "non-violence/violence",
    "good/bad intentions",
    "reasonable/absurd response",
    "high/low stature",
    "non-obscene/obscene",
)
DUMP_SUFFIXES = (".sql", ".sql.gz")
# Each layout starts with its funny and its serious column.
LAYOUTS = {
    "table": ("funny", "serious"),
    "satirical": ("satirical", "serious"),
    "unfunny": ("funny", "unfunny"),
    "unfunned": ("satirical", "unfunned"),
    "original": ("original", "unfunned"),
    "export": ("headline_original", "headline_unfunned", "original_id"),
    "headline": ("headline_original", "headline_unfunned"),
    "ratings": ("original_title", "title", "rating"),
    "types": ("old_title", "new_title", *HUMOUR_TYPES),
}
HEADERLESS = {
    "horvitz": ("id", "serious", "original_id", "funny", "url"),
    "chunks": ("funny", "chunks", "pattern"),
}
_OUR_SPLITS = {"dev": "validation", "funlines": "train"}


def read_unfun(path: Source | str, split: str = "") -> pd.DataFrame:
    """One row for each pair in a file, as written: not normalised, and nothing dropped.

    The columns are funny, serious, rating (the highest; 0 is serious, NaN unrated), types, split
    (blank if the file leaves it open), given, and source: dump, ratings, types, horvitz, export or
    table. The chunk tag file holds no pairs, and gives the columns funny and chunks.
    `split` is that of the rows of a user's table that name none.
    """
    path = Path(path) if isinstance(path, str) else path
    with reading(path):
        if path.name.lower().endswith(DUMP_SUFFIXES):
            return _pairs(read_dump(path), "dump")
        table = first_rows(path, LAYOUTS, sys.maxsize)
    if table.kind == "chunks":
        return table.frame[["funny", "chunks"]].reset_index(drop=True)

    sides = list(LAYOUTS.get(table.kind, LAYOUTS["table"])[:2])
    for column in sides:
        refuse_long(table, column)
    texts = table.frame[sides].set_axis(["funny", "serious"], axis=1)
    if table.kind == "ratings":
        rated = texts.assign(rating=_ratings(table))
        return _pairs(rated.groupby(list(texts), as_index=False, sort=False).max(), "ratings")
    if table.kind == "types":
        return _pairs(_typed(table, texts), "types")
    if table.kind == "horvitz":
        return _pairs(texts.assign(**_horvitz_split(path)), "horvitz")
    source = "export" if table.kind == "export" else "table"
    return _pairs(texts.assign(split=row_splits(table, split).replace(_OUR_SPLITS)), source)


def _pairs(frame: pd.DataFrame, source: str) -> pd.DataFrame:
    blank = {"rating": float("nan"), "types": [()] * len(frame), "split": "", "given": ""}
    frame = frame.assign(**{name: value for name, value in blank.items() if name not in frame})
    return frame[["funny", "serious", *blank]].assign(source=source).reset_index(drop=True)


def first_rows(path: Source, layouts: Layouts, count: int) -> Table:
    """The start of a table in one of `layouts`, or of an Unfun file that has no header."""
    quoting, columns = True, None
    for delimiter, (_, rows) in zip(DELIMITERS, readings(path, quoting=False), strict=False):
        cells = next((cells for _, cells in rows if any(cells)), [])
        if len(cells) == 5 and cells[0].isdigit() and cells[2].isdigit():
            layouts = {"horvitz": (columns := HEADERLESS["horvitz"])}
        elif len(cells) == 3 and re.search(r"\[[A-Z]+P ", cells[1]):
            layouts, quoting = {"chunks": (columns := HEADERLESS["chunks"])}, False
        elif delimiter == "\t" and {"original_title", "old_title"} & set(cells):
            quoting = False  # the official files have bare quotes
        else:
            continue
        break
    return next(iter_table(path, layouts, count, quoting=quoting, columns=columns))


def _ratings(table: Table) -> pd.Series:
    ratings = parse_numbers(table, "rating")
    table.refuse((ratings < 0) | (ratings > 1), "rating", "must be between 0 and 1")
    return pd.Series(ratings, table.frame.index)


def _typed(table: Table, texts: pd.DataFrame) -> pd.DataFrame:
    # Two of the columns name a sub-type where the others hold 1.
    types = [
        tuple(
            name
            for name, mark in zip(HUMOUR_TYPES, marks, strict=True)
            if mark.lower() not in MISSING | {"0", "0.0"}
        )
        for marks in table.frame[list(HUMOUR_TYPES)].to_numpy()
    ]
    frame = texts.replace("_", " ", regex=True).assign(types=types, split="test")
    if (ratings := table.get("ratings")) is not None:
        # Unlike the other files, this one has 1 for serious.
        each = pd.to_numeric(ratings.str.split(",").explode(), errors="coerce")
        frame["rating"] = 1 - each.groupby(level=0).min()
    return frame


def _horvitz_split(path: Source) -> dict[str, str]:
    """Results are reported on both of their held-out files, so both belong to our test split."""
    if (split := named_split(path.name)) in ("dev", "test"):
        return {"split": "test", "given": f"horvitz-{_OUR_SPLITS.get(split, split)}"}
    return {}
