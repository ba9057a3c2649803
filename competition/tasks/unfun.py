"""Unfun.me: is this headline the satirical one? A score is the logit that it is."""

import numpy as np
import pandas as pd
from scipy.special import expit

from competition.models.examples import Text
from competition.tasks.task import Task

SIDES = ["funny", "serious"]


class Unfun(Task):
    """Rows have `text`, which is their id too; labelled ones `label` (1 is funny) and `pair`.

    A model may give two more outputs: a headline's term as the first, and as the second, of a pair.
    """

    name = "unfun"

    def texts(self, rows: pd.DataFrame) -> list[Text]:
        return list(map(Text, rows["text"].tolist()))

    def targets(self, rows: pd.DataFrame) -> np.ndarray:
        return rows["label"].to_numpy(dtype=float)

    def taught(self, rows: pd.DataFrame, scores: np.ndarray) -> pd.DataFrame:
        return rows.assign(label=expit(scores), pair="")

    def recombined(self, rows: pd.DataFrame, count: int, seed: int) -> pd.DataFrame:
        """A new headline has one word of another in place of one of its own."""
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
        return 0.5

    def unlabelled(self, rows: pd.DataFrame) -> pd.DataFrame:
        # The `headline` of a row is its funny side.
        return rows[["id", "text"]].drop_duplicates()

    def without(self, rows: pd.DataFrame, held_out: pd.DataFrame) -> pd.DataFrame:
        """Different headlines can be edited into one text."""
        rows = super().without(rows, held_out)
        return rows[~rows["pair"].isin(rows["pair"][rows["text"].isin(held_out["text"])])]


class UnfunPaired(Unfun):
    """The same scores, judged by whether the funny side of a pair has the higher one."""

    def per_row(self, rows: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
        serious = rows[rows["label"] == 0].set_index("pair")["pred"]
        funny = rows[(rows["label"] == 1) & rows["pair"].isin(serious.index)]
        return funny, hits(funny["pred"] - funny["pair"].map(serious))


UNFUN, UNFUN_PAIRED = Unfun(), UnfunPaired()


def hits(leads: object) -> np.ndarray:
    """From the lead of the right answer over the wrong one. A tie is half a hit."""
    return (np.sign(np.asarray(leads, dtype=float)) + 1) / 2


def rows_of(pairs: pd.DataFrame) -> pd.DataFrame:
    """Two rows for each pair of `funny` and `serious`, with its `id` as their `pair`."""
    rows = pairs.rename(columns={"id": "pair"}).melt(["pair", "headline"], SIDES, "side", "text")
    return rows.assign(id=rows["text"], label=(rows.pop("side") == "funny") * 1.0)


def pairs_of(rows: pd.DataFrame) -> pd.DataFrame:
    """The inverse of `rows_of`, sorted by `pair`."""
    rows = rows[rows["pair"] != ""].set_index("pair").sort_index()
    funny, serious = (rows.loc[rows["label"] == label, "text"] for label in (1, 0))
    return pd.DataFrame({"funny": funny, "serious": serious})


def texts_of(pairs: pd.DataFrame) -> list[str]:
    return sorted({*pairs["funny"].tolist(), *pairs["serious"].tolist()})


def distinct(rows: pd.DataFrame) -> pd.DataFrame:
    """Each `text` once with its `label`, and a `weight` by which every pair counts alike."""
    counts = rows.groupby(["text", "label"]).size()
    return (counts / counts.mean()).rename("weight").reset_index()
