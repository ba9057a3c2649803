"""Published records: finished jobs as ids and numbers alone, small enough to commit."""

import hashlib
import json
import os
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

from competition.errors import FunnierError
from competition.files import read_json, replacing, write_json
from pipelines.engine.jobs import PREDICTIONS, Derived, Done, Job, Weights
from pipelines.engine.store import JobStore
from pipelines.recipes.config import SHIPPED
from pipelines.recipes.models import fit, predict
from pipelines.recipes.settings import kind_settings
from pipelines.recipes.stack import describe

FORMAT = 1
# Other jobs leave words of the data, and are quick to run again.
_RECORDED = (fit, predict, describe)
_FACTS = ("name", "settings", "rows", "columns", "failure", "fault", "models")
_ORIGIN = ("commit", "versions", "hardware", "finished", "seconds")
_RECORD = "record.json"


class RecordStore(JobStore):
    """A job store in which a matching record counts as done.

    A record matches a job of the same rows and settings, whatever the code and the precision.
    """

    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self._keys: dict[int, tuple[Any, str]] = {}

    @cached_property
    def records(self) -> Path:
        return Path(os.environ.get("FUNNIER_RECORDS") or SHIPPED / "records")

    def find(self, job: Job) -> Done | None:
        return self.recorded(job) or super().find(job)

    def recorded(self, job: Job) -> Done | None:
        if job.function not in _RECORDED or not (folder := self.records / self._key(job)).is_dir():
            return None
        record = read_json(folder / _RECORD) | {"result": folder.name}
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
        needs = (need for need in job.needs if need.function in _RECORDED)
        return Done(folder, record) if all(map(self.recorded, needs)) else None

    def record(self, done: Done, job: Job, data_hashes: dict[str, str]) -> None:
        if job.function not in _RECORDED or self.recorded(job):
            return
        told = {name: done.record[name] for name in (*_FACTS, *_ORIGIN) if name in done.record}
        with replacing(self.records / self._key(job)) as folder:
            write_json(folder / _RECORD, {"format": FORMAT, **told, "data": data_hashes})
            if (done.folder / PREDICTIONS).exists():
                found = done.predictions().sort_index()
                ids, values = found.index.to_numpy(dtype=str), found.to_numpy(dtype=np.float32)
                np.savez_compressed(folder / PREDICTIONS, ids=ids, values=values)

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
