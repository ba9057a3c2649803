"""The saved edit scorers: one score for each edit."""

from pathlib import Path

import numpy as np
import pandas as pd

from competition.data.grades import MAX_GRADE
from competition.files import read_json
from competition.models.forms import edit_texts
from competition.models.network import Network
from competition.models.prediction import predict


class EditModel:
    def __init__(self, folder: Path) -> None:
        self._members = [m for m in read_json(folder / "members.json") if m["networks"]]
        self.forms: dict[str, str] = {n: m["form"] for m in self._members for n in m["networks"]}
        self.networks = {name: Network.load(folder / name) for name in self.forms}
        self.uses_pairs = False

    def score(self, edits: pd.DataFrame) -> np.ndarray:
        columns = [self._member_score(member, edits) for member in self._members]
        weights = [member["weight"] for member in self._members]
        return np.average(columns, axis=0, weights=weights).clip(0, MAX_GRADE)

    def blend(self, lead: np.ndarray, pair_margin: np.ndarray) -> np.ndarray:
        """Subtask 2's margin, from the first edit's lead and the pair classifiers' margin."""
        return lead

    def _member_score(self, member: dict, edits: pd.DataFrame) -> np.ndarray:
        texts = edit_texts(edits, member["form"])
        scores = [predict(self.networks[name], texts)[:, 0] for name in member["networks"]]
        return np.mean(scores, axis=0, dtype=float)
