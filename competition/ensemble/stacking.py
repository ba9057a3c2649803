"""Stacking: fit combiners on out-of-fold scores, and choose one by nested grouped CV."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from competition.data.folds import assign_folds
from competition.data.humicroedit import edit_keys
from competition.ensemble.boosting import fit_trees
from competition.ensemble.combiner import Combiner
from competition.ensemble.features import FEATURES, WordGrades

Kind = Literal["mean", "linear", "ridge", "lightgbm"]
FOLDS = 5
_RIDGE_ALPHA = 10.0


class Stacked(NamedTuple):
    chosen: str
    combiner: Combiner
    candidates: dict[str, float]
    """Each combiner's cross-validated RMSE. The lowest of several is a little too good."""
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
) -> Stacked:
    """`scores` and `edits` share an index, and have at least FOLDS headlines.

    `weights` are those of the plain mean. For `lightgbm`, `edits` has the FEATURES, and `graded`
    holds the edits, with their `source`, that give words a mean grade. Of equal kinds, the first
    wins.
    """
    problem = _Problem(scores, edits, weights, graded, seed)
    nested = np.zeros(len(edits))
    for fold in range(FOLDS):
        inner = {kind: problem.rmse(kind, frozenset([fold])) for kind in kinds}
        best = min(kinds, key=inner.__getitem__)
        nested[problem.fold == fold] = problem.predict(best, frozenset(), fold)
    candidates: dict[str, float] = {kind: problem.rmse(kind, frozenset()) for kind in kinds}
    chosen = min(kinds, key=candidates.__getitem__)
    return Stacked(
        chosen,
        problem.fit(chosen, frozenset()),
        candidates,
        pd.Series(nested, problem.edits.index),
        _useless(problem.scores, problem.grades),
    )


class _Problem:
    """`hidden` names the folds whose labels a step may not see."""

    def __init__(
        self,
        scores: pd.DataFrame,
        edits: pd.DataFrame,
        weights: Mapping[str, float],
        graded: pd.DataFrame,
        seed: int,
    ) -> None:
        self.edits = _in_content_order(edits)
        self.graded = _in_content_order(graded).reset_index(drop=True)
        self.scores, self.weights = scores.loc[self.edits.index, sorted(scores)], weights
        self.grades = self.edits["grade"].to_numpy()
        fold_of = assign_folds(self.edits["headline"], FOLDS, seed)
        self.fold = self.edits["headline"].map(fold_of).to_numpy()
        self.graded_fold = self.graded["headline"].map(fold_of).to_numpy()
        self.fit, self.predict = cache(self._fit), cache(self._predict)
        self.words = cache(self._words)

    def rmse(self, kind: Kind, hidden: frozenset[int]) -> float:
        errors = [
            self.predict(kind, hidden, fold) - self.grades[self.fold == fold]
            for fold in range(FOLDS)
            if fold not in hidden
        ]
        return float(np.sqrt(np.mean(np.concatenate(errors) ** 2)))

    def _predict(self, kind: Kind, hidden: frozenset[int], fold: int) -> np.ndarray:
        rows = self.fold == fold
        return self.fit(kind, hidden | {fold}).predict(self.scores[rows], self.edits[rows])

    def _words(self, hidden: frozenset[int]) -> WordGrades:
        return WordGrades.of(self.graded[~np.isin(self.graded_fold, list(hidden))])

    def _fit(self, kind: Kind, hidden: frozenset[int]) -> Combiner:
        seen = ~np.isin(self.fold, list(hidden))
        scores, grades = self.scores[seen], self.grades[seen]
        scores = scores.drop(columns=list(_useless(scores, grades)))
        if kind == "mean":
            return Combiner.mean({name: self.weights[name] for name in scores})
        blend = _least_squares(scores, grades, ridge=kind == "ridge")
        if kind != "lightgbm":
            return blend
        # A training row's word grade leaves out the row's own fold too.
        edits, folds, words = self.edits[seen], self.fold[seen], np.zeros((len(grades), 2))
        for fold in set(folds.tolist()):
            words[folds == fold] = self.words(hidden | {fold})(edits["edit"][folds == fold])
        table, errors = blend.table(scores, edits, words), grades - blend.blend(scores)
        trees = fit_trees(table, errors, [FEATURES.index("cluster")])
        return replace(blend, trees=trees, words=self.words(hidden))


def _least_squares(scores: pd.DataFrame, grades: np.ndarray, ridge: bool) -> Combiner:
    """Ridge, or else with no negative weight."""
    from scipy.optimize import nnls

    centre = scores.to_numpy().mean(0)
    inputs, targets = scores.to_numpy() - centre, grades - grades.mean()
    if ridge:
        gram = inputs.T @ inputs + _RIDGE_ALPHA * np.eye(len(centre))
        weights = np.linalg.solve(gram, inputs.T @ targets)
    else:
        weights = nnls(inputs, targets)[0]
    named = dict(zip(scores.columns, weights.tolist(), strict=True))
    return Combiner(named, float(grades.mean() - centre @ weights))


def _useless(scores: pd.DataFrame, grades: np.ndarray) -> dict[str, str]:
    """The members that the mean grade beats, unless that is all of them."""
    errors = (scores.sub(grades, axis=0) ** 2).mean() ** 0.5
    bad = {
        str(name): f"its held-out RMSE, {rmse:.3f}, is no better than a constant's"
        for name, rmse in errors.items()
        if rmse >= grades.std()
    }
    return bad if len(bad) < len(errors) else {}


def _in_content_order(edits: pd.DataFrame) -> pd.DataFrame:
    return edits.assign(key=edit_keys(edits)).sort_values(["key", "grade"])
