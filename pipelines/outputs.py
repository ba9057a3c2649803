"""A folder that is shared with the user: we replace only what we wrote, and only on success."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from filelock import FileLock

from competition.errors import FunnierError
from competition.files import checksums, read_json, remove, sha256, write_json

FORMAT = 1


class Outputs:
    """A ledger in `.funnier/` holds the checksum of each file that we wrote.

    `owner` keeps the files of different commands apart in one folder.
    """

    def __init__(self, folder: Path, owner: str = "run") -> None:
        self.folder = folder
        self._private = folder / ".funnier"
        self._ledger = self._private / f"{owner}.json"

    def check(self, names: Iterable[str]) -> None:
        """Fail now, not after hours of training, if these files or folders cannot be written."""
        self._private.mkdir(parents=True, exist_ok=True)
        with self._lock():
            ours = self._read()["files"]
            for name in names:
                path = self.folder / name
                if not any(file.startswith(f"{name}/") for file in ours):
                    inside = path.rglob("*") if path.is_dir() else [path]
                    files = (file for file in inside if not file.is_dir())
                    self._refuse_foreign(str(f.relative_to(self.folder).as_posix()) for f in files)

    def is_current(self, key: str) -> bool:
        """Whether the files that were published under `key` are all here, unchanged."""
        ledger = self._read()
        return ledger["key"] == key and all(map(self._is_ours, ledger["files"]))

    @contextmanager
    def publishing(self, key: str = "") -> Iterator[Path]:
        """Yield an empty folder. If the block succeeds, its files replace our earlier ones."""
        self._private.mkdir(parents=True, exist_ok=True)
        with self._lock():
            staged = self._ledger.with_suffix(".staged")
            remove(staged)
            staged.mkdir()
            try:
                yield staged
                self._publish(staged, key)
            finally:
                remove(staged)

    def _publish(self, staged: Path, key: str) -> None:
        new, old = checksums(staged), self._read()["files"]
        self._refuse_foreign(name for name in new if not self._holds(name, [new[name]]))
        stale = [name for name in old if name not in new and self._is_ours(name)]
        # Both versions count as ours until the moves are over, in case a kill comes between them.
        both = old | {name: [*old.get(name, []), checksum] for name, checksum in new.items()}
        write_json(self._ledger, {"format": FORMAT, "key": None, "files": both})
        for name in new:
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        for name in new:
            (staged / name).replace(self.folder / name)
        for name in stale:
            (self.folder / name).unlink()
            for parent in Path(name).parents[:-1]:
                with suppress(OSError):  # it still holds files
                    (self.folder / parent).rmdir()
        files = {name: [checksum] for name, checksum in new.items()}
        write_json(self._ledger, {"format": FORMAT, "key": key, "files": files})

    def _refuse_foreign(self, names: Iterable[str]) -> None:
        for name in names:
            if (self.folder / name).exists() and not self._is_ours(name):
                raise FunnierError(
                    f"{self.folder / name} is in the way: funnier did not write it, or it has "
                    "changed since. Move it, or choose another --out. Finished jobs are kept."
                )

    def _is_ours(self, name: str) -> bool:
        return self._holds(name, self._read()["files"].get(name, []))

    def _holds(self, name: str, known: list[str]) -> bool:
        path = self.folder / name
        inside = not Path(name).is_absolute() and ".." not in Path(name).parts
        return inside and bool(known) and path.is_file() and sha256(path) in known

    def _read(self) -> dict:
        try:
            return read_json(self._ledger)
        except (FileNotFoundError, ValueError):
            return {"key": None, "files": {}}

    def _lock(self) -> FileLock:
        return FileLock(self._ledger.with_suffix(".lock"))


@contextmanager
def text_output(path: Path | None) -> Iterator[TextIO]:
    """A file that appears only once it is whole, or else the standard output."""
    if path is None:
        yield sys.stdout
        return
    if path.is_dir():
        raise FunnierError(f"{path} is a folder; give --out the name of a file.")
    outputs = Outputs(path.parent, f"file-{path.name}")
    outputs.check([path.name])
    with (
        outputs.publishing() as folder,
        (folder / path.name).open("w", encoding="utf-8", newline="") as stream,
    ):
        yield stream
