"""Subtask 2 from both kinds of model: the first edit's lead, and the classifiers' margin."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from competition.data.folds import assign_folds
from competition.ensemble.stacking import FOLDS
from competition.tasks import PAIRS


class PairBlend(NamedTuple):
    """It has no intercept, so swapping the sides flips the answer."""

    lead: float
    margin: float

    def __call__(self, lead: np.ndarray, margin: np.ndarray) -> np.ndarray:
        return self.lead * lead + self.margin * margin


def fit_pair_blend(
    pairs: pd.DataFrame, lead: np.ndarray, margin: np.ndarray, seed: int = 0
) -> tuple[PairBlend, np.ndarray]:
    """The blend, and each pair's margin from a blend that was fitted without its headline."""
    sign = 2 * PAIRS.targets(pairs) - 1
    folds = pairs["headline"].map(assign_folds(pairs["headline"], FOLDS, seed)).to_numpy()
    crossed = np.zeros(len(pairs))
    for own in (folds == fold for fold in range(FOLDS)):
        crossed[own] = _fit(lead[~own], margin[~own], sign[~own])(lead[own], margin[own])
    return _fit(lead, margin, sign), crossed


def _fit(lead: np.ndarray, margin: np.ndarray, sign: np.ndarray) -> PairBlend:
    from scipy.optimize import nnls

    weights = nnls(np.column_stack([lead, margin]), sign)[0]
    return PairBlend(*(weights / weights.sum()).tolist()) if weights.any() else PairBlend(1.0, 0.0)
