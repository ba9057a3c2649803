"""The saved ensemble of one task: its members, and how their scores become one answer."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from competition import members
from competition.ensemble.combiner import Combiner
from competition.ensemble.consistency import settle_outputs
from competition.features import features_of
from competition.files import read_json, write_json
from competition.members import BaseMember
from competition.models.machine import available_memory
from competition.models.pair_input import PairInput
from competition.tasks import TASKS, Task

LANGUAGE_MODEL, INPUT = "language-model", "input"
_INDEX = "ensemble.json"
_ROWS_AT_ONCE = 10_000
# Weights can be stored in half precision, and a pass needs room too.
_MEMORY_PER_BYTE = 2.5


def save_ensemble(
    folder: Path, models: dict[str, list[str]], combiner: Combiner, **options: Any
) -> None:
    """`models` names each member's subfolders. `options` are the last fields of `Ensemble`."""
    write_json(folder / _INDEX, {"members": models, **options})
    combiner.save(folder)


@dataclass
class Ensemble:
    task: Task
    folder: Path
    models: dict[str, list[Callable[[], BaseMember]]]
    """By member, what loads each of its models. The member's outputs are their mean."""
    combiner: Combiner
    input: Any = None
    """Of pairs: Input1, Input2 or Input3."""
    consistency: bool = False
    precision: str = "fp32"
    cut: int = 0
    """How many rows so far were too long for a member to read whole."""
    _loaded: dict[Callable, BaseMember] = field(default_factory=dict)

    @classmethod
    def load(cls, task: Task, folder: Path) -> Self:
        stored = read_json(folder / _INDEX)
        models: dict[str, list[Callable[[], BaseMember]]] = {
            name: [partial(members.load, folder / model) for model in own]
            for name, own in stored.pop("members").items()
        }
        return cls(
            TASKS[stored.pop("task", task.key)], folder, models, Combiner.load(folder), **stored
        )

    def predict(self, rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Each row's score, and its answer."""
        if self.input:
            read = self._pair_input.describe(self._pair_input.clean(rows), self.input)
        else:
            read = rows
        cut = [0]
        outputs = {
            name: np.mean([self._outputs(model, read, cut) for model in own], axis=0)
            for name, own in self.models.items()
        }
        self.cut += max(cut)
        columns = pd.DataFrame({name: own[:, 0] for name, own in outputs.items()}, rows.index)
        if self._features:
            described = self._features(rows)
            rows, columns = rows.join(described), described.assign(**columns)
        scores = self.combiner.predict(columns, rows, self.task)
        if self.consistency:
            return scores, settle_outputs(rows, scores, outputs, self.combiner.weights).predictions
        return scores, self.task.answers(scores)

    def _outputs(
        self, load: Callable[[], BaseMember], rows: pd.DataFrame, cut: list[int]
    ) -> np.ndarray:
        if (model := self._loaded.get(load)) is None:
            model = load()
            model.set_precision(self.precision)
        if self._fits_in_memory:
            self._loaded[load] = model
        blocks = [rows.iloc[at : at + _ROWS_AT_ONCE] for at in range(0, len(rows), _ROWS_AT_ONCE)]
        cut.append(sum(map(model.count_cut, blocks)))
        return np.concatenate([model.outputs(block) for block in blocks])

    @cached_property
    def _fits_in_memory(self) -> bool:
        """Otherwise the models are loaded one at a time, for each call."""
        stored = sum(path.stat().st_size for path in self.folder.rglob("*.safetensors"))
        is_one = sum(map(len, self.models.values())) == 1
        return is_one or _MEMORY_PER_BYTE * stored < available_memory()

    @cached_property
    def _pair_input(self) -> PairInput:
        return PairInput.load(self.folder / INPUT)

    @cached_property
    def _features(self) -> Callable[[pd.DataFrame], pd.DataFrame] | None:
        source = self.folder / LANGUAGE_MODEL
        return features_of(self.task, str(source), source) if source.is_dir() else None
