"""A job: one task with its inputs, known by a hash of their content."""

import dataclasses
import hashlib
import json
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

from competition.errors import DivergedError
from competition.models import heads
from competition.models.settings import ModelSettings
from competition.models.sources import revision

# Raise this when a change to shared code (trainer, heads, forms) changes what jobs compute.
SHARED_VERSION = 1
_PREDICTIONS = "predictions.npz"
# Many jobs share one frame, which must not change once a job has it.
_hashed: dict[int, np.ndarray] = {}


@dataclass(frozen=True)
class Work:
    """What a running task is given."""

    folder: Path
    """What the task writes here is its result."""
    scratch: Path
    """Outlives a kill, and is removed once the job is done."""
    progress: Callable[[int, int], None]

    def save_predictions(self, splits: Mapping[str, tuple[list[str], np.ndarray]]) -> None:
        arrays: dict[str, Any] = {}
        for split, (ids, values) in splits.items():
            arrays |= {split: values, f"{split} ids": np.array(ids, dtype=str)}
        np.savez(self.folder / _PREDICTIONS, **arrays)


@dataclass(frozen=True)
class Done:
    """A finished job. Its record has what the task returned, and how long it took."""

    folder: Path
    record: dict[str, Any]

    @property
    def failure(self) -> str | None:
        return self.record.get("failure")

    def path(self, name: str = "") -> Path:
        if self.failure:
            raise DivergedError(f"The job '{self.record['name']}' failed: {self.failure}")
        return self.folder / name

    def predictions(self, split: str) -> pd.DataFrame | None:
        """[id, output], or None if the job did not predict that split."""
        with np.load(self.path(_PREDICTIONS), allow_pickle=False) as arrays:
            if split not in arrays:
                return None
            return pd.DataFrame(arrays[split], pd.Index(arrays[f"{split} ids"], dtype=str))


@dataclass(frozen=True, eq=False)
class Job:
    """Runs as `task(work, **inputs)`. A job among the inputs runs first, and arrives as `Done`."""

    name: str
    task: Callable[..., dict[str, Any] | None]
    inputs: dict[str, Any]
    models: tuple[str, ...] = ()
    """The pretrained models that the task loads."""
    version: int = 1
    """Raise it when the task starts to compute something else."""

    @cached_property
    def key(self) -> str:
        revisions = [revision(name) for name in self.models]
        return digest([self.task.__name__, SHARED_VERSION, self.version, revisions, self.inputs])

    @cached_property
    def needs(self) -> list["Job"]:
        found: list[Job] = []
        map_jobs(self.inputs, found.append)
        return found


def map_jobs(value: Any, function: Callable[[Job], Any]) -> Any:
    """`value` with `function` applied to each job in its lists and dicts."""
    if isinstance(value, Job):
        return function(value)
    if isinstance(value, dict):
        return {name: map_jobs(item, function) for name, item in value.items()}
    return [map_jobs(item, function) for item in value] if isinstance(value, list) else value


def in_order(jobs: Iterable[Job]) -> list[Job]:
    """Each distinct job once, after the jobs that it needs."""
    seen: set[str] = set()

    def visit(job: Job) -> Iterator[Job]:
        if job.key not in seen:
            seen.add(job.key)
            for need in job.needs:
                yield from visit(need)
            yield job

    return [ordered for job in jobs for ordered in visit(job)]


def digest(value: Any) -> str:
    text = json.dumps(value, default=_plain, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def _plain(value: Any) -> Any:
    if isinstance(value, Job):
        return value.key
    if isinstance(value, ModelSettings):
        return [value.model_dump(), heads.source_hash(value.head)]
    if isinstance(value, BaseModel):
        return value.model_dump()
    if isinstance(value, pd.DataFrame):
        return [list(value.columns), _row_hashes(value)]
    if isinstance(value, np.ndarray):
        return [value.shape, str(value.dtype), hashlib.sha256(value.tobytes()).hexdigest()]
    if dataclasses.is_dataclass(value):
        return vars(value)
    raise TypeError(f"a job cannot take a {type(value).__name__}")


def _row_hashes(frame: pd.DataFrame) -> np.ndarray:
    """Sorted: results are keyed by id and training sorts its rows, so row order is no input."""
    if id(frame) not in _hashed:
        rows = pd.util.hash_pandas_object(frame, index=False, categorize=False)
        _hashed[id(frame)] = np.sort(rows.to_numpy())
        weakref.finalize(frame, _hashed.pop, id(frame))
    return _hashed[id(frame)]
