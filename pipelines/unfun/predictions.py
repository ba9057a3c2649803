"""Test predictions: from a job, to a file, and back from anyone's file."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from competition.analysis.errors import hits, paired_hits, single_hits
from competition.data.humicroedit import headline_key
from competition.data.tables import Table, parse_numbers, read_table
from competition.data.unfun_text import normalise
from competition.ensemble.headline_model import sigmoid
from competition.errors import FunnierError
from pipelines.jobs import digest
from pipelines.unfun.pairs import SIDES, labelled_texts, shuffled_sides, texts_of

_LAYOUTS = {"pairs": ("first", "second", "pred"), "texts": ("text", "pred"), "ids": ("id", "pred")}


@dataclass(frozen=True)
class Outcome:
    hits: np.ndarray
    rows: pd.DataFrame
    """The predictions file."""


def text_id(text: str) -> str:
    return "h" + digest(text)[:12]


class Judge:
    """Turns a model's outputs by text into its outcome on these pairs."""

    def __init__(self, pairs: pd.DataFrame) -> None:
        self.pairs = pairs
        texts = labelled_texts(pairs)[["text", "label"]]
        self._texts = texts.assign(id=texts["text"].map(text_id))[["id", "text", "label"]]
        self._sides = shuffled_sides(pairs)
        self._sides.insert(0, "id", pairs["id"].tolist())

    def single(self, outputs: pd.DataFrame) -> Outcome:
        rows = self._texts.assign(pred=sigmoid(outputs[0].reindex(self._texts["text"])))
        return Outcome(single_hits(self.pairs, outputs[0]), rows)

    def paired(self, outputs: pd.DataFrame) -> Outcome:
        """One column is a score. Two are a headline's terms as the first and as the second."""
        first, second = (outputs.reindex(self._sides[s]).to_numpy() for s in ("first", "second"))
        logits = first[:, 0] + (second[:, 1] if outputs.shape[1] == 2 else -second[:, 0])
        right = np.where(self._sides["label"], logits, -logits)
        return Outcome(hits(right), self._sides.assign(pred=sigmoid(logits)))


def read_hits(path: Path, pairs: pd.DataFrame) -> dict[str, np.ndarray]:
    """By setup, a file's hits on `pairs`: NaN for a pair that it does not cover."""
    table = read_table(path, _LAYOUTS)
    pred = parse_numbers(table, "pred")
    table.refuse(~((pred >= 0) & (pred <= 1)), "pred", "must be a probability from 0 to 1")
    if table.kind == "pairs":
        keys = pd.Series(zip(*(_keys(table, side) for side in ("first", "second")), strict=True))
        leads = _by_key(table, "first", keys, pred)
        both = pairs[SIDES].itertuples(index=False, name=None)
        orders = [(leads.get((f, s), np.nan), -leads.get((s, f), np.nan)) for f, s in both]
        found = {"paired": pd.DataFrame(hits(orders)).mean(axis=1).to_numpy()}
    else:
        column = "text" if table.kind == "texts" else "id"
        keys = _keys(table, "text") if column == "text" else table.frame["id"]
        leads, texts = _by_key(table, column, keys, pred), texts_of(pairs)
        if column == "id":
            known = [leads.get(text_id(text), np.nan) for text in texts]
        else:
            # Our sources differ in their punctuation, so a user's copy of a headline may too.
            loose = {headline_key(text): lead for text, lead in sorted(leads.items())}
            known = [leads.get(text, loose.get(headline_key(text), np.nan)) for text in texts]
        scores = pd.Series(known, texts)
        found = {"single": single_hits(pairs, scores), "paired": paired_hits(pairs, scores)}
    if np.isnan(found["paired"]).all():
        raise FunnierError(
            f"{path}: it covers none of the {len(pairs):,} test pairs. It needs `text,pred` for "
            "both sides of a pair, or `first,second,pred`. `--list FILE` writes the test headlines."
        )
    return found


def _keys(table: Table, column: str) -> pd.Series:
    return table.frame[column].map(normalise)


def _by_key(table: Table, column: str, keys: pd.Series, pred: np.ndarray) -> dict:
    leads = dict(zip(keys.tolist(), pred - 0.5, strict=True))
    differs = np.abs(np.array([leads[key] for key in keys.tolist()]) - (pred - 0.5)) > 1e-4
    table.refuse(differs, column, "comes again with another pred")
    return leads
