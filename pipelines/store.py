"""The job store: a folder for each finished job, named by its key."""

import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock
from safetensors import SafetensorError

from competition.errors import DivergedError, FunnierError
from competition.files import checksums, move_into_place, read_json, remove, write_json
from pipelines.jobs import Done, Job, Work, digest, map_jobs

FORMAT = 1
_RECORD = "job.json"


class JobStore:
    def __init__(self, root: Path, shared: bool = True) -> None:
        self.root, self._shared = root.absolute(), shared
        self._verified: dict[str, Done] = {}

    def __getitem__(self, job: Job) -> Done:
        if done := self.find(job):
            return done
        raise FunnierError(f"The job '{job.name}' is gone from {self.root}. Run again to redo it.")

    def find(self, job: Job) -> Done | None:
        """The finished job, unless it is missing or a file of it has changed."""
        folder = self.root / job.key
        if job.key not in self._verified:
            try:
                record = read_json(folder / _RECORD)
                sealed = record.pop("seal") == _seal(job, record, folder)
            except (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError):
                return None
            if sealed:
                self._verified[job.key] = Done(folder, record)
        return self._verified.get(job.key)

    def export(self, folder: Path, target: Path) -> None:
        """Copy a job's folder. A run with its own store keeps its weights on the disk only once.

        From a shared store, a link would carry an edit of one run's model into another's.
        """
        shutil.copytree(
            folder, target, copy_function=shutil.copy2 if self._shared else _link_weights
        )

    def is_damaged(self, job: Job) -> bool:
        return (self.root / job.key).exists() and not self.find(job)

    def run(self, job: Job, progress: Callable[[int, int], None] = lambda *_: None) -> Done:
        """Run a job whose needs are done. If another process is on it, wait and use its result."""
        self.root.mkdir(parents=True, exist_ok=True)
        with FileLock(self.root / f"{job.key}.lock"):
            if not self.find(job):
                scratch = self.root / f"{job.key}.work"
                work = Work(scratch / "result", scratch, progress)
                remove(work.folder)
                work.folder.mkdir(parents=True)
                record = self._perform(job, work)
                write_json(
                    work.folder / _RECORD, record | {"seal": _seal(job, record, work.folder)}
                )
                move_into_place(work.folder, self.root / job.key)
                remove(scratch)
        return self[job]

    def _perform(self, job: Job, work: Work) -> dict[str, Any]:
        started = time.monotonic()
        try:
            outcome = job.task(work, **map_jobs(job.inputs, self.__getitem__)) or {}
        except DivergedError as error:
            # The same inputs would diverge again, so this is a result like any other.
            outcome = {"failure": str(error)}
        except SafetensorError as error:  # how safetensors reports a full disk
            raise FunnierError(f"'{job.name}' cannot save in {self.root}: {error}") from error
        seconds = round(time.monotonic() - started, 2)
        return {"format": FORMAT, "name": job.name, "seconds": seconds, **outcome}


def _link_weights(source: str, target: str) -> None:
    if source.endswith(".safetensors"):
        with suppress(OSError):  # not every file system has hard links
            os.link(source, target)
            return
    shutil.copy2(source, target)


def _seal(job: Job, record: dict[str, Any], folder: Path) -> str:
    files = checksums(folder)
    files.pop(_RECORD, None)
    return digest([job.key, record, files])
