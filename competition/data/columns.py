"""Columns under the user's own names, as `--column NAME=HEADER` gives them."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import lru_cache

from competition.errors import FunnierError

NAMES = (
    *("id", "text", "label", "original", "edit", "edited", "grade", "group", "split"),
    *("funny", "serious", "original1", "edit1", "grade1", "original2", "edit2", "grade2"),
)
_ALSO_KNOWN_AS = {"edited": "edit"} | {f"grade{n}": f"meangrade{n}" for n in ("", "1", "2")}


@dataclass
class _Renaming:
    headers: dict[str, str]
    found: set[str] = field(default_factory=set)
    seen: dict[str, None] = field(default_factory=dict)


_current: ContextVar[_Renaming | None] = ContextVar("renaming", default=None)


@lru_cache(maxsize=1024)  # each possible header is held against each layout
def fold(column: str) -> str:
    # A byte-order mark, even a garbled one, must not hide the first column.
    return re.sub(r"[\s_\-\ufeff]|ï»¿", "", column).lower()


@contextmanager
def renaming(headers: Mapping[str, str] | None) -> Iterator[None]:
    """In the tables that are read inside the block, each NAME is the column `headers[NAME]`.

    If they are all numbers, they count the columns of files that have no header, from 1.
    """
    given = {name.strip().lower(): str(header).strip() for name, header in (headers or {}).items()}
    if unknown := [name for name in given if name not in NAMES]:
        raise FunnierError(
            f"--column {unknown[0]}=...: the name comes first, and is one of {', '.join(NAMES)}"
        )
    if len(set(map(fold, given.values()))) < len(given):
        raise FunnierError("--column gives one header two names.")
    token, fault = _current.set(own := _Renaming(given)), None
    try:
        yield
    except FunnierError as error:
        fault = error
    finally:
        _current.reset(token)
    if own.seen and (lacking := [name for name in given if name not in own.found]):
        raise FunnierError(
            f"--column {lacking[0]}={given[lacking[0]]}: no table has that column; there are "
            + ", ".join(name[:40] for name in list(own.seen)[:20])
        ) from fault
    if fault:
        raise fault


def is_given(name: str) -> bool:
    return bool((own := _current.get()) and name in own.headers)


def by_position(width: int) -> list[str] | None:
    """The header of a file that has none, if the columns were given by number."""
    own = _current.get()
    if not own or not own.headers or not all(map(str.isdecimal, own.headers.values())):
        return None
    numbered = [str(number + 1) for number in range(width)]
    return [f"column {name}" if name.isdecimal() else name for name in renamed(numbered)]


def renamed(header: list[str], is_first: bool = True) -> list[str]:
    """A column that already has one of the given names makes way."""
    if not (own := _current.get()):
        return header
    if is_first and len(header) > len(own.seen):
        own.seen = dict.fromkeys(header)
    present = set(map(fold, header))
    names = {fold(given): name for name, given in own.headers.items() if fold(given) in present}
    own.found.update(names.values())
    taken = {*names.values(), *(_ALSO_KNOWN_AS.get(name) for name in names.values())}
    return [
        names.get(fold(column)) or column + " (replaced)" * (fold(column) in taken)
        for column in header
    ]
