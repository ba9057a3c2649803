"""Stacking: fit combiners on held-out scores, and choose one by nested grouped CV."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from competition import linear
from competition.data.folds import assign_folds
from competition.ensemble.boosting import fit_trees
from competition.ensemble.combiner import Combiner
from competition.features import FEATURES, WordGrades
from competition.tasks import EDITS, Task

Kind = Literal["mean", "linear", "ridge", "lightgbm", "setups"]
ONLY_FOR = {"lightgbm": "edits", "setups": "unfun"}
FOLDS = 5


class Stacked(NamedTuple):
    chosen: str
    combiner: Combiner
    candidates: dict[str, float]
    """Each combiner's cross-validated `task.loss`. The lowest of several is a little too good."""
    nested: pd.Series
    """Each row's score from a combiner that was chosen and fitted without its headline."""
    left_out: dict[str, str]


def stack(
    scores: pd.DataFrame,
    edits: pd.DataFrame,
    weights: Mapping[str, float],
    kinds: Sequence[Kind],
    graded: pd.DataFrame,
    seed: int = 0,
    task: Task = EDITS,
) -> Stacked:
    """`scores` and `edits`, the task's rows, share an index and have at least FOLDS headlines.

    `weights` are those of the plain mean. For `lightgbm`, `edits` has the FEATURES, and `graded`
    holds the edits, with their `source`, that give words a mean grade. Of equal kinds, the first
    wins.
    """
    problem = _Problem(task, scores, edits, weights, graded, seed)

    def best(hidden: frozenset[int]) -> Kind:
        return min(kinds, key=lambda kind: problem.loss(kind, hidden)) if kinds[1:] else kinds[0]

    nested = np.zeros(len(edits))
    for fold in range(FOLDS):
        nested[problem.fold == fold] = problem.predict(best(frozenset([fold])), frozenset(), fold)
    chosen = best(frozenset())
    return Stacked(
        chosen,
        problem.fit(chosen, frozenset()),
        {kind: problem.loss(kind, frozenset()) for kind in kinds},
        pd.Series(nested, problem.rows.index),
        _useless(task, problem.scores, problem.targets),
    )


class _Problem:
    """`hidden` names the folds whose labels a step may not see."""

    def __init__(
        self,
        task: Task,
        scores: pd.DataFrame,
        rows: pd.DataFrame,
        weights: Mapping[str, float],
        graded: pd.DataFrame,
        seed: int,
    ) -> None:
        self.task, self.weights = task, weights
        self.rows, self.graded = _in_content_order(task, rows), graded
        self.scores = scores.loc[self.rows.index, sorted(scores)]
        self.targets = task.targets(self.rows)
        self.fold_of = assign_folds(self.rows["headline"], FOLDS, seed)
        self.fold = self.rows["headline"].map(self.fold_of).to_numpy()
        self.fit, self.predict = cache(self._fit), cache(self._predict)
        self.words = cache(self._words)

    def loss(self, kind: Kind, hidden: frozenset[int]) -> float:
        folds = [fold for fold in range(FOLDS) if fold not in hidden]
        scores = np.concatenate([self.predict(kind, hidden, fold) for fold in folds])
        targets = np.concatenate([self.targets[self.fold == fold] for fold in folds])
        return self.task.loss(scores, targets)

    def _predict(self, kind: Kind, hidden: frozenset[int], fold: int) -> np.ndarray:
        own = self.fold == fold
        return self.fit(kind, hidden | {fold}).predict(self.scores[own], self.rows[own], self.task)

    def _words(self, hidden: frozenset[int]) -> WordGrades:
        seen = self.graded[~self.graded["headline"].map(self.fold_of).isin(hidden)]
        return WordGrades.of(seen.sort_values("grade", ignore_index=True))

    def _fit(self, kind: Kind, hidden: frozenset[int]) -> Combiner:
        seen = ~np.isin(self.fold, list(hidden))
        rows, scores, targets = self.rows[seen], self.scores[seen], self.targets[seen]
        scores = scores.drop(columns=list(_useless(self.task, scores, targets)))
        mean = Combiner.mean({name: self.weights[name] for name in scores if name in self.weights})
        if kind == "mean":
            return mean
        if kind == "setups":
            weights, intercept = linear.for_both_setups(scores, rows)
        else:
            fit = linear.ridge if kind == "ridge" else linear.non_negative
            weights, intercept = fit(self.task, scores.to_numpy(), targets)
        blend = Combiner(dict(zip(scores.columns, weights.tolist(), strict=True)), intercept)
        if not any(blend.weights[name] for name in mean.weights):
            blend = mean  # or it would be a constant
        if kind != "lightgbm":
            return blend
        # A training row's word grade leaves out the row's own fold too.
        folds, words = self.fold[seen], np.zeros((len(targets), 2))
        for fold in set(folds.tolist()):
            words[folds == fold] = self.words(hidden | {fold})(rows["edit"][folds == fold])
        table, errors = blend.table(scores, rows, words), targets - blend.blend(scores)
        trees = fit_trees(table, errors, [FEATURES.index("cluster")])
        return replace(blend, trees=trees, words=self.words(hidden))


def _useless(task: Task, scores: pd.DataFrame, targets: np.ndarray) -> dict[str, str]:
    """The members that a constant beats, unless that is all of them.

    A logit is not judged so: it can be too sure of itself, and still right.
    """
    if not task.is_regression:
        return {}
    errors = {str(name): task.loss(own.to_numpy(), targets) for name, own in scores.items()}
    bad = {
        name: f"its held-out RMSE, {rmse:.3f}, is no better than a constant's"
        for name, rmse in errors.items()
        if rmse >= task.constant_loss(targets)
    }
    return bad if len(bad) < len(errors) else {}


def _in_content_order(task: Task, rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(key=task.sort_keys(rows)).sort_values(["key", task.label])
