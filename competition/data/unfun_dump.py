"""Reads the Unfun.me MySQL dump without a database."""

import gzip
import re
from collections.abc import Iterator, Mapping

import pandas as pd

from competition.data.humicroedit import headline_key
from competition.data.sheets import MAX_UNPACKED_BYTES, Source
from competition.errors import FunnierError

DUMP_2018, DUMP_2023 = "unfun_2018-07-12.sql.gz", "unfun_2023-02-02.sql.gz"
# A third party's export of the 2023 dump has 10,338 distinct pairs, and the paper counts 23,113.
PAIRS_IN_2023 = range(10_000, 50_001)
# The rest may have been deleted from the database.
LEAST_SHARE_OF_2018 = 0.95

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


def read_dump(path: Source) -> pd.DataFrame:
    """funny, serious and the highest rating, for each edit. A skipped turn has an empty edit."""
    with path.open("rb") as stored:
        file = gzip.open(stored) if path.suffix.lower() == ".gz" else stored  # noqa: SIM115
        content = file.read(MAX_UNPACKED_BYTES + 1)
    if len(content) > MAX_UNPACKED_BYTES:
        raise FunnierError(f"{path}: unpacks to more than {MAX_UNPACKED_BYTES >> 20} MB, the limit")
    sql = "\n" + content.decode("utf-8", errors="replace")
    originals, edits, ratings = (list(_rows(path, sql, table)) for table in _TABLES)
    if not originals or not edits:
        raise FunnierError(f"{path}: has no rows of headlines_original or headlines_unfunned")

    satirical = {key: title for key, title, kind in originals if kind == "satirical"}
    rated = pd.DataFrame(ratings, columns=["id", "kind", "rating"]).query("kind == 'unfunned'")
    values = pd.to_numeric(rated["rating"], errors="coerce")
    if ((values < 0) | (values > 1)).any():
        raise FunnierError(f"{path}: has ratings that are not between 0 and 1")
    highest = values.groupby(rated["id"]).max().to_dict()
    pairs = [
        (satirical[original], title, highest.get(key))
        for key, original, title in edits
        if original in satirical
    ]
    return pd.DataFrame(pairs, columns=["funny", "serious", "rating"]).astype({"rating": float})


def check_2023_dump(files: Mapping[str, pd.DataFrame]) -> None:
    """Stop unless the 2023 dump, if it is among these files, is the 2018 one grown larger."""
    named = {name.rpartition("/")[2]: pairs for name, pairs in files.items()}
    if DUMP_2023 not in named:
        return
    later = _distinct(named[DUMP_2023])
    earlier = _distinct(named[DUMP_2018]) if DUMP_2018 in named else set()
    if len(later) not in PAIRS_IN_2023:
        fault = f"{len(later):,} distinct pairs, not {PAIRS_IN_2023[0]:,} to {PAIRS_IN_2023[-1]:,}"
    elif len(earlier & later) < LEAST_SHARE_OF_2018 * len(earlier):
        fault = f"only {len(earlier & later):,} of the {len(earlier):,} pairs of {DUMP_2018}"
    elif named[DUMP_2023]["rating"].isna().all():
        fault = "no ratings of edits"
    else:
        return
    raise FunnierError(
        f"{DUMP_2023} is not the dump that was expected: it has {fault}. To train on the other "
        "files, move it out of the folder, and name that with --data in place of --download"
    )


def _distinct(pairs: pd.DataFrame) -> set[tuple[str, str]]:
    keys = (map(headline_key, pairs[side].tolist()) for side in ("funny", "serious"))
    return {(funny, serious) for funny, serious in zip(*keys, strict=True) if serious}


def _rows(path: Source, sql: str, table: str) -> Iterator[list[str]]:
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
