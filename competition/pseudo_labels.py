"""Pseudo-labels, and the weights that add their weak loss (equation 1) to the cross-entropy."""

import numpy as np
import pandas as pd

from competition.errors import FunnierError


def pseudo_label(unlabelled_pairs: pd.DataFrame, logits: np.ndarray) -> pd.DataFrame:
    """The pairs, each labelled with the teacher's most probable class of 0, 1 and 2.

    Any grades are blanked, so that no later stage can learn from a held-out file's judges.
    """
    if logits.shape != (len(unlabelled_pairs), 3) or not np.isfinite(logits).all():
        raise FunnierError("Pseudo-labels need three finite logits for each pair from the teacher.")
    return unlabelled_pairs.assign(
        label=logits.argmax(axis=1).astype(float),
        grades1="",
        grades2="",
        grade1=np.nan,
        grade2=np.nan,
    )


def weak_weights(n_labelled: int, n_unlabelled: int, alpha: float) -> tuple[float, float]:
    """The loss weight of a labelled row and of a pseudo-labelled row.

    The mean of weight * loss over all rows is then CE + alpha * L_w, each term a mean over its
    own rows, and the mean over a shuffled batch is an unbiased estimate of it.
    """
    total = n_labelled + n_unlabelled
    return (
        total / n_labelled if n_labelled else 0.0,
        alpha * total / n_unlabelled if n_unlabelled else 0.0,
    )
