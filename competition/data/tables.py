"""The one reader for every table that users bring."""

import itertools
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from competition.data.columns import by_position, fold, renamed
from competition.data.sheets import BadQuote, Rows, Source, UnknownFormat, reading, readings
from competition.errors import FunnierError

Layouts = Mapping[str, Sequence[str]]

HEADER_SEARCH_ROWS = 50
_WIDEST = 100
_FENCE = "```"  # ends a table that was copied from a chat or from Markdown
_WORDS_IN_A_NAME = 3
_HOW = "--column NAME=HEADER reads a column under another name"
# The edited headline can stand in for the word that was put in.
_STAND_INS = {"edited": "edit"}
# A spreadsheet takes such text for a formula, unless an apostrophe stands before it.
FORMULA = re.compile(r"'*[=+\-@\t\r]")
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)
# What else in a column makes 1,200 or 1.200 doubtful: the other mark, or a large whole number.
_THOUSANDS = {",": re.compile(r"\.|^[+-]?\d{2,}$"), ".": re.compile(",")}
MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none"})


class MissingColumn(FunnierError):
    """The header has some of the columns of the layout `kind`."""

    kind: str


@dataclass(frozen=True)
class Table:
    """Strings, indexed by their row in the file. Required columns are spelled as in the layout."""

    kind: str
    frame: pd.DataFrame
    name: str
    rows_before: int = 0
    """How many rows the earlier chunks of the file held."""

    def get(self, column: str) -> pd.Series | None:
        """A column in any spelling, or None if the file lacks it."""
        found = [at for at, name in enumerate(self.frame.columns) if fold(name) == fold(column)]
        if len(found) > 1:
            raise FunnierError(f"{self.name}: {len(found)} columns are named {column}")
        return self.frame.iloc[:, found[0]] if found else None

    def refuse(self, bad: ArrayLike, column: str, problem: str) -> None:
        """Raise if any row is `bad`, naming the first ones and their values in `column`."""
        bad = np.asarray(bad, dtype=bool)
        if not bad.any():
            return
        values = self.get(column)
        assert values is not None
        rows = listing(f"row {row} ({_short(value)!r})" for row, value in values[bad].items())
        raise FunnierError(f"{self.name}: {column} {problem}: {rows}")


def listing(items: Iterable[object], most: int = 5) -> str:
    """The first few items for a message, and how many more there are."""
    names = [str(item) for item in items]
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")


def read_table(
    path: Source | str,
    layouts: Layouts,
    *,
    quoting: bool = True,
    columns: Sequence[str] | None = None,
) -> Table:
    """Read a CSV, TSV, .xlsx or zipped table as the first of `layouts` whose columns it has.

    With `quoting` off a quote is an ordinary character. `columns` names those of a file that has
    no header.
    """
    [table] = iter_table(path, layouts, rows=sys.maxsize, quoting=quoting, columns=columns)
    return table


def iter_table(
    path: Source | str,
    layouts: Layouts,
    rows: int = 10_000,
    *,
    quoting: bool = True,
    columns: Sequence[str] | None = None,
) -> Iterator[Table]:
    """`read_table` in chunks of `rows` rows, in bounded memory for a text file of any size."""
    source = Path(path) if isinstance(path, str) else path
    with reading(source):
        name, kind, header, body = _find_table(source, layouts, quoting, columns)
        spelling = {fold(column): column for column in layouts[kind]}
        header = [spelling.get(fold(column), column) for column in header]
        records = _records(name, header, body)
        done = 0
        while chunk := dict(itertools.islice(records, rows)):
            frame = pd.DataFrame(list(chunk.values()), list(chunk), header, dtype=str)
            table = Table(kind, frame.loc[:, frame.columns != ""], name, done)
            for column in layouts[kind]:
                table.get(column)
            yield table
            done += len(chunk)
        if not done:
            raise FunnierError(f"{name}: has a header but no rows")


def table_of(frame: pd.DataFrame, layouts: Layouts) -> Table:
    """The needed columns of a frame in memory. Its rows are numbered from 1."""
    header = [str(name) for name in frame.columns]
    if (kind := _kind(header, layouts)) is None:
        choices = "; or ".join(", ".join(needed) for needed in layouts.values())
        raise FunnierError(f"The DataFrame needs the columns {choices}")
    given = Table(kind, frame.set_axis(header, axis=1), "input")
    found = {name: given.get(name) for name in (*layouts[kind], *_STAND_INS)}
    needed = pd.DataFrame({name: np.asarray(own) for name, own in found.items() if own is not None})
    strings = needed.astype(str).fillna("").apply(lambda column: column.str.strip())
    return Table(kind, strings.set_axis(range(1, len(frame) + 1)), given.name)


def parse_numbers(table: Table, column: str) -> np.ndarray:
    """A column as floats, with a decimal point or comma. NaN where it is blank or absent."""
    values = table.get(column)
    if values is None:
        return np.full(len(table.frame), np.nan)
    codes, texts = pd.factorize(values)
    texts = [text.replace("−", "-") for text in texts.tolist()]
    numbers = np.array(
        [float(text.replace(",", ".")) if NUMBER.fullmatch(text) else np.nan for text in texts]
    )
    missing = np.array([text.lower() in MISSING for text in texts], dtype=bool)
    table.refuse((~np.isfinite(numbers) & ~missing)[codes], column, "is not a finite number")
    for mark, evidence in _THOUSANDS.items():
        marked = np.array([mark in text for text in texts], dtype=bool)
        grouped = [bool(re.fullmatch(rf"[+-]?[1-9]\d?\d?[{mark}]\d{{3}}", text)) for text in texts]
        if marked.any() and (marked == grouped).all() and any(map(evidence.search, texts)):
            problem = f"could have {mark!r} for thousands or for decimals; write it with no groups"
            table.refuse(marked[codes], column, problem)
    return numbers[codes]


def _find_table(
    path: Source, layouts: Layouts, quoting: bool, columns: Sequence[str] | None
) -> tuple[str, str, list[str], Rows]:
    """Try each delimiter or sheet until one shows a known header (or the given width)."""
    seen: list[list[str]] = []
    for name, rows in readings(path, quoting):
        if by_position(_WIDEST):
            # No header shows whether this is the delimiter, so the rows must agree.
            first = list(_first_rows(rows))
            if len({len(cells) for _, cells in first}) != 1 or any("\t" in c for c in first[0][1]):
                continue
            rows = itertools.chain(first, rows)
        for place, (number, cells) in enumerate(_first_rows(rows)):
            if (given := by_position(len(cells)) or columns) is None:
                seen.append(header := renamed([cell.strip() for cell in cells], not place))
                if kind := _kind(header, layouts):
                    return name, kind, header, rows
            elif len(cells) == len(given) and (kind := _kind(given, layouts)):
                return name, kind, list(given), itertools.chain([(number, cells)], rows)
            else:
                break
    if given := by_position(_WIDEST) or columns:
        names = ", ".join(name for name in given if not name.startswith("column "))
        raise UnknownFormat(f"{path}: expected no header and the columns {names}")
    raise _header_error(path, seen, layouts)


def _first_rows(rows: Rows) -> Rows:
    filled = (row for row in rows if any(map(str.strip, row[1])))
    with suppress(BadQuote):
        yield from itertools.islice(filled, HEADER_SEARCH_ROWS)


def _kind(header: Sequence[str], layouts: Layouts) -> str | None:
    return next((kind for kind, needed in layouts.items() if not _lacking(header, needed)), None)


def _lacking(header: Sequence[str], needed: Sequence[str]) -> list[str]:
    present = {_STAND_INS.get(name, name) for name in map(fold, header)}
    return [column for column in needed if fold(column) not in present]


def _header_error(path: Source, seen: list[list[str]], layouts: Layouts) -> FunnierError:
    """Name what the most header-like row lacks. An id column alone says nothing of the kind."""
    if not seen:
        return FunnierError(f"{path}: the file is empty, or its first row has a stray quote")

    def likeness(header: list[str], needed: Sequence[str]) -> int:
        return len(set(needed) - set(_lacking(header, needed)) - {"id"})

    header, kind = max(
        itertools.product(seen, layouts),
        key=lambda pair: (likeness(pair[0], layouts[pair[1]]), "id" in map(fold, pair[0])),
    )
    found = listing(map(_short, header), 12)
    lacking = _lacking(header, layouts[kind])
    # A column as common as `rating` does not make it a table that needs several more.
    if likeness(header, layouts[kind]) >= max(1, len(set(lacking) - {"id"})):
        names = ", ".join(lacking)
        error = MissingColumn(f"{path}: missing column {names}; the header has {found}. {_HOW}")
        error.kind = kind
        return error
    usual = dict.fromkeys([*list(layouts)[:4], *layouts.keys() & {"texts"}])
    expected = "; or ".join(", ".join(layouts[name]) for name in usual)
    how = _HOW
    if any(len(cell.split()) > _WORDS_IN_A_NAME for cell in seen[0]):
        one, two = ("text", "label") if list(layouts) == ["texts"] else ("funny", "serious")
        how = (
            f"It seems to have no header. Add one, such as {one},{two}; or give the columns by "
            f"number, as in --column {one}=1 --column {two}=2"
        )
    return UnknownFormat(f"{path}: expected a header with {expected}; found {found}. {how}")


def _records(name: str, header: list[str], body: Rows) -> Rows:
    width = len(header)
    for number, raw in body:
        cells = list(map(str.strip, raw))
        if "".join(cells) in ("", _FENCE):
            continue
        if len(cells) != width:
            if any(cells[width:]):
                raise FunnierError(
                    f"{name}, row {number}: {len(cells)} cells under {width} column names; "
                    'a cell that holds the delimiter needs "quotes"'
                )
            cells = (cells + [""] * width)[:width]
        yield number, [c[1:] if c[:1] == "'" and FORMULA.match(c) else c for c in cells]


def _short(text: str) -> str:
    return text if len(text) <= 60 else text[:57] + "..."
