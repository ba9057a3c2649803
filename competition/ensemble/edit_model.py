"""The saved edit scorers: one score for each edit."""

from pathlib import Path

import numpy as np
import pandas as pd

from competition.ensemble.combiner import Combiner
from competition.ensemble.features import CLUSTERS, EditFeatures
from competition.ensemble.pair_blend import PairBlend
from competition.files import read_json, write_json
from competition.models.forms import edit_texts

MEMBERS, LANGUAGE_MODEL, _BLEND = "members.json", "language-model", "blend.json"


class EditModel:
    def __init__(self, folder: Path) -> None:
        from competition.models.network import Network

        self._members = read_json(folder / MEMBERS)
        self._combiner = Combiner.load(folder)
        self.forms: dict[str, str] = {n: m["form"] for m in self._members for n in m["networks"]}
        self.networks = {name: Network.load(folder / name) for name in self.forms}
        self._features = None
        if self._combiner.trees:
            source = folder / LANGUAGE_MODEL
            self._features = EditFeatures(str(source), source / CLUSTERS)
        self.uses_pairs = (folder / _BLEND).exists()
        self._blend = PairBlend(**read_json(folder / _BLEND)) if self.uses_pairs else None

    def score(self, edits: pd.DataFrame) -> np.ndarray:
        if edits.empty:
            return np.zeros(0)
        scores = pd.DataFrame({m["name"]: self._member_score(m, edits) for m in self._members})
        if self._features:
            edits = self._features(edits).assign(edit=edits["edit"].to_numpy())
        return self._combiner.predict(scores, edits)

    def blend(self, lead: np.ndarray, pair_margin: np.ndarray) -> np.ndarray:
        """Subtask 2's margin, from the first edit's lead and the pair classifiers' margin."""
        return self._blend(lead, pair_margin) if self._blend else lead

    def _member_score(self, member: dict, edits: pd.DataFrame) -> np.ndarray:
        from competition.models.prediction import predict

        texts = edit_texts(edits, member["form"])
        scores = [predict(self.networks[name], texts)[:, 0] for name in member["networks"]]
        return np.mean(scores, axis=0, dtype=float)


def save_blend(blend: PairBlend, folder: Path) -> None:
    write_json(folder / _BLEND, blend._asdict())
