"""A table of `id` and `pred`, written as its file's name says."""

import gzip
import mimetypes
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from competition.data.export import csv_text
from competition.errors import FunnierError
from competition.submission import SUBTASKS, write_submission

_ROWS_OF_A_SHEET = 2**20 - 1
_TEXT_TYPES = (None, "text/plain", "text/csv")
# Tables that the standard library has no type for.
_BINARY = (".parquet", ".feather", ".pkl", ".npy", ".npz", ".ods", ".xls", ".xlsm", ".7z")


def writer_for(path: Path, kind: str, rows: int) -> Callable[[pd.DataFrame, Path], object]:
    """Raises now, and not after the work, if such a file cannot hold `rows` rows of this `kind`."""
    suffix = path.suffix.lower()
    if path.is_dir():
        raise FunnierError(f"{path} is a folder; give --out the name of a file.")
    if suffix == ".zip":
        if kind not in SUBTASKS:
            raise FunnierError(f"{path}: a zip is a CodaLab submission, for edits or pairs only.")
        return lambda own, to: write_submission(
            to, SUBTASKS[kind], own["id"], own["pred"], own["id"]
        )
    if suffix == ".xlsx":
        if rows > _ROWS_OF_A_SHEET:
            raise FunnierError(f"{path}: a sheet holds {_ROWS_OF_A_SHEET:,} rows; write a .csv.")
        return _write_workbook
    if suffix in (".json", ".jsonl"):
        return lambda own, to: own.to_json(to, orient="records", lines=suffix == ".jsonl")
    if path.name.lower().endswith(".csv.gz"):
        return lambda own, to: to.write_bytes(gzip.compress(csv_text(own).encode(), mtime=0))
    guessed, packing = mimetypes.guess_type(path.name)
    if suffix not in (".csv", ".tsv") and (
        packing or guessed not in _TEXT_TYPES or suffix in _BINARY
    ):
        raise FunnierError(
            f"{path}: funnier writes only .csv, .csv.gz, .tsv, .xlsx, .json, .jsonl and .zip."
        )
    return lambda own, to: to.write_bytes(csv_text(own, "\t" if suffix == ".tsv" else ",").encode())


def _write_workbook(rows: pd.DataFrame, path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet("predictions")
    sheet.append(list(rows))
    for name, value in zip(rows["id"].tolist(), rows["pred"].tolist(), strict=True):
        cell = WriteOnlyCell(sheet, name)
        cell.data_type = "s"  # text, even where it starts as a formula does
        sheet.append([cell, value])
    book.save(path)
