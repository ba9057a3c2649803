"""Which rows each model trains on, and which it predicts."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from competition.data.corpus import without_headlines
from competition.data.folds import assign_folds, random_folds
from pipelines.recipe import Recipe

HELD_OUT = ("oof", "dev", "test")
_LABELS = r"^(?!grade|label)"
_SHARE_STEPS = 1000


class Run(NamedTuple):
    """One model of each member: a fold's, or one on all the data."""

    name: str
    fold: int | None
    seed: int


def text_only(frame: pd.DataFrame) -> pd.DataFrame:
    """What a job gets of held-out rows, so that it cannot see their labels."""
    return frame.filter(regex=_LABELS)


class Splits:
    """The rows of one subtask. `fold_of` is the assignment of headlines that both share."""

    def __init__(
        self, recipe: Recipe, frames: dict[str, pd.DataFrame], fold_of: dict[str, int]
    ) -> None:
        self.recipe, self.frames, self.fold_of = recipe, frames, fold_of
        self.training, self.held_out = cache(self._training), cache(self._held_out)

    def runs(self, cv_folds: int, full_runs: int) -> list[Run]:
        if "dev" not in self.frames or self.recipe.final_on_dev:
            cv_folds = max(cv_folds, 1)  # or nothing would be left to score
        seed = self.recipe.seed * 1000
        folds = [Run(f"fold {fold + 1}", fold, seed + 100 + fold) for fold in range(cv_folds)]
        return folds + [Run(f"all data {n + 1}", None, seed + n) for n in range(full_runs)]

    def in_fold(self, frame: pd.DataFrame, fold: int) -> np.ndarray:
        if self.recipe.grouped:
            return (frame["headline"].map(self.fold_of) == fold).to_numpy()
        return random_folds(len(frame), self.recipe.folds, self.recipe.seed) == fold

    def _training(self, fold: int | None, with_dev: bool = True) -> dict[str, pd.DataFrame]:
        """The labelled rows, by source: `main`, and `funlines` if it joins."""
        frames, recipe = self.frames, self.recipe
        sources = {"main": frames["train"]}
        if recipe.funlines and "funlines" in frames:
            sources["funlines"] = frames["funlines"]
        if fold is not None and recipe.grouped:
            sources = {name: rows[~self.in_fold(rows, fold)] for name, rows in sources.items()}
        elif fold is not None:
            sources["main"] = frames["train"][~self.in_fold(frames["train"], fold)]
        elif with_dev and self.trains_on_dev(fold):
            sources["main"] = pd.concat([sources["main"], self.dev_to_fit()], ignore_index=True)
        return {name: self._thinned(rows) for name, rows in sources.items()}

    def dev_to_fit(self) -> pd.DataFrame:
        """The labelled dev rows that share no headline with test."""
        frames = self.frames
        dev = without_headlines(frames["dev"], *(frames[s] for s in ("test",) if s in frames))
        return dev[dev["label" if "label" in dev else "grade"].notna()]

    def without_dev(self) -> dict[str, pd.DataFrame]:
        """All the training rows, even where the all-data models get dev too."""
        return self._training(None, with_dev=False)

    def _held_out(self, fold: int | None) -> dict[str, pd.DataFrame]:
        """The rows that this fold's models predict, without their labels."""
        rows: dict[str, pd.DataFrame] = {
            split: self.frames[split] for split in ("dev", "test") if split in self.frames
        }
        if fold is not None:
            rows["oof"] = self.frames["train"][self.in_fold(self.frames["train"], fold)]
        elif self.trains_on_dev(fold):
            del rows["dev"]
        return {split: text_only(frame) for split, frame in rows.items()}

    def labelled(self, split: str) -> pd.DataFrame:
        return self.frames["train" if split == "oof" else split]

    def trains_on_dev(self, fold: int | None) -> bool:
        return fold is None and self.recipe.final_on_dev and "dev" in self.frames

    def _thinned(self, rows: pd.DataFrame) -> pd.DataFrame:
        if self.recipe.train_share == 1 or rows.empty:
            return rows
        steps = min(_SHARE_STEPS, rows["headline"].nunique())
        step = rows["headline"].map(assign_folds(rows["headline"], steps, self.recipe.seed + 1))
        return rows[step < self.recipe.train_share * steps]
