"""Unfun.me: is this headline the satirical one? A score is the logit that it is."""

from typing import Any

import numpy as np
import pandas as pd

from competition.tasks.task import Task
from competition.tasks.texts import Texts, hits

SIDES = ["funny", "serious"]


class Unfun(Texts):
    """Rows have `text`, which is their id too; labelled ones `label` (1 is funny) and `pair`.

    A model may give two more outputs: a headline's term as the first, and as the second, of a pair.
    """

    name = "unfun"

    def taught(self, rows: pd.DataFrame, scores: np.ndarray) -> pd.DataFrame:
        return super().taught(rows, scores).assign(pair="")

    def metrics(self, rows: pd.DataFrame, values: np.ndarray) -> dict[str, Any]:
        return Task.metrics(self, rows, values)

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

    key = "unfun-paired"

    def per_row(self, rows: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
        serious = rows[rows["label"] == 0].set_index("pair")["pred"]
        funny = rows[(rows["label"] == 1) & rows["pair"].isin(serious.index)]
        return funny, hits(funny["pred"] - funny["pair"].map(serious))


UNFUN, UNFUN_PAIRED = Unfun(), UnfunPaired()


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
