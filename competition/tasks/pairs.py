"""Subtask 2: which of two edits is funnier? A score is the logit that the first one is."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from competition.data.humicroedit import SIDE_COLUMNS
from competition.metrics import pair_metrics
from competition.models.examples import Span, Text
from competition.tasks.task import Task

_TEXT = [*(name + number for number in "12" for name in SIDE_COLUMNS[:4]), "headline"]
_NEVER = -30.0


class Pairs(Task):
    """Rows have an edit's columns with the suffixes 1 and 2; labelled ones `label`.

    A label between 1 and 2 is a teacher's doubt. A model may give a second output: the logit of a
    tie, against the mean of the two sides'.
    """

    name = "pairs"
    is_symmetric = True

    def texts(self, rows: pd.DataFrame) -> list[Text]:
        """The edited headlines, with the auxiliary sentences that a `PairInput` added."""
        sides = zip(_sentences(rows, "1"), _sentences(rows, "2"), strict=True)
        return [Text(a[0], b[0], a[1], b[1], a[2], b[2]) for a, b in sides]

    def targets(self, rows: pd.DataFrame) -> np.ndarray:
        return shares(rows) @ [0.5, 1, 0]

    def taught(self, rows: pd.DataFrame, scores: np.ndarray) -> pd.DataFrame:
        return rows.assign(label=2 - expit(scores))

    def recombined(self, rows: pd.DataFrame, count: int, seed: int) -> pd.DataFrame:
        """A new pair takes the word of one of its sides from another pair."""
        pairs = rows[_TEXT].drop_duplicates().sort_values(_TEXT, ignore_index=True)
        places, donors = np.random.default_rng(seed).integers(len(pairs), size=(2, count))
        new, words = pairs.iloc[places], pairs["edit1"].to_numpy()[donors]
        changed = [new[n - 1 :: 2].assign(**{f"edit{n}": words[n - 1 :: 2]}) for n in (1, 2)]
        both = pd.concat([pairs, *changed]).drop_duplicates(ignore_index=True)
        return both.assign(id=both.index.astype(str))

    def answers(self, scores: np.ndarray) -> np.ndarray:
        return np.where(scores >= 0, 1, 2)

    def per_row(self, rows: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
        rows = rows[rows["label"] > 0]
        return rows, (rows["pred"] == rows["label"]).to_numpy(dtype=float)

    def metrics(self, rows: pd.DataFrame, values: np.ndarray) -> dict[str, Any]:
        gap = (rows["grade1"] - rows["grade2"]).abs()
        return pair_metrics(rows["label"], rows["pred"], gap if gap.notna().all() else None)

    def constant(self, training: pd.DataFrame) -> float:
        return 1 if (training["label"] == 1).sum() >= (training["label"] == 2).sum() else 2


PAIRS = Pairs()


def _sentences(rows: pd.DataFrame, number: str) -> Iterator[tuple[str, Span, tuple[Span, ...]]]:
    """One side's text, the span of its edit, and what else truncation must keep."""
    parts = (rows[name + number].tolist() for name in ("before", "edit", "after"))
    tails = rows.get(f"auxiliary{number}", [""] * len(rows))
    for before, edit, after, tail in zip(*parts, tails, strict=True):
        text = before + edit + after + tail
        kept = ((len(text) - len(tail), len(text)),) if tail else ()
        yield text, (len(before), len(before) + len(edit)), kept


def shares(rows: pd.DataFrame) -> np.ndarray:
    """[pair, 3]: the chance of a tie, of the first side and of the second."""
    return (1 - np.abs(rows["label"].to_numpy(dtype=float)[:, None] - np.arange(3))).clip(min=0)


def outputs_of(logits: np.ndarray) -> np.ndarray:
    """From the logits of a tie, the first side and the second, to a model's outputs."""
    return logits.astype(float) @ [[0, 1], [1, -0.5], [-1, -0.5]]


def logits_of(outputs: np.ndarray) -> np.ndarray:
    """The inverse of `outputs_of`. A model with one output never sees a tie."""
    tie = outputs[:, 1] if outputs.shape[1] > 1 else np.full(len(outputs), _NEVER)
    return np.column_stack([tie, outputs[:, 0] / 2, -outputs[:, 0] / 2])
