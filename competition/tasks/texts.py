"""Any text, with a yes-or-no label (a score is the logit of yes) or with a rating."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from competition.models.examples import Text
from competition.tasks.task import Regression, Task


class Texts(Task):
    """Rows have `text`; labelled ones `label`."""

    name = "texts"

    def texts(self, rows: pd.DataFrame) -> list[Text]:
        return list(map(Text, rows["text"].tolist()))

    def targets(self, rows: pd.DataFrame) -> np.ndarray:
        return rows["label"].to_numpy(dtype=float)

    def taught(self, rows: pd.DataFrame, scores: np.ndarray) -> pd.DataFrame:
        return rows.assign(label=self.answers(scores))

    def recombined(self, rows: pd.DataFrame, count: int, seed: int) -> pd.DataFrame:
        """A new text has one word of another in place of one of its own."""
        known = rows[["text", "headline"]].sort_values(["text", "headline"]).drop_duplicates("text")
        words, rng = " ".join(known["text"]).split(), np.random.default_rng(seed)
        new = known.iloc[rng.integers(len(known), size=count)]
        texts = [text.split() for text in new["text"].tolist()]
        for text in texts:
            text[rng.integers(len(text))] = words[rng.integers(len(words))]
        both = pd.concat([known, new.assign(text=list(map(" ".join, texts)))])
        return both.assign(id=both["text"]).drop_duplicates("id", ignore_index=True)

    def answers(self, scores: np.ndarray) -> np.ndarray:
        return expit(scores)

    def per_row(self, rows: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
        rows = rows[rows["label"].notna()]
        return rows, hits((rows["pred"] - 0.5) * (2 * rows["label"] - 1))

    def constant(self, training: pd.DataFrame) -> float:
        return float(training["label"].mean() >= 0.5)

    def metrics(self, rows: pd.DataFrame, values: np.ndarray) -> dict[str, Any]:
        said, true = rows["pred"] > 0.5, rows["label"] == 1
        f1 = 2 * (said & true).sum() / max(said.sum() + true.sum(), 1)
        return super().metrics(rows, values) | {"f1": float(f1)}


class Ratings(Regression, Texts):
    key = "ratings"
    has_own_scale = True

    def metrics(self, rows: pd.DataFrame, values: np.ndarray) -> dict[str, Any]:
        return {"n": len(values), "rmse": float(np.sqrt(values.mean()))}


TEXTS, RATINGS = Texts(), Ratings()


def hits(leads: object) -> np.ndarray:
    """From the lead of the right answer over the wrong one. A tie is half a hit."""
    return (np.sign(np.asarray(leads, dtype=float)) + 1) / 2
