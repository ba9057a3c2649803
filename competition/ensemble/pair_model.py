"""XSYSIGMA's ensemble: from its members' logits to predictions, and as a saved model."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from competition.ensemble.consistency import Settled, settle
from competition.ensemble.fusion import fuse
from competition.files import read_json
from competition.models.pair_input import PairInput


def decide(
    pairs: pd.DataFrame,
    logits: Mapping[str, np.ndarray],
    weights: Mapping[str, float],
    consistency: bool,
) -> tuple[np.ndarray, Settled]:
    """The fused margin for the first edit, and the predictions.

    Without `consistency` cycles stay, and a zero, which can never score, goes to the likelier side.
    """
    fused = fuse(logits, weights)
    margin = fused[:, 1] - fused[:, 2]
    if consistency:
        return margin, settle(pairs, fused, [logits[name] for name in weights])
    zeros = int((fused.argmax(1) == 0).sum())
    return margin, Settled(np.where(margin >= 0, 1, 2), 0, zeros, zeros)


class PairModel:
    def __init__(self, folder: Path) -> None:
        from competition.models.network import Network

        stored = read_json(folder / "members.json")
        self._kind, self._consistency = stored["input"], stored["consistency"]
        self._weights: dict[str, float] = stored["weights"]
        self._input = PairInput.load(folder / "input")
        self.networks = {name: Network.load(folder / name) for name in self._weights}

    def compare(self, pairs: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """The margin for the first edit, and 1 or 2, for each pair."""
        from competition.models.prediction import predict

        texts = self._input.texts(self._input.clean(pairs), self._kind)
        logits = {name: predict(network, texts) for name, network in self.networks.items()}
        margin, settled = decide(pairs, logits, self._weights, self._consistency)
        return margin, settled.predictions
