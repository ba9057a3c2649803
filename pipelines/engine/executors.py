"""Running the jobs that are not done yet."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from pipelines.engine.console import duration, say, warn
from pipelines.engine.jobs import Job, in_order
from pipelines.engine.memory import recycled_memory
from pipelines.engine.progress import showing
from pipelines.engine.store import JobStore


def pending(store: JobStore, jobs: Iterable[Job], keep: Iterable[Job] = ()) -> dict[Job, str]:
    """The jobs that have to run, in order, each with the reason. `keep` must leave weights."""
    jobs = in_order(jobs)
    missing = [job for job in jobs if not store.find(job)]
    lacking = filter(store.lacks_weights, _weights_wanted(store, jobs, keep))
    reasons = {job.key: store.why(job) for job in [*missing, *lacking]}
    for job in jobs:
        if any(fit.key in reasons for fit in job.reads_weights_of):
            reasons[job.key] = "its model is to be fitted"
        elif any(need.key in reasons for need in job.needs):
            reasons.setdefault(job.key, "only if an input comes out otherwise")
    return {job: reasons[job.key] for job in jobs if job.key in reasons}


def _weights_wanted(store: JobStore, jobs: list[Job], keep: Iterable[Job]) -> list[Job]:
    return [*keep, *(fit for job in jobs if not store.find(job) for fit in job.reads_weights_of)]


class Executor:
    """Runs jobs in this process, one after another."""

    slots = 1
    """How many jobs can run at once."""

    def __init__(self, store: JobStore, logs: Path | None = None) -> None:
        """`logs` is a folder for TensorBoard."""
        self.store, self.logs = store, logs

    def run(self, jobs: Iterable[Job], keep: Collection[Job] = (), owner: str = "run") -> None:
        """Afterwards `store[job]` has each job's result. Of weights, those of `keep` are left."""
        store, jobs = self.store, in_order(jobs)
        waiting = list(pending(store, jobs, keep))
        if len(waiting) < len(jobs):
            say(f"Reusing {len(jobs) - len(waiting)} of {len(jobs)} jobs, which are already done.")
        for job in waiting:
            is_there = (store.root / job.key).exists() and all(map(store.find, job.needs))
            if is_there and not store.find(job):
                warn(f"The files or inputs of '{job.name}' have changed since it ran. Redoing it.")
        for job in keep:
            store.keep(job, owner)
        readers = Counter(fit.key for job in waiting for fit in job.reads_weights_of)
        wanted = {job.key for job in _weights_wanted(store, waiting, keep)}
        before = {job: store.find(job) for job in waiting}
        for number, job in enumerate(self._execute(waiting, wanted), 1):
            store.forget()
            readers.subtract(fit.key for fit in job.reads_weights_of)
            for fit in (job, *job.reads_weights_of):
                if not readers[fit.key]:
                    store.release(fit)
            if store[job] == before[job]:
                continue
            record = store[job].record
            resumed = record.get("resumed_after_step")
            how = f", going on after step {resumed:,}" if resumed else ""
            outcome = "FAILED after" if store[job].failure else "done in"
            took = duration(record["seconds"])
            say(f"[{number}/{len(waiting)}] {job.name}: {outcome} {took}{how}")

    def _execute(self, jobs: list[Job], with_weights: set[str]) -> Iterator[Job]:
        """Yield each job once it is done."""
        for number, job in enumerate(jobs, 1):
            logs = self.logs and self.logs / f"{job.name} {job.key[:6]}"
            with showing(f"[{number}/{len(jobs)}] {job.name}", logs) as report, recycled_memory():
                self.store.run(job, report, job.key in with_weights)
            yield job
