"""Writes that a kill or a full disk cannot leave half done."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

PARTIAL_SUFFIX = ".partial"
_LARGE_BYTES = 2**24


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a spare path for a file or folder, which takes `path`'s place if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    spare = _spare(path)
    try:
        yield spare
        move_into_place(spare, path)
    finally:
        remove(spare)


def move_into_place(source: Path, path: Path) -> None:
    if source.is_dir() and path.is_dir():
        # A rename cannot replace a folder that holds files.
        old = path.rename(_spare(path))
        source.rename(path)
        remove(old)
    else:
        source.replace(path)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def write_json(path: Path, value: Any) -> None:
    with replacing(path) as spare:
        spare.write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def sha256(path: Path) -> str:
    """A large file is read once for as long as it stays unchanged."""
    found = path.stat()
    if found.st_size < _LARGE_BYTES:
        return _hashed.__wrapped__(path)
    return _hashed(path.absolute(), found.st_ino, found.st_size, found.st_mtime_ns)


@cache
def _hashed(path: Path, *_stamp: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def link_weights(source: str | Path, target: str | Path) -> None:
    """Copy a file. Weights, which nothing rewrites in place, are on the disk only once."""
    if str(source).endswith(".safetensors"):
        with suppress(OSError):  # not every file system has hard links
            os.link(source, target)
            return
    shutil.copy2(source, target)


def _spare(path: Path) -> Path:
    return path.with_name(f".{path.name}.{os.getpid()}-{uuid.uuid4().hex[:8]}{PARTIAL_SUFFIX}")


def checksums(folder: Path) -> dict[str, str]:
    """The hash of every file below `folder`, by its relative path."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): sha256(path) for path in files}
