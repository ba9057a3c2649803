"""Finds the tables in a folder or a zip, and tells the kind of each by its columns."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from competition.data import humicroedit, unfun_files
from competition.data.plain import PREDICTIONS, TEXTS
from competition.data.sheets import Source, UnknownFormat, is_workbook, is_zip, members, reading
from competition.data.tables import MissingColumn, listing
from competition.errors import FunnierError

OUTSIDE = "outside"
_LAYOUTS = humicroedit.LAYOUTS | PREDICTIONS | unfun_files.LAYOUTS | TEXTS
_UNFUN = {*unfun_files.LAYOUTS, *unfun_files.HEADERLESS}
_TABLE = re.compile(
    r"\.((csv|tsv|jsonl|ndjson|sql)(\.gz)?|xlsx?|ods|parquet|zip)$"
    # Most such files are notes and settings.
    r"|(?P<perhaps>\.(txt|json))$",
    re.IGNORECASE,
)
_SPLIT_FILE = re.compile(r"(?<![a-z])(train|dev|val|test)[^/]*$", re.IGNORECASE)
_KIND_FOLDERS = {"edits": "task[-_ ]?1/", "pairs": "task[-_ ]?2/", "unfun": "(^|/)unfun/"}
_FETCHED = ("humicroedit", "unfun")
_SIGNS_OF_A_RUN = ("metrics.json", "trials.csv", "jobs", "studies")
_RESULTS = (*_SIGNS_OF_A_RUN, "predictions", "model")


@dataclass(frozen=True)
class Found:
    file: Source
    name: str
    """Its path below the folder or zip."""
    kind: str
    """edits, pairs, unfun, predictions or texts; OUTSIDE; or "" if nothing tells."""
    fault: FunnierError | None = None
    placed: bool = False
    """Its folder says what kind it is meant to be."""
    alone: bool = False
    """The user named this very file."""


def survey(path: Path) -> list[Found]:
    """Every table below `path`, except in hidden folders and in the results of a run."""
    with reading(path):
        if not path.is_dir() and not _is_archive(path):
            return [Found(path, path.name, *_kind(path), alone=True)]
        fetched = [name for name in _FETCHED if (path / name).is_dir()]
        top = "" if fetched else path.resolve().name
        found = (_examine(file, name, top, fetched) for file, name in _files(path, ""))
        return sorted(filter(None, found), key=lambda table: table.name)


@contextmanager
def tables_of(
    path: Path, kinds: Collection[str], what: str, notes: list[str]
) -> Iterator[list[Found]]:
    """The tables of these `kinds`. UnknownFormat says that there is none, and nothing else."""
    found = survey(path)
    if "texts" in kinds:  # their reader says best what a faulty table lacks
        found = [replace(own, kind="texts", fault=None) if own.fault else own for own in found]
    ours = [table for table in found if table.kind in kinds]
    # A faulty table that nothing places may have been meant for any reader.
    doubtful = [table for table in found if table.fault and (table in ours or not table.placed)]
    if not ours and all(t.kind or isinstance(t.fault, UnknownFormat) for t in doubtful):
        why = doubtful[0].fault if doubtful else "`funnier check` says what it holds"
        raise UnknownFormat(f"{path}: found no {what} ({why})")
    for table in doubtful:
        raise FunnierError(f"{table.fault}" + ("" if table.alone else ". Mend it, or move it out"))
    if outside := [table.name for table in found if table.kind == OUTSIDE]:
        notes.append(f"Not read, as they are outside humicroedit/ and unfun/: {listing(outside)}")
    try:
        with reading(path):
            yield ours
    except UnknownFormat as error:
        raise FunnierError(str(error)) from None


def _examine(file: Source, name: str, top: str, fetched: list[str]) -> Found | None:
    if not (suffix := _TABLE.search(name)):
        return None
    meant = _kind_of_folder(f"{top}/{name}")
    folder, below, _ = name.partition("/")
    # The folder that holds humicroedit/ or unfun/ may hold other data sets too.
    beside = bool(fetched) and folder not in fetched and not meant
    if beside and below and "humicroedit" in fetched:
        return None if suffix["perhaps"] else Found(file, name, OUTSIDE)
    kind, fault = _kind(file)
    if kind == "texts":
        fault = UnknownFormat(f"{file}: holds plain texts, which only the recipe texts trains on")
    if not fault:
        return Found(file, name, kind)
    looks_ours = kind in humicroedit.LAYOUTS or _SPLIT_FILE.search(name)
    if suffix["perhaps"] and not looks_ours:
        return None
    if beside and (below or not looks_ours):
        return Found(file, name, OUTSIDE)
    return Found(file, name, meant or kind, fault, placed=bool(meant))


def _kind_of_folder(name: str) -> str:
    return next((kind for kind, at in _KIND_FOLDERS.items() if re.search(at, name.lower())), "")


def _is_archive(file: Source) -> bool:
    with reading(file):
        return is_zip(file) and len(files := members(file)) > 1 and not is_workbook(files)


def _is_run(folder: Source) -> bool:
    return any((folder / name).exists() for name in _SIGNS_OF_A_RUN)


def _files(path: Source, prefix: str) -> Iterator[tuple[Source, str]]:
    if not path.is_dir():
        yield from ((file, prefix + file.at) for file in members(path))
        return
    results = _RESULTS if _is_run(path) else ()
    for file in path.iterdir():
        name = prefix + file.name
        if file.name.startswith((".", "~$", "__MACOSX")) or file.name in results:
            continue
        if file.is_dir():
            if not _is_run(file) or _kind_of_folder(f"{file.name}/") in humicroedit.LAYOUTS:
                yield from _files(file, f"{name}/")
        elif file.name.lower().endswith(".zip") and _is_archive(file):
            yield from _files(file, f"{name}/")
        else:
            yield file, name


def _kind(file: Source) -> tuple[str, FunnierError | None]:
    if file.name.lower().endswith(unfun_files.DUMP_SUFFIXES):
        return "unfun", None
    try:
        with reading(file):
            kind, fault = unfun_files.first_rows(file, _LAYOUTS, 1).kind, None
    except FunnierError as error:
        kind, fault = error.kind if isinstance(error, MissingColumn) else "", error
    return "unfun" if kind in _UNFUN else kind, fault
