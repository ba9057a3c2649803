"""From the members' scores to one: a linear blend, which trees may then correct."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from competition.ensemble.boosting import predict_trees
from competition.errors import FunnierError
from competition.features import FEATURES, WordGrades
from competition.files import read_json, write_json
from competition.tasks import EDITS, Task

_FORMAT = 1


@dataclass(frozen=True)
class Combiner:
    weights: dict[str, float]
    intercept: float = 0.0
    trees: str | None = None
    words: WordGrades | None = None

    @classmethod
    def mean(cls, weights: Mapping[str, float]) -> Self:
        return cls({name: weight / sum(weights.values()) for name, weight in weights.items()})

    def linear(self) -> "Combiner":
        """Without its trees, and without the members that only they read."""
        return Combiner({name: w for name, w in self.weights.items() if w}, self.intercept)

    def reads_features(self, members: Iterable[str]) -> bool:
        return bool(self.trees or self.weights.keys() - set(members))

    def predict(
        self, scores: pd.DataFrame, edits: pd.DataFrame | None = None, task: Task = EDITS
    ) -> np.ndarray:
        """`scores` has a column for each weight. Trees need `edits`: `edit` and the FEATURES."""
        score = self.blend(scores)
        if self.trees:
            assert edits is not None and self.words
            score += predict_trees(self.trees, self.table(scores, edits, self.words(edits["edit"])))
        return task.bounded(score)

    def blend(self, scores: pd.DataFrame) -> np.ndarray:
        weights = np.array(list(self.weights.values()))
        return scores[list(self.weights)].to_numpy(dtype=float) @ weights + self.intercept

    def table(self, scores: pd.DataFrame, edits: pd.DataFrame, words: np.ndarray) -> np.ndarray:
        """What the trees read. The FEATURES come first."""
        blend = self.blend(scores)
        dissent = scores[list(self.weights)].to_numpy() - blend[:, None]
        return np.column_stack([edits[FEATURES].to_numpy(dtype=float), words, blend, dissent])

    def save(self, folder: Path) -> None:
        words = self.words.table.to_dict("split") if self.words else None
        stored = {"weights": self.weights, "intercept": self.intercept, "words": words}
        write_json(folder / "combiner.json", {"format": _FORMAT, **stored})
        if self.trees:
            (folder / "lightgbm.txt").write_bytes(self.trees.encode())

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            stored = read_json(folder / "combiner.json")
            if stored["format"] != _FORMAT:
                raise ValueError(f"its format is {stored['format']}, not {_FORMAT}")
            if not stored["words"]:
                return cls(stored["weights"], stored["intercept"])
            trees = (folder / "lightgbm.txt").read_bytes().decode()
            words = WordGrades(pd.DataFrame(**stored["words"]))
            return cls(stored["weights"], stored["intercept"], trees, words)
        except (OSError, KeyError, TypeError, ValueError) as error:
            raise FunnierError(f"Cannot load the combiner in {folder}: {error}") from error
