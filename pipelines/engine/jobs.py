"""A job: one function with its inputs, known by a hash of what can change its result."""

import hashlib
import json
import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

from competition.errors import CollapsedError, DivergedError, UnusableModel
from competition.models.sources import revision
from pipelines.engine.progress import Report
from pipelines.engine.source import source_digests

WEIGHTS = "weights"
"""The subfolder of a job's result that can be dropped, while the job still counts as done."""
FAULTS = {kind.__name__: kind for kind in (UnusableModel, DivergedError, CollapsedError)}
PREDICTIONS = "predictions.npz"
# Many jobs share one frame, which must not change once a job has it.
_hashed: dict[int, str] = {}


@dataclass(frozen=True)
class Work:
    """What a running job is given."""

    folder: Path
    """What the job writes here is its result."""
    scratch: Path
    """Outlives a kill, and is removed once the job is done."""
    progress: Report
    watched: Callable[[], Any] = lambda: None
    """Gives the job's `watched` rows."""

    def save_predictions(self, ids: Iterable[str], values: np.ndarray) -> None:
        np.savez(self.folder / PREDICTIONS, ids=np.array(list(ids), dtype=str), values=values)


@dataclass(frozen=True)
class Done:
    """A finished job. Its record has what the function returned, and where and when it ran."""

    folder: Path
    record: dict[str, Any]
    is_published = False
    """Whether it is a published record, which has no weights."""

    @property
    def failure(self) -> UnusableModel | None:
        fault = FAULTS.get(self.record.get("fault", ""))
        return fault(self.record["failure"]) if fault else None

    def path(self, name: str = "") -> Path:
        """A failure passes on to whoever reads the result."""
        if self.failure:
            raise self.failure
        return self.folder / name

    def predictions(self) -> pd.DataFrame:
        """[id, output]"""
        with np.load(self.path(PREDICTIONS), allow_pickle=False) as arrays:
            return pd.DataFrame(arrays["values"], pd.Index(arrays["ids"], dtype=str), dtype=float)


@dataclass(frozen=True)
class Weights:
    """An input that arrives as the folder of this job's WEIGHTS."""

    job: "Job"


class Derived:
    """An input that arrives as `function(**inputs)`. It is computed inside the job."""

    def __init__(self, function: Callable, **inputs: Any) -> None:
        self.function, self.inputs = function, inputs


@dataclass(frozen=True, eq=False)
class Job:
    """Runs as `function(work, **inputs)`. A job among the inputs arrives as `Done`."""

    name: str
    function: Callable[..., dict[str, Any] | None]
    inputs: dict[str, Any]
    models: tuple[str, ...] = ()
    """The pretrained models that it loads."""
    code: tuple[Any, ...] = ()
    """Source that it reaches by a name in its inputs: functions, classes or modules' names."""
    keeps_weights: bool = False
    """Whether its WEIGHTS stay for later runs, even when nothing waits for them."""
    watched: Any = None
    """Rows that it may predict on the way, for a curve. They cannot change its result."""

    @cached_property
    def fingerprint(self) -> dict[str, str]:
        """A hash for each thing that can change the result, under a name that users can read."""
        derived = [own.function for own in self._inside if isinstance(own, Derived)]
        code = source_digests(self.function, *derived, *self.code)
        settings = {f"`{name}`": value for name, value in self.inputs.get("settings", {}).items()}
        inputs = self.inputs | settings | {"settings": None}
        return (
            {name: digest(value) for name, value in inputs.items()}
            | {f"the revision of {name}": revision(name) for name in self.models}
            | {f"the code of {module}": found for module, found in code.items()}
        )

    @cached_property
    def key(self) -> str:
        return digest([self.function.__name__, self.fingerprint])

    @cached_property
    def needs(self) -> list["Job"]:
        return [own for own in self._inside if isinstance(own, Job)] + self.reads_weights_of

    @cached_property
    def reads_weights_of(self) -> list["Job"]:
        return [own.job for own in self._inside if isinstance(own, Weights)]

    @property
    def frames(self) -> list[pd.DataFrame]:
        return [own for own in self._inside if isinstance(own, pd.DataFrame)]

    @property
    def _inside(self) -> Iterator[Any]:
        waiting = [self.inputs]
        while waiting:
            yield (value := waiting.pop())
            value = value.inputs if isinstance(value, Derived) else value
            if isinstance(value, dict | list):
                waiting += reversed(value.values() if isinstance(value, dict) else value)


def resolved(value: Any, done: Callable[[Job], Done]) -> Any:
    """An input as the job's function gets it."""
    if isinstance(value, Job):
        return done(value)
    if isinstance(value, Weights):
        return done(value.job).path(WEIGHTS)
    if isinstance(value, Derived):
        return value.function(**resolved(value.inputs, done))
    if isinstance(value, dict):
        return {name: resolved(item, done) for name, item in value.items()}
    return [resolved(item, done) for item in value] if isinstance(value, list) else value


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
    if isinstance(value, Weights):
        return [value.job]
    if isinstance(value, Derived):
        return [value.function.__name__, value.inputs]
    if isinstance(value, BaseModel):
        return value.model_dump()
    if isinstance(value, pd.DataFrame):
        return [list(value.columns), _rows_hash(value)]
    raise TypeError(f"a job cannot take a {type(value).__name__}")


def _rows_hash(frame: pd.DataFrame) -> str:
    """Sorted: results are keyed by id and training sorts its rows, so row order is no input."""
    if id(frame) not in _hashed:
        rows = pd.util.hash_pandas_object(frame, index=False, categorize=False)
        _hashed[id(frame)] = hashlib.sha256(np.sort(rows.to_numpy()).tobytes()).hexdigest()
        weakref.finalize(frame, _hashed.pop, id(frame))
    return _hashed[id(frame)]
