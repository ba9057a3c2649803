"""`kind: surface`: logistic regression on what can be seen without reading a word."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from competition.data.folds import assign_folds
from competition.files import read_json, write_json
from competition.linear import logistic_by_setup
from competition.members.base import BaseMember
from competition.tasks import UNFUN, UNFUN_PAIRED

VALIDATION = "validation"
"""The `source` of rows that only choose the penalty. Without any, a fifth of the rows does."""
_INVERSE_PENALTIES = (1e-4, 1e-3, 1e-2, 1e-1)
_MARKS = ".,:;!?'\"-$%("


class Member(BaseMember):
    tasks = ("unfun",)

    def features(self, texts: list[str]) -> np.ndarray:
        """Case, length and punctuation."""

        def of(text: str) -> list[float]:
            case = sum(map(str.isupper, text)) / len(text), text.istitle()
            length = len(text), len(text.split()), len(text) / len(text.split())
            return [*case, *length, not text[-1].isalnum(), *map(text.count, _MARKS)]

        return np.array([of(text or ".") for text in texts], dtype=float)

    def fit(self, rows: pd.DataFrame, seed: int) -> dict[str, Any] | None:
        texts = sorted(set(rows["text"]))
        features = pd.DataFrame(self.features(texts), texts, dtype=float)
        held_out = rows["source"] == VALIDATION
        if not held_out.any():
            held_out = rows["headline"].map(assign_folds(rows["headline"], 5, seed)) == 0
        validation, self.setups = rows[held_out], {}
        for setup, task in (("single", UNFUN), ("paired", UNFUN_PAIRED)):
            fits = [
                logistic_by_setup(features, rows[~held_out], setup, c) for c in _INVERSE_PENALTIES
            ]
            scores = (features.loc[validation["text"]].to_numpy() @ w + bias for w, bias in fits)
            right = [
                task.per_row(validation.assign(pred=task.answers(s)))[1].mean() for s in scores
            ]
            weights, bias = fits[int(np.argmax(right))]
            self.setups[setup] = weights.tolist(), bias
        return None

    def predict(self, rows: pd.DataFrame) -> np.ndarray:
        features = self.features(rows["text"].tolist()).astype(float)
        single, paired = (features @ weights + bias for weights, bias in self.setups.values())
        # Equal features must tie, whatever rounding the matrix product did.
        return np.column_stack([single, paired, -paired]).round(10)

    def save(self, folder: Path) -> None:
        write_json(folder / "linear.json", self.setups)

    def load(self, folder: Path) -> None:
        self.setups = read_json(folder / "linear.json")
