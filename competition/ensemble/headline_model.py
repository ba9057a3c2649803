"""Our Unfun model as saved: one calibrated score for each headline."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from competition.data.unfun_text import normalise
from competition.errors import FunnierError
from competition.files import read_json
from competition.models.examples import Text
from competition.models.tokens import FIRST, Tokens

FORMAT = 1
LANGUAGE_MODEL = "language-model"


def sigmoid(logits: ArrayLike) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -np.asarray(logits, dtype=float)))


def surprisal_features(tokens: Tokens, nats: np.ndarray) -> np.ndarray:
    """[text, 2]: the surprisal of the whole text, and of its average token."""
    text = np.arange(len(tokens.lengths)).repeat(tokens.lengths)
    total = np.bincount(text, nats)
    return np.column_stack([total, total / np.bincount(text, tokens.roles >= FIRST).clip(min=1)])


class HeadlineModel:
    def __init__(self, folder: Path) -> None:
        from competition.models.network import Network
        from competition.models.surprisal import language_model

        try:
            stored = read_json(folder / "members.json")
            if stored["format"] != FORMAT:
                raise ValueError(
                    f"its format is {stored['format']}, and this version reads {FORMAT}"
                )
            self._weights: dict[str, float] = stored["weights"]
            self._surprisal: list[float] = stored["surprisal"]
            self._bias: float = stored["bias"]
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise FunnierError(f"Cannot load the saved model in {folder}: {error}") from error
        self.networks = {name: Network.load(folder / name) for name in self._weights}
        self._language_model = (
            language_model(str(folder / LANGUAGE_MODEL)) if self._surprisal else None
        )

    def probability(self, texts: Sequence[str]) -> np.ndarray:
        """That each headline is funny. Of a pair, the higher one is the funny one."""
        from competition.models.prediction import predict
        from competition.models.surprisal import token_surprisal

        if not len(texts):
            return np.zeros(0)
        normal = [Text(normalise(text)) for text in texts]
        row = {text: at for at, text in enumerate(sorted(set(normal)))}
        distinct = list(row)
        scores = np.full(len(distinct), self._bias)
        for name, network in self.networks.items():
            scores += self._weights[name] * predict(network, distinct)[:, 0]
        if self._language_model:
            features = surprisal_features(*token_surprisal(self._language_model, distinct))
            scores += features @ self._surprisal
        return sigmoid(scores)[[row[text] for text in normal]]
