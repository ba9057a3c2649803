"""Which rows each model trains on, and which it predicts."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from competition.data.folds import assign_folds, random_folds
from competition.tasks import Task
from pipelines.recipes.settings import Recipe

HELD_OUT: tuple[str, ...] = ("oof", "dev", "test")
_SHARE_STEPS = 1000


class TrainingSet(NamedTuple):
    """What one model of each member is fitted on: all but a fold, or all the data."""

    name: str
    fold: int | None
    seed: int


class Splits:
    """One task's rows: train, and any of dev, test and funlines.

    `fold_of` gives each training headline its fold; two tasks on the same headlines share it.
    """

    def __init__(
        self, task: Task, recipe: Recipe, frames: dict[str, pd.DataFrame], fold_of: dict[str, int]
    ) -> None:
        self.task, self.recipe, self.frames, self.fold_of = task, recipe, frames, fold_of
        self.constant = task.constant(frames["train"])
        # One frame for all the jobs that read it, which is then hashed once.
        self.training, self.held_out = cache(self._training), cache(self._held_out)
        self.unlabelled = cache(lambda split: task.unlabelled(self.labelled(split)))

    def training_sets(self, cv_folds: int, full_runs: int) -> list[TrainingSet]:
        if "dev" not in self.frames or self.recipe.final_on_dev:
            cv_folds = max(cv_folds, 1)  # or nothing would be left to score
        seed = self.recipe.seed * 1000
        folds = [
            TrainingSet(f"fold {fold + 1}", fold, seed + 100 + fold) for fold in range(cv_folds)
        ]
        return folds + [TrainingSet(f"all data {n + 1}", None, seed + n) for n in range(full_runs)]

    def in_fold(self, fold: int) -> np.ndarray:
        """Which training rows the fold holds out."""
        train = self.frames["train"]
        if self.recipe.grouped:
            return (train["headline"].map(self.fold_of) == fold).to_numpy()
        units = pd.factorize(train["pair"])[0] if "pair" in train else np.arange(len(train))
        return random_folds(units.max() + 1, self.recipe.folds, self.recipe.seed)[units] == fold

    def labelled(self, split: str) -> pd.DataFrame:
        return self.frames["train" if split == "oof" else split]

    def dev_to_fit(self) -> pd.DataFrame:
        """The labelled dev rows that give nothing away about test."""
        dev = self.frames["dev"]
        dev = self.task.without(dev, self.frames.get("test", dev[:0]))
        return dev[dev[self.task.label].notna()]

    def _training(self, fold: int | None, with_dev: bool = True) -> dict[str, pd.DataFrame]:
        """The labelled rows, by source: `main`, and `funlines` if it joins."""
        train, recipe = self.frames["train"], self.recipe
        sources = {"main": train}
        if recipe.funlines and "funlines" in self.frames:
            sources["funlines"] = self.frames["funlines"]
        if fold is not None and recipe.grouped:
            of_fold = [headline for headline, own in self.fold_of.items() if own == fold]
            held_out = pd.concat([train[self.in_fold(fold)], pd.DataFrame({"headline": of_fold})])
            sources = {name: self.task.without(rows, held_out) for name, rows in sources.items()}
        elif fold is not None:
            sources["main"] = train[~self.in_fold(fold)]
        elif with_dev and self._trains_on_dev:
            sources["main"] = pd.concat([train, self.dev_to_fit()], ignore_index=True)
        return {name: self._thinned(rows) for name, rows in sources.items()}

    def _held_out(self, fold: int | None) -> dict[str, pd.DataFrame]:
        """The rows that this fold's models predict, without their labels."""
        rows = {split: self.unlabelled(split) for split in HELD_OUT[1:] if split in self.frames}
        if fold is not None:
            rows["oof"] = self.task.unlabelled(self.frames["train"][self.in_fold(fold)])
        elif self._trains_on_dev:
            del rows["dev"]
        return rows

    @property
    def _trains_on_dev(self) -> bool:
        return self.recipe.final_on_dev and "dev" in self.frames

    def _thinned(self, rows: pd.DataFrame) -> pd.DataFrame:
        if self.recipe.train_share == 1 or rows.empty:
            return rows
        steps = min(_SHARE_STEPS, rows["headline"].nunique())
        step = rows["headline"].map(assign_folds(rows["headline"], steps, self.recipe.seed + 1))
        return rows[step < self.recipe.train_share * steps]
