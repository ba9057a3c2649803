"""Jobs on several GPUs or machines, through Dask. The store is all that the workers share."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from competition.errors import FunnierError
from pipelines.engine.executors import Executor
from pipelines.engine.jobs import Job
from pipelines.engine.memory import recycled_memory
from pipelines.engine.store import JobStore

try:
    import distributed
except ImportError as error:
    raise FunnierError("--gpus and --scheduler need Dask: pip install '.[cluster]'") from error

_LOOPBACK = "127.0.0.1"
_CONNECT_SECONDS = 10
# Seeds are global to a process, so even a worker with several threads runs one job at a time.
_one_at_a_time = threading.Lock()


class ClusterExecutor(Executor):
    def __init__(self, store: JobStore, client: Any) -> None:
        super().__init__(store)
        self.client = client
        self.slots = max(1, len(client.nthreads()))

    def _execute(self, pending: list[Job], with_weights: set[str]) -> Iterator[Job]:
        self.store.root.mkdir(parents=True, exist_ok=True)
        futures: dict[str, Any] = {}
        for job in pending:
            needs = [futures[need.key] for need in job.needs if need.key in futures]
            # Inside a partial, Dask does not look into the job for tasks of its own.
            task = partial(
                _run_on_worker, type(self.store), self.store.root, job, job.key in with_weights
            )
            futures[job.key] = self.client.submit(task, *needs, pure=False)
        jobs = {futures[job.key]: job for job in pending}
        try:
            for future in distributed.as_completed(jobs):
                try:
                    future.result()
                except distributed.KilledWorker as error:
                    raise FunnierError(
                        f"Workers died again and again on '{jobs[future].name}', perhaps for lack "
                        "of memory. Finished jobs are kept."
                    ) from error
                yield jobs[future]
        finally:
            self.client.cancel(list(jobs))


@contextmanager
def connect(gpus: str | None, scheduler: str | None) -> Iterator[Any]:
    if gpus is not None and scheduler is not None:
        raise FunnierError("Give --gpus or --scheduler, not both.")
    if gpus is not None:
        with local_cluster(cards_named(gpus)) as cluster, distributed.Client(cluster) as client:
            client.wait_for_workers(len(cluster.worker_spec))
            yield client
        return
    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise FunnierError(f"No Dask scheduler answers at {scheduler}: {error}") from error
    with client:
        yield client


def local_cluster(cards: list[str]) -> Any:
    """One worker process for each card. Nothing listens beyond this machine."""
    private = {"host": _LOOPBACK, "dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"}
    worker = private | {"nthreads": 1, "memory_limit": 0, "silence_logs": logging.CRITICAL}
    workers = {
        number: {
            "cls": distributed.Nanny,
            "options": worker | {"env": {"CUDA_VISIBLE_DEVICES": card}},
        }
        for number, card in enumerate(cards)
    }
    scheduler = {"cls": distributed.Scheduler, "options": private | {"port": 0}}
    return distributed.SpecCluster(workers, scheduler, silence_logs=logging.ERROR)


def cards_named(gpus: str) -> list[str]:
    """Numbers count among the cards that this process may use, as torch's do."""
    import torch

    present = [str(number) for number in range(torch.cuda.device_count())]
    asked = [number.strip() for number in gpus.split(",")]
    if not set(asked) <= set(present):
        raise FunnierError(f"--gpus {gpus}: the cards here are: {', '.join(present) or 'none'}.")
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(present)).split(",")
    return [visible[int(number)] for number in asked]


def _run_on_worker(
    kind: type[JobStore], root: Path, job: Job, weights: bool, *_finished: None
) -> None:
    if not root.is_dir():
        raise FunnierError(f"A worker cannot see {root}. Put --out on a shared file system.")
    with _one_at_a_time, recycled_memory():
        kind(root).run(job, weights=weights)
