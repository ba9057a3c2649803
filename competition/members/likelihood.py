"""`kind: likelihood`: a headline is funny if a language model finds it unlikely."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from competition.features import SURPRISAL, HeadlineFeatures
from competition.files import read_json, write_json
from competition.members.base import BaseMember, MemberSettings
from competition.tasks.unfun import distinct


class Member(BaseMember):
    tasks = ("unfun",)

    class Settings(MemberSettings):
        language_model: str = Field(description="A left-to-right model, such as GPT-2.")

        def models(self) -> tuple[str, ...]:
            return (self.language_model,)

    def fit(self, rows: pd.DataFrame, seed: int) -> dict[str, Any] | None:
        """The threshold is the one that gets the most rows right."""
        self._open(self.settings.language_model)
        rows = distinct(rows)
        nats = self._nats(rows)
        gains = (rows["weight"] * (1 - 2 * rows["label"])).groupby(nats).sum().cumsum()
        best = int(gains.to_numpy().argmax())
        self.threshold = float(gains.index[best : best + 2].to_numpy().mean())
        self.spread = float(nats.std() or 1.0)
        return {"threshold": self.threshold}

    def predict(self, rows: pd.DataFrame) -> np.ndarray:
        return (self._nats(rows) - self.threshold) / self.spread

    def save(self, folder: Path) -> None:
        from competition.models.surprisal import save_language_model

        save_language_model(self.settings.language_model, folder)
        write_json(folder / "threshold.json", [self.threshold, self.spread])

    def load(self, folder: Path) -> None:
        self._open(str(folder))
        self.threshold, self.spread = read_json(folder / "threshold.json")

    def _open(self, name: str) -> None:
        self._features = HeadlineFeatures(name)

    def _nats(self, rows: pd.DataFrame) -> np.ndarray:
        return self._features(rows, self.progress)[SURPRISAL[0]].to_numpy()
