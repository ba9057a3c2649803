"""Running the jobs that are not done yet."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache

from competition.models.sources import revision
from pipelines.console import duration, progress_bar, say, warn
from pipelines.jobs import Job, in_order
from pipelines.memory import recycled_memory
from pipelines.store import JobStore


class Executor:
    """Runs jobs in this process, one after another."""

    slots = 1
    """How many jobs can run at once."""

    def __init__(self, store: JobStore) -> None:
        self.store = store

    def run(self, jobs: Iterable[Job]) -> None:
        """Afterwards `store[job]` has each job's result."""
        jobs = in_order(jobs)
        pending = [job for job in jobs if not self.store.find(job)]
        if len(pending) < len(jobs):
            say(f"Reusing {len(jobs) - len(pending)} of {len(jobs)} jobs, which are already done.")
        for job in filter(self.store.is_damaged, pending):
            warn(f"The files of '{job.name}' have changed since it ran. Redoing it.")
        check_models(pending)
        for number, job in enumerate(self._execute(pending), 1):
            record = self.store[job].record
            resumed = record.get("resumed_after_epoch")
            how = f", going on after epoch {resumed}" if resumed else ""
            outcome = "FAILED after" if "failure" in record else "done in"
            took = duration(record["seconds"])
            say(f"[{number}/{len(pending)}] {job.name}: {outcome} {took}{how}")

    def _execute(self, pending: list[Job]) -> Iterator[Job]:
        """Yield each job once it is done."""
        for number, job in enumerate(pending, 1):
            with progress_bar(f"[{number}/{len(pending)}] {job.name}") as report, recycled_memory():
                self.store.run(job, report)
            yield job


def check_models(jobs: Iterable[Job]) -> None:
    """Load each model once, so that a missing one stops the run before any training."""
    for name in sorted({name for job in jobs for name in job.models}):
        _check_model(name, revision(name))


@cache
def _check_model(name: str, _revision: str) -> None:
    from competition.models.encoders import TransformerEncoder

    TransformerEncoder.load(name)


@contextmanager
def open_executor(
    store: JobStore, gpus: str | None = None, scheduler: str | None = None
) -> Iterator[Executor]:
    if gpus is None and scheduler is None:
        yield Executor(store)
        return
    from pipelines.cluster import ClusterExecutor, connect

    with connect(gpus, scheduler) as client:
        yield ClusterExecutor(store, client)
