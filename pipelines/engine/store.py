"""The job store: a folder for each finished job, named by its key."""

import shutil
import subprocess
import time
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from functools import cache, cached_property, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock
from safetensors import SafetensorError

from competition.data.tables import listing
from competition.errors import FunnierError, UnusableModel
from competition.files import (
    checksums,
    link_weights,
    move_into_place,
    read_json,
    remove,
    sha256,
    write_json,
)
from competition.models.machine import probe
from competition.models.sources import revision
from pipelines.engine.jobs import WEIGHTS, Done, Job, Work, digest, resolved
from pipelines.engine.progress import Report

FORMAT = 2
ROOT = Path(__file__).parents[2]
_RECORD = "job.json"
_UNREADABLE = (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError)


class JobStore:
    def __init__(self, root: Path, shared: bool = True) -> None:
        self.root, self._shared = root.absolute(), shared
        self._verified: dict[str, Done] = {}

    def __getitem__(self, job: Job) -> Done:
        if done := self.find(job):
            return done
        raise FunnierError(f"The job '{job.name}' is gone from {self.root}. Run again to redo it.")

    def find(self, job: Job) -> Done | None:
        """The finished job, unless a file of it, or a result that it read, has changed."""
        folder = self.root / job.key
        if job.key not in self._verified:
            with suppress(*_UNREADABLE):
                record = read_json(folder / _RECORD)
                sealed = record.pop("seal") == _seal(job, record, folder)
                if sealed and record["read"] == self._results_read(job):
                    self._verified[job.key] = Done(folder, record)
        return self._verified.get(job.key)

    def to_run(self, jobs: list[Job], keep: list[Job]) -> tuple[list[Job], list[Job]]:
        """What an executor is given for these jobs, and for the fits whose weights should stay."""
        return jobs, keep

    def forget(self) -> None:
        """Look at the disk again, which another process may have changed."""
        self._verified.clear()

    def lacks_weights(self, job: Job) -> bool:
        """Whether the job must run for its weights to be here."""
        done = self.find(job)
        return not done or digest(checksums(done.folder / WEIGHTS)) != done.record.get("weights")

    def why(self, job: Job) -> str:
        """Why a job has to run, judged by the latest one of its name."""
        if self.find(job):
            return "its weights are needed, and are not stored"
        if (self.root / job.key).exists():
            return "its files, or a result that it read, have changed"
        if not (earlier := self._latest.get(job.name)):
            return "new"
        if "fingerprint" not in earlier:
            return "an earlier funnier ran it"
        before, now = earlier["fingerprint"], job.fingerprint
        changed = [name for name, value in now.items() if before.get(name) != value]
        return f"changed: {listing(changed or list(before.keys() - now.keys()), 3)}"

    def keep(self, job: Job, owner: str = "run") -> None:
        """The job's weights stay once they are there."""
        self.root.mkdir(parents=True, exist_ok=True)
        (self.root / f"{job.key}.keep-{owner}").touch()

    def release(self, job: Job, owner: str = "") -> None:
        """Drop the job's weights, unless someone other than `owner` keeps them."""
        with self._lock(job):
            remove(self.root / f"{job.key}.keep-{owner}")
            if not (job.keeps_weights or any(self.root.glob(f"{job.key}.keep-*"))):
                remove(self.root / job.key / WEIGHTS)

    def export(self, folder: Path, target: Path) -> None:
        """Copy a job's folder. A run with its own store keeps its weights on the disk only once.

        From a shared store, a link would carry an edit of one run's model into another's.
        """
        shutil.copytree(
            folder, target, copy_function=shutil.copy2 if self._shared else link_weights
        )

    def run(
        self,
        job: Job,
        progress: Report | None = None,
        weights: bool = False,
    ) -> None:
        """Run a job whose needs are done. If another process is on it, wait and use its result."""
        self.root.mkdir(parents=True, exist_ok=True)
        with self._lock(job):
            self._complete(job, progress or Report(), weights)

    def _complete(self, job: Job, progress: Report, weights: bool) -> None:
        self.forget()
        if self.find(job) and not (weights and self.lacks_weights(job)):
            return
        scratch = self.root / f"{job.key}.work"
        watched = partial(resolved, job.watched, self.__getitem__)
        work = Work(scratch / "result", scratch, progress, watched)
        remove(work.folder)
        work.folder.mkdir(parents=True)
        with ExitStack() as held:
            for _, fit in sorted({fit.key: fit for fit in job.reads_weights_of}.items()):
                # Another process that shares the store may drop these weights, or has already.
                held.enter_context(self._lock(fit))
                self._complete(fit, progress, weights=True)
            record = self._perform(job, work)
        write_json(work.folder / _RECORD, record | {"seal": _seal(job, record, work.folder)})
        move_into_place(work.folder, self.root / job.key)
        remove(scratch)
        self.forget()

    def _perform(self, job: Job, work: Work) -> dict[str, Any]:
        started, finished = time.monotonic(), lambda: datetime.now(UTC).isoformat()
        try:
            outcome = job.function(work, **resolved(job.inputs, self.__getitem__)) or {}
        except UnusableModel as error:
            # The same inputs would fail again, so this is a result like any other.
            outcome = {"failure": str(error), "fault": type(error).__name__}
        except SafetensorError as error:  # how safetensors reports a full disk
            raise FunnierError(f"'{job.name}' cannot save in {self.root}: {error}") from error
        return outcome | {
            "format": FORMAT,
            "name": job.name,
            "seconds": round(outcome.get("earlier_seconds", 0) + time.monotonic() - started, 2),
            "finished": finished(),
            "hardware": probe().description,
            **_software(),
            "models": {name: revision(name) for name in job.models},
            "fingerprint": job.fingerprint,
            "weights": digest(checksums(work.folder / WEIGHTS)),
            "result": digest([checksums(work.folder), outcome.get("failure")]),
            "read": self._results_read(job),
        }

    def _results_read(self, job: Job) -> str:
        """On other hardware, the same job gives a slightly different result."""
        found = {need.key: self.find(need) for need in job.needs}
        return digest({key: done and done.record["result"] for key, done in found.items()})

    def results(self, jobs: list[Job]) -> str:
        """A hash of these finished jobs and of all that they left."""
        return digest([(job, self[job].record["result"]) for job in jobs])

    def _lock(self, job: Job) -> FileLock:
        return FileLock(self.root / f"{job.key}.lock")

    @cached_property
    def _latest(self) -> dict[str, dict[str, Any]]:
        records = {}
        for path in sorted(self.root.glob(f"*/{_RECORD}"), key=lambda path: path.stat().st_mtime):
            with suppress(*_UNREADABLE):
                record = read_json(path)
                records[record["name"]] = record
        return records


def _seal(job: Job, record: dict[str, Any], folder: Path) -> str:
    own = (path for path in folder.iterdir() if path.name not in (_RECORD, WEIGHTS))
    files = {path.name: checksums(path) if path.is_dir() else sha256(path) for path in own}
    return digest([job.key, record, files])


@cache
def _software() -> dict[str, Any]:
    """The commit is None in a wheel, which may well sit inside someone else's repository."""
    commit = None
    if (ROOT / ".git").exists() and shutil.which("git"):
        command = ["git", "-C", str(ROOT), "describe", "--always", "--abbrev=40", "--exclude=*"]
        found = subprocess.run([*command, "--dirty"], capture_output=True, text=True, check=False)
        commit = found.stdout.strip() or None
    versions = {name: version(name) for name in ("funnier", "torch", "transformers")}
    return {"commit": commit, "versions": versions}
