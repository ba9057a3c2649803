"""A ridge head on the states of several layers, which it chooses among on held-out headlines."""

from typing import NamedTuple

import numpy as np

_PENALTIES = np.logspace(-1, 2, 7)  # for each standardised feature


class Design(NamedTuple):
    """Each example is the states of one text, or those of one text minus another's."""

    first: np.ndarray
    second: np.ndarray  # -1 for none
    targets: np.ndarray  # centred on zero
    weights: np.ndarray
    held_out: np.ndarray


class RidgeHead(NamedTuple):
    weights: np.ndarray  # [layer, feature]
    bias: float
    shares: np.ndarray  # of each layer
    penalties: np.ndarray
    held_out: np.ndarray
    """Each text's score from the fit that left the held-out examples out."""


def fit_ridge_head(states: np.ndarray, design: Design) -> RidgeHead:
    """`states` is [text, layer, feature]. Each layer gets a ridge, and they are blended."""
    from scipy.optimize import nnls

    held, layers = design.held_out, range(states.shape[1])
    root = np.sqrt(design.weights[held])
    trials, penalties = [], []
    for layer in layers:
        features = _standardised(states[:, layer])[0]
        scores = features @ _ridge(features, design, ~held, _PENALTIES)
        misses = (_of_examples(scores, design, held) - design.targets[held, None]) * root[:, None]
        best = np.square(misses).sum(0).argmin()
        trials.append(scores[:, best])
        penalties.append(_PENALTIES[best])
    tried = np.column_stack(trials)
    shares = nnls(_of_examples(tried, design, held) * root[:, None], design.targets[held] * root)[0]
    # The penalty has set the scale. Where no layer helps, none is preferred.
    shares = shares / shares.sum() if shares.any() else np.full(len(layers), 1 / len(layers))

    weights, bias = np.zeros(states.shape[1:]), 0.0
    for layer in np.flatnonzero(shares).tolist():
        features, centre, scale = _standardised(states[:, layer])
        found = _ridge(features, design, np.ones_like(held), np.array([penalties[layer]]))
        weights[layer] = shares[layer] * found[:, 0] / scale
        bias -= weights[layer] @ centre
    return RidgeHead(weights, bias, shares, np.array(penalties), tried[:-1] @ shares)


def _standardised(states: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """With a last row of zeros, which stands for no text."""
    features = np.zeros((len(states) + 1, states.shape[1]), np.float32)
    features[:-1] = states
    centre = features[:-1].mean(0, dtype=float)
    features[:-1] -= centre.astype(np.float32)
    scale = np.sqrt(np.einsum("ij,ij->j", features, features) / len(states))
    scale[scale < 1e-6] = 1
    return np.divide(features, scale, out=features), centre, scale


def _of_examples(by_text: np.ndarray, design: Design, chosen: np.ndarray) -> np.ndarray:
    found = by_text[design.first[chosen]]
    return np.subtract(found, by_text[design.second[chosen]], out=found)


def _ridge(
    features: np.ndarray, design: Design, chosen: np.ndarray, penalties: np.ndarray
) -> np.ndarray:
    """[feature, penalty]. As copies of one target, all penalties share one matrix product."""
    from sklearn.linear_model import Ridge

    targets = np.tile(design.targets[chosen, None], len(penalties)).astype(np.float32)
    model = Ridge(
        penalties * features.shape[1], fit_intercept=False, copy_X=False, solver="cholesky"
    )
    model.fit(_of_examples(features, design, chosen), targets, design.weights[chosen])
    return model.coef_.reshape(len(penalties), -1).T
