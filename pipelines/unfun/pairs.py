"""Which pairs a job gets, and how they become examples."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from competition.data.corpus import TRAINING, Corpus
from competition.data.humicroedit import headline_key
from competition.data.unfun_text import normalise
from competition.models.examples import Examples, Text
from pipelines.jobs import digest

SIDES = ["funny", "serious"]


def texts_of(pairs: pd.DataFrame) -> list[str]:
    return sorted({*pairs["funny"].tolist(), *pairs["serious"].tolist()})


def capped(pairs: pd.DataFrame, per_headline: int | None) -> pd.DataFrame:
    """Pairs are sorted by a hash of their texts, so the first ones are a fair draw."""
    return pairs if per_headline is None else pairs.groupby("headline").head(per_headline)


def share_of(pairs: pd.DataFrame, share: float, seed: int) -> pd.DataFrame:
    if share == 1:
        return pairs
    headlines = sorted(set(pairs["headline"]), key=lambda headline: digest([seed, headline]))
    return pairs[pairs["headline"].isin(headlines[: max(1, round(share * len(headlines)))])]


def shuffled_sides(pairs: pd.DataFrame) -> pd.DataFrame:
    """`first` and `second`, in an order drawn by content; `label` is 1 if the first is funny."""
    sides = zip(pairs["funny"].tolist(), pairs["serious"].tolist(), strict=True)
    label = np.array([int(digest(both), 16) % 2 for both in sides])
    first = np.where(label, pairs["funny"], pairs["serious"])
    second = np.where(label, pairs["serious"], pairs["funny"])
    return pd.DataFrame({"first": first, "second": second, "label": label})


def labelled_texts(pairs: pd.DataFrame) -> pd.DataFrame:
    """Each `text` once with its `label`, and a `weight` that balances the classes."""
    rows = pairs[SIDES].melt(var_name="side", value_name="text")
    counts = rows.assign(label=(rows["side"] == "funny") * 1).groupby(["text", "label"]).size()
    return (counts / counts.mean()).rename("weight").reset_index()


def examples_of(pairs: pd.DataFrame, setup: str) -> Examples:
    if setup == "single":
        rows = labelled_texts(pairs)
        texts = rows["text"].tolist()
        return Examples.of(texts, list(map(Text, texts)), rows["label"], rows["weight"])
    both = [Text(text) for text in pairs[SIDES].to_numpy().ravel()]
    return Examples.of(pairs["funny"].tolist(), both, np.ones(len(pairs)), arity=2)


def humicroedit_pairs(corpus: Corpus, grade: float, held_out: Iterable[str]) -> pd.DataFrame:
    """Well-graded training edits beside their originals, but for those with a held-out text."""
    banned = set(map(headline_key, held_out))
    rows = set()
    for edits in (corpus.edits[split] for split in TRAINING if split in corpus.edits):
        good = edits.loc[edits["grade"] >= grade, ["before", "word", "after", "edit"]]
        for before, word, after, edit in good.to_numpy():
            sides = normalise(before + edit + after), normalise(before + word + after)
            if sides[0] != sides[1] and banned.isdisjoint(map(headline_key, sides)):
                rows.add(sides)
    return pd.DataFrame(sorted(rows), columns=SIDES, dtype=str)
