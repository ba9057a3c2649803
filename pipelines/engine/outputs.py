"""A folder that is shared with the user: we replace only what we wrote, and only on success."""

import itertools
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import date
from pathlib import Path

from filelock import FileLock

from competition.errors import FunnierError
from competition.files import (
    checksums,
    link_weights,
    read_json,
    remove,
    replacing,
    sha256,
    write_json,
)
from pipelines.engine.console import say

FORMAT = 1


class Outputs:
    """A ledger in `.funnier/` holds the checksum of each file that we wrote.

    `owner` keeps the files of different commands apart in one folder, and `names` are the files
    and folders that it writes. A copy of the folder can lack the ledger: `is_recognised` then says
    that the files under those names are ours all the same. They are never deleted unseen.
    """

    def __init__(
        self, folder: Path, owner: str, names: Iterable[str], is_recognised: bool = False
    ) -> None:
        self.folder, self._names = folder, list(names)
        self._ledger = folder / ".funnier" / f"{owner}.json"
        self._is_recognised = is_recognised

    def check(self) -> None:
        """Fail now, not after hours of training, if the files cannot be written."""
        with self._lock():
            ours = self._read()["files"]
            unused = [n for n in self._names if not any(f.startswith(f"{n}/") for f in ours)]
            self._refuse_foreign(self._present(unused))

    def is_current(self, key: str) -> bool:
        """Whether the files that were published under `key` are all here, unchanged."""
        ledger = self._read()
        return ledger["key"] == key and self._verified() == ledger["files"].keys()

    @contextmanager
    def publishing(
        self, key: str = "", supersedes: Callable[[Path], bool] = lambda staged: True
    ) -> Iterator[Path]:
        """Yield an empty folder. If the block succeeds, its files take the place of our others.

        Unless the new ones `supersede` them, the others are set aside whole.
        """
        with self._lock():
            staged = self._ledger.with_suffix(".staged")
            remove(staged)
            staged.mkdir()
            try:
                yield staged
                self._publish(staged, key, supersedes)
            finally:
                remove(staged)

    def _publish(self, staged: Path, key: str, supersedes: Callable[[Path], bool]) -> None:
        new, ledger, unlisted = checksums(staged), self._read(), self._unlisted()
        differing = {
            n for n in self._present([*new, *unlisted]) if not self._holds(n, [new.get(n)])
        }
        self._refuse_foreign(differing)
        earlier = self._verified() | unlisted
        # A ledger without a key was killed between its moves, after anything was set aside.
        if differing & unlisted or (
            earlier and ledger["key"] is not None and not supersedes(staged)
        ):
            set_aside(self.folder, earlier)
        # Both versions count as ours until the moves are over, in case a kill comes between them.
        both = {name: [sha256(self.folder / name)] for name in earlier}
        both |= {name: [*both.get(name, []), checksum] for name, checksum in new.items()}
        write_json(self._ledger, {"format": FORMAT, "key": None, "files": both})
        for name in new:
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        for name in new:
            (staged / name).replace(self.folder / name)
        for name in earlier - new.keys():
            (self.folder / name).unlink()
            for parent in Path(name).parents[:-1]:
                with suppress(OSError):  # it still holds files
                    (self.folder / parent).rmdir()
        files = {name: [checksum] for name, checksum in new.items()}
        write_json(self._ledger, {"format": FORMAT, "key": key, "files": files})

    def _refuse_foreign(self, names: set[str]) -> None:
        for name in sorted(names - self._verified() - self._unlisted()):
            raise FunnierError(
                f"{self.folder / name} is in the way: funnier did not write it, or it has "
                "changed since. Move it, or choose another --out. Finished jobs are kept."
            )

    def _present(self, names: Iterable[str]) -> set[str]:
        paths = (self.folder / name for name in names)
        inside = (file for path in paths for file in (path.rglob("*") if path.is_dir() else [path]))
        return {file.relative_to(self.folder).as_posix() for file in inside if file.is_file()}

    def _verified(self) -> set[str]:
        return {name for name, known in self._read()["files"].items() if self._holds(name, known)}

    def _unlisted(self) -> set[str]:
        is_lost = self._is_recognised and not self._read()["files"]
        return self._present(self._names) if is_lost else set()

    def _holds(self, name: str, known: list) -> bool:
        path = self.folder / name
        inside = not Path(name).is_absolute() and ".." not in Path(name).parts
        return inside and path.is_file() and sha256(path) in known

    def _read(self) -> dict:
        try:
            return read_json(self._ledger)
        except (FileNotFoundError, ValueError):
            return {"key": None, "files": {}}

    def _lock(self) -> FileLock:
        self._ledger.parent.mkdir(parents=True, exist_ok=True)
        return FileLock(self._ledger.with_suffix(".lock"))


def set_aside(folder: Path, names: Collection[str]) -> None:
    """Keep these files of `folder` under `earlier/`, in the same layout."""
    places = (folder / "earlier" / f"{date.today()}-{number}" for number in itertools.count(1))
    place = next(place for place in places if not place.exists())
    with replacing(place) as spare:
        for name in names:
            (spare / name).parent.mkdir(parents=True, exist_ok=True)
            link_weights(folder / name, spare / name)
    say(f"{folder} held other results. They are now in {place}")
