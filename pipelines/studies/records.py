"""Published records: finished jobs as ids and numbers alone, small enough to commit."""

import hashlib
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

from competition.analysis.unfun_predictions import text_id
from competition.errors import FunnierError
from competition.files import read_json, replacing, write_json
from competition.models.settings import ModelSettings
from competition.models.sources import ModelUnavailableError
from pipelines.engine.jobs import PREDICTIONS, Derived, Done, Job, Weights
from pipelines.engine.store import JobStore
from pipelines.recipes.config import SHIPPED
from pipelines.recipes.laughing_heads import attention_jobs as attention
from pipelines.recipes.laughing_heads.recall import recall
from pipelines.recipes.models import fit, predict, prepare
from pipelines.recipes.paper import Paper
from pipelines.recipes.settings import kind_settings
from pipelines.recipes.stack import describe

FORMAT = 1
# Other jobs leave words of the data, and are quick to run again.
_RECORDED = (prepare, fit, predict, describe, recall, *attention.JOBS)
_FACTS = (
    "name",
    "settings",
    "rows",
    "columns",
    "head",
    "rate",
    "layers",
    "failure",
    "fault",
    "models",
)
_ORIGIN = ("commit", "versions", "hardware", "finished", "seconds", "result")
_RECORD = "record.json"


@dataclass(frozen=True)
class Record(Done):
    job: Job
    is_published = True

    def predictions(self) -> pd.DataFrame:
        found = super().predictions()
        if not self.record.get("hashed_ids"):
            return found
        columns = (own for frame in self.job.frames for _, own in frame.items())
        texts = {text for own in columns for text in own.tolist() if isinstance(text, str)}
        return found.rename({text_id(text): text for text in texts})


class RecordStore(JobStore):
    """A job store in which a matching record counts as done, unless the job itself is there.

    A record matches a job of the same rows and settings, whatever the code and the precision.
    """

    def __init__(self, root: Path, shared: bool = True) -> None:
        super().__init__(root, shared)
        self._keys: dict[int, tuple[Any, str]] = {}

    @cached_property
    def records(self) -> Path:
        return Path(os.environ.get("FUNNIER_RECORDS") or SHIPPED / "records")

    def find(self, job: Job) -> Done | None:
        return self.recorded(job) or super().find(job)

    def to_run(self, jobs: list[Job], keep: list[Job]) -> tuple[list[Job], list[Job]]:
        """A model that must be fitted for one new job also redoes its recorded ones."""
        wanted = {self._key(job) for job in jobs if not self.recorded(job)}
        count = 0
        while count != (count := len(wanted)):
            for job in jobs:
                linked = {self._key(job), *map(self._key, job.reads_weights_of)}
                wanted |= set() if wanted.isdisjoint(linked) else linked
        jobs, keep = ([job for job in own if self._key(job) in wanted] for own in (jobs, keep))
        return jobs, keep

    def recorded(self, job: Job) -> Record | None:
        if job.function not in _RECORDED or not (folder := self.records / self._key(job)).is_dir():
            return None
        with suppress(ModelUnavailableError):  # a key holds the model's revision
            if self.root.is_dir() and super().find(job):
                return None
        record = {"result": folder.name} | read_json(folder / _RECORD)
        if record["format"] > FORMAT:
            raise FunnierError(f"{folder} was recorded by a newer funnier; upgrade to use it.")
        # The key leaves out the settings that are at their defaults, and a default can change.
        settings = job.inputs.get("settings", {})
        if any(
            settings.get(k, v) != v
            for k, v in record.get("settings", {}).items()
            if k != "precision"
        ):
            return None
        needs = [self.recorded(need) for need in job.needs if need.function in _RECORDED]
        read = [need and need.record["result"] for need in needs]
        is_whole = all(needs) and record.get("read", read) == read
        return Record(folder, record, job) if is_whole else None

    def record_all(self, finished: Iterable[Paper]) -> None:
        for paper in list(finished):
            for job in paper.jobs:
                self._record(job, paper.data_hashes)

    def _record(self, job: Job, data_hashes: dict[str, str]) -> None:
        if job.function not in _RECORDED or (done := self[job]).is_published:
            return
        told = {name: done.record[name] for name in (*_FACTS, *_ORIGIN) if name in done.record}
        needs = (need for need in job.needs if need.function in _RECORDED)
        told["read"] = [self[need].record["result"] for need in needs]
        # An Unfun headline is its own id.
        told["hashed_ids"] = job.name.startswith("unfun/")
        with replacing(self.records / self._key(job)) as folder:
            write_json(folder / _RECORD, {"format": FORMAT, **told, "data": data_hashes})
            for path in done.folder.glob("*.npz"):
                with np.load(path) as stored:
                    arrays: dict[str, Any] = dict(stored)
                if path.name == PREDICTIONS:
                    ids = map(text_id, arrays["ids"]) if told["hashed_ids"] else arrays["ids"]
                    arrays = _sorted_by_id(np.array(list(ids), dtype=str), arrays["values"])
                np.savez_compressed(folder / path.name, **arrays)

    def _key(self, value: Job | pd.DataFrame) -> str:
        if id(value) not in self._keys:
            text = json.dumps(self._plain(value), default=self._nested, sort_keys=True)
            # The value is held, so that its id cannot come again.
            self._keys[id(value)] = value, hashlib.sha256(text.encode()).hexdigest()[:24]
        return self._keys[id(value)][1]

    def _nested(self, value: Any) -> Any:
        value = value.job if isinstance(value, Weights) else value
        return self._key(value) if isinstance(value, Job | pd.DataFrame) else self._plain(value)

    def _plain(self, value: Any) -> Any:
        if isinstance(value, ModelSettings):
            return value.model_dump(exclude={"precision"}, exclude_defaults=True)
        if isinstance(value, BaseModel):
            return value.model_dump()
        if isinstance(value, Job | Derived):
            inputs = value.inputs | {"precision": None}
            if settings := inputs.get("settings"):  # a setting that is added later changes no key
                fields = kind_settings(value.inputs["task"], settings["kind"]).model_fields
                chosen = {
                    name: own for name, own in settings.items() if own != fields[name].default
                }
                inputs["settings"] = chosen | {"precision": None}
            return inputs
        # The labelled and the unlabelled release of the test files differ in white space.
        bare = value.sort_index(axis=1).replace(r"\s+", "", regex=True)
        rows = np.sort(pd.util.hash_pandas_object(bare, index=False).to_numpy())
        return hashlib.sha256(rows.astype("<u8").tobytes()).hexdigest()


def _sorted_by_id(ids: np.ndarray, values: np.ndarray) -> dict[str, np.ndarray]:
    order = np.argsort(ids, kind="stable")
    return {"ids": ids[order], "values": values[order].astype(np.float32)}
