"""Opens a text file, JSON lines, a workbook or a zip as rows of cells."""

import csv
import io
import itertools
import json
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from charset_normalizer import from_bytes

from competition.errors import FunnierError

Source = Path | zipfile.Path
Rows = Iterator[tuple[int, list[str]]]

MAX_UNPACKED_BYTES = 512 * 2**20
MAX_LINE_CHARS = 100_000
ENCODING_SAMPLE_BYTES = 16 * 2**20
# The likeliest comes first: text that is valid UTF-8 is almost never Windows-1252.
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
DELIMITERS = "\t,;|"


class UnknownFormat(FunnierError):
    """The file is nothing like the expected tables, so another reader may know it."""


class BadQuote(FunnierError):
    """Quotes that do not pair up: a fault in the file, or a sign of the wrong delimiter."""


@contextmanager
def reading(path: Source) -> Iterator[None]:
    """Turn whatever a missing or damaged file raises into one message that names it."""
    try:
        yield
    except FileNotFoundError:
        raise FunnierError(f"{path}: no such file") from None
    except IsADirectoryError:
        raise FunnierError(f"{path}: this is a folder; name a file in it") from None
    except OSError as error:
        raise FunnierError(f"{path}: cannot be read ({error.strerror or error})") from None
    except UnicodeError:
        raise FunnierError(f"{path}: the text encoding is mixed; save it as UTF-8") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise FunnierError(f"{path}: the archive is damaged ({error})") from None


def is_zip(path: Source) -> bool:
    with path.open("rb") as file:
        return file.read(4) in (b"PK\x03\x04", b"PK\x05\x06")


def members(path: Source) -> list[zipfile.Path]:
    """The files in a zip, without those that macOS and Windows add."""
    archive = zipfile.ZipFile(path if isinstance(path, Path) else io.BytesIO(path.read_bytes()))
    archive.filename = str(path)
    if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise FunnierError(f"{path}: unpacks to more than {MAX_UNPACKED_BYTES >> 20} MB, the limit")
    if any(entry.flag_bits & 1 for entry in archive.infolist()):
        raise FunnierError(f"{path}: the zip has a password; unpack it first")
    files = [zipfile.Path(archive, name) for name in archive.namelist() if name[-1:] != "/"]
    return [
        file
        for file in files
        if "__MACOSX/" not in file.at
        and not file.name.startswith(".")
        and file.name.lower() not in ("thumbs.db", "desktop.ini")
    ]


def is_workbook(files: list[zipfile.Path]) -> bool:
    return any(file.at == "xl/workbook.xml" for file in files)


def readings(path: Source, quoting: bool, unpack: bool = True) -> Iterator[tuple[str, Rows]]:
    """Each way to see the file as numbered rows, with a name: by sheet, or by delimiter."""
    if not is_zip(path):
        encoding = _encoding(path)
        with io.TextIOWrapper(path.open("rb"), encoding=encoding) as file:
            is_json = re.match(r'\s*(\[)?\s*\{\s*"', file.read(1000))
        if is_json and is_json[1]:
            raise FunnierError(f"{path}: this is a JSON array; write one object on each line")
        if is_json:
            yield str(path), _json_rows(path, encoding)
            return
        for delimiter in DELIMITERS:
            yield str(path), _text_rows(path, encoding, delimiter, quoting)
        return
    files = members(path)
    if is_workbook(files):
        yield from _sheets(path)
    elif len(files) == 1 and unpack:
        yield from readings(files[0], quoting, unpack=False)
    else:
        names = ", ".join(file.at for file in files[:4]) + (", ..." if files[4:] else "")
        raise FunnierError(f"{path}: expected one table in the zip, found {names or 'nothing'}")


def _encoding(path: Source) -> str:
    with path.open("rb") as file:
        sample = file.read(ENCODING_SAMPLE_BYTES)
    if len(sample) == ENCODING_SAMPLE_BYTES:
        # End the sample between two characters.
        ends = (end for end in range(len(sample), 0, -2) if sample[end - 2 : end].isascii())
        sample = sample[: next(ends, 0)]
    matches = from_bytes(sample, cp_isolation=ENCODINGS, threshold=100, preemptive_behaviour=False)
    match = min(matches, key=lambda match: ENCODINGS.index(match.encoding), default=None)
    if match is None or "\0" in str(match).partition("\n")[0]:
        raise UnknownFormat(f"{path}: not a table; save it as CSV (UTF-8), JSON lines or .xlsx")
    return "utf_8_sig" if match.encoding == "utf_8" else match.encoding


def _text_rows(path: Source, encoding: str, delimiter: str, quoting: bool) -> Rows:
    with io.TextIOWrapper(path.open("rb"), encoding=encoding, newline="") as file:
        rows = csv.reader(
            _lines(file, path),
            delimiter=delimiter,
            quoting=csv.QUOTE_MINIMAL if quoting else csv.QUOTE_NONE,
            skipinitialspace=True,
            # Otherwise a stray quote swallows the rows after it without a word.
            strict=True,
        )
        number = 0
        try:
            for number, cells in enumerate(rows, 1):
                yield number, cells
        except csv.Error:
            raise BadQuote(
                f"{path}, row {number + 1}: a cell starts with a quote but does not end with it; "
                'write "Hi" there as """Hi"" there"'
            ) from None


def _json_rows(path: Source, encoding: str) -> Rows:
    """The header is every key of any line, so the file is read twice."""
    keys = list({key: None for _, record in _json_lines(path, encoding) for key in record})
    yield 0, keys
    for number, record in _json_lines(path, encoding):
        yield number, [_cell_text(record.get(key)) for key in keys]


def _json_lines(path: Source, encoding: str) -> Iterator[tuple[int, dict]]:
    with io.TextIOWrapper(path.open("rb"), encoding=encoding) as file:
        for number, line in enumerate(_lines(file, path), 1):
            try:
                yield number, {**json.loads(line.strip() or "{}")}
            except (ValueError, TypeError, RecursionError):
                raise FunnierError(
                    f"{path}, row {number}: not a JSON object; write one whole object on each line"
                ) from None


def _lines(file: IO[str], path: Source) -> Iterator[str]:
    for number in itertools.count(1):
        line = file.readline(MAX_LINE_CHARS + 1)
        if not line:
            return
        if len(line) > MAX_LINE_CHARS:
            raise FunnierError(
                f"{path}, row {number}: longer than {MAX_LINE_CHARS:,} characters, the limit"
            )
        yield line


def _sheets(path: Source) -> Iterator[tuple[str, Rows]]:
    import openpyxl

    with _workbook_errors(path):
        book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
    for sheet in book.worksheets:
        # Some programs store a wrong size, and the rows past it would be lost.
        sheet.reset_dimensions()
        name = f"{path}, sheet {sheet.title}" if book.worksheets[1:] else str(path)
        yield name, _sheet_rows(path, sheet.iter_rows(values_only=True))


def _sheet_rows(path: Source, rows: Iterator[tuple[object, ...]]) -> Rows:
    with _workbook_errors(path):
        for number, row in enumerate(rows, 1):
            yield number, [_cell_text(value) for value in row]


@contextmanager
def _workbook_errors(path: Source) -> Iterator[None]:
    try:
        yield
    except (KeyError, IndexError, ValueError, TypeError, SyntaxError) as error:
        raise FunnierError(f"{path}: the workbook is damaged ({error})") from None


def _cell_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, list) and all(isinstance(digit, int) for digit in value):
        value = "".join(map(str, value))  # the judges' grades in JSON
    return "" if value is None else str(value)
