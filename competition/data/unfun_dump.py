"""Reads the Unfun.me MySQL dump without a database."""

import gzip
import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from competition.data.sheets import MAX_UNPACKED_BYTES
from competition.errors import FunnierError

_TABLES = {
    "headlines_original": ("id", "title", "truth_type"),
    "headlines_unfunned": ("id", "original_headline_id", "title"),
    "ratings": ("headline_id", "headline_type", "rating"),
}
_VALUE = r"\s*+('(?:[^'\\]++|\\.|'')*+'|[\w.+-]++)\s*+"
# Some statements lack their semicolon.
_END = re.compile(r"\s*(?:;|INSERT\b|--|\Z)")
_ESCAPE = re.compile(r"\\(.)|''")
_ESCAPED = {"0": "", "Z": "", "b": "", "n": "\n", "r": "\r", "t": "\t"}


def read_dump(path: Path) -> pd.DataFrame:
    """funny, serious and the highest rating, for each edit. A skipped turn has an empty edit."""
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        content = file.read(MAX_UNPACKED_BYTES + 1)
    if len(content) > MAX_UNPACKED_BYTES:
        raise FunnierError(f"{path}: unpacks to more than {MAX_UNPACKED_BYTES >> 20} MB, the limit")
    sql = "\n" + content.decode("utf-8", errors="replace")
    originals, edits, ratings = (list(_rows(path, sql, table)) for table in _TABLES)
    if not originals or not edits:
        raise FunnierError(f"{path}: has no rows of headlines_original or headlines_unfunned")

    satirical = {key: title for key, title, kind in originals if kind == "satirical"}
    rated = pd.DataFrame(ratings, columns=["id", "kind", "rating"]).query("kind == 'unfunned'")
    highest = pd.to_numeric(rated["rating"], errors="coerce").groupby(rated["id"]).max().to_dict()
    pairs = [
        (satirical[original], title, highest.get(key))
        for key, original, title in edits
        if original in satirical
    ]
    return pd.DataFrame(pairs, columns=["funny", "serious", "rating"]).astype({"rating": float})


def _rows(path: Path, sql: str, table: str) -> Iterator[list[str]]:
    for insert in re.finditer(rf"\nINSERT INTO `{table}`\s*(\([^)]*\))?\s*VALUES", sql):
        columns = re.findall(r"\w+", insert[1]) if insert[1] else _declared_columns(sql, table)
        if lacking := [name for name in _TABLES[table] if name not in columns]:
            raise FunnierError(f"{path}: the table {table} has no column {', '.join(lacking)}")
        groups = [columns.index(name) + 1 for name in _TABLES[table]]
        row = re.compile(rf",?\s*\({','.join([_VALUE] * len(columns))}\)")
        at = insert.end()
        while match := row.match(sql, at):
            yield [_text(match[group]) for group in groups]
            at = match.end()
        if not _END.match(sql, at):
            line = sql.count("\n", 0, at)
            raise FunnierError(f"{path}: a row of {table} after line {line} is cut off or damaged")


def _declared_columns(sql: str, table: str) -> list[str]:
    create = re.search(rf"\nCREATE TABLE (?:IF NOT EXISTS )?`{table}`([^;]*)", sql)
    return re.findall(r"\n\s*`(\w+)`", create[1]) if create else []


def _text(value: str) -> str:
    if value[0] != "'":
        return "" if value == "NULL" else value
    return _ESCAPE.sub(lambda match: _ESCAPED.get(match[1], match[1] or "'"), value[1:-1])
