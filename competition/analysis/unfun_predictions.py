"""Predictions of Unfun's test pairs: from a model's outputs, and from anyone's file."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from competition.analysis.errors import paired_hits, single_hits
from competition.data.humicroedit import headline_key
from competition.data.tables import Table, parse_numbers, read_table
from competition.data.unfun_text import normalise
from competition.errors import FunnierError
from competition.tasks.texts import hits
from competition.tasks.unfun import SIDES, distinct, rows_of, texts_of

_LAYOUTS = {"pairs": ("first", "second", "pred"), "texts": ("text", "pred"), "ids": ("id", "pred")}


def text_id(text: str) -> str:
    return "h" + _hash(text)[:12]


def answer_single(pairs: pd.DataFrame, outputs: pd.DataFrame) -> tuple[np.ndarray, pd.DataFrame]:
    """From a model's outputs by text: each pair's hit, and the predictions file."""
    rows = distinct(rows_of(pairs))[["text", "label"]].astype({"label": int})
    rows.insert(0, "id", rows["text"].map(text_id))
    return single_hits(pairs, outputs[0]), rows.assign(pred=expit(rows["text"].map(outputs[0])))


def answer_paired(pairs: pd.DataFrame, outputs: pd.DataFrame) -> tuple[np.ndarray, pd.DataFrame]:
    """The sides come in an order that is drawn by content; `label` is 1 if the first is funny."""
    sides = pairs[SIDES].to_numpy()
    label = np.array([int(_hash(both), 16) % 2 for both in sides.tolist()])
    first, second = np.where(label[:, None], sides, sides[:, ::-1]).T
    as_first, as_second = (outputs[1], outputs[2]) if 2 in outputs else (outputs[0], -outputs[0])
    logits = as_first[first].to_numpy() + as_second[second].to_numpy()
    rows = {"id": pairs["id"], "first": first, "second": second, "label": label}
    return hits(np.where(label, logits, -logits)), pd.DataFrame(rows | {"pred": expit(logits)})


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:24]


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
