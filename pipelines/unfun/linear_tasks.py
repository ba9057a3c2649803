"""The jobs that fit a few weights on stored numbers. No test label reaches them."""

from typing import Any

import numpy as np
import pandas as pd

from competition.analysis.errors import paired_hits, single_hits
from competition.errors import DivergedError
from pipelines.jobs import Done, Work
from pipelines.unfun.network_tasks import SURPRISAL, VALUES, values_of
from pipelines.unfun.pairs import labelled_texts, texts_of

_INVERSE_PENALTIES = (1e-4, 1e-3, 1e-2, 1e-1)
_MARKS = ".,:;!?'\"-$%("


def surface_features(texts: list[str]) -> pd.DataFrame:
    """Case, punctuation and length: what a model could use without reading a word."""

    def of(text: str) -> list[float]:
        case = sum(map(str.isupper, text)) / len(text), text.istitle()
        length = len(text), len(text.split()), len(text) / len(text.split())
        return [*case, *length, not text[-1].isalnum(), *map(text.count, _MARKS)]

    return pd.DataFrame(map(of, texts), texts, dtype=float)


def surface_baseline(
    work: Work, setup: str, train: pd.DataFrame, validation: pd.DataFrame, texts: list[str]
) -> dict[str, Any]:
    features = surface_features(sorted({*texts_of(train), *texts_of(validation), *texts}))
    return _probe(work, features, setup, train, validation, texts)


def frozen_classifier(
    work: Work,
    features: list[Done],
    setup: str,
    train: pd.DataFrame,
    validation: pd.DataFrame,
    texts: list[str],
) -> dict[str, Any]:
    return _probe(work, _joined(features), setup, train, validation, texts)


def likelihood_threshold(
    work: Work, train: pd.DataFrame, known: Done, test: Done
) -> dict[str, Any]:
    """A headline is funny if it is less likely than the threshold that is best on `train`."""
    rows = labelled_texts(train)
    nats = values_of(known)[0].reindex(rows["text"]).to_numpy()
    gains = (rows["weight"] * (1 - 2 * rows["label"])).groupby(nats).sum().cumsum()
    best = int(gains.to_numpy().argmax())
    threshold = float(gains.index[best : best + 2].to_numpy().mean())
    scores = (values_of(test)[[0]] - threshold) / (nats.std() or 1.0)
    work.save_predictions({VALUES: (scores.index.tolist(), scores.to_numpy())})
    return {"threshold": threshold}


def blend(
    work: Work, members: dict[str, list[Done]], surprisal: list[Done], validation: pd.DataFrame
) -> dict[str, Any]:
    """Our model, weighed on `validation`. `steps` holds the scores of the steps that lead to it."""
    alive = {name: jobs for name, jobs in members.items() if not any(j.failure for j in jobs)}
    if not alive:
        raise DivergedError("None of its members trained.")
    features = pd.DataFrame({name: _joined(jobs)[0] for name, jobs in alive.items()})
    steps = {f"{name} alone": features[name] for name in alive}
    if len(alive) > 1:
        steps["mean of the members"] = features.mean(axis=1)
    weights, bias = _calibrated(features, validation)
    steps["weights and threshold from validation"] = scores = features @ weights + bias
    if surprisal:
        features = features.join(_joined(surprisal)[SURPRISAL])
        weights, bias = _calibrated(features, validation)
        steps["the same, with surprisal"] = scores = features @ weights + bias
    texts = scores.index.tolist()
    tried = pd.DataFrame(steps).reindex(texts).to_numpy()
    work.save_predictions({VALUES: (texts, scores.to_numpy()[:, None]), "steps": (texts, tried)})
    return {
        "steps": list(steps),
        "weights": dict(zip(alive, weights.tolist(), strict=False)),
        "surprisal": weights[len(alive) :].tolist(),
        "bias": bias,
    }


def _joined(parts: list[Done]) -> pd.DataFrame:
    values = pd.concat(map(values_of, parts))
    return values[~values.index.duplicated()]


def _calibrated(features: pd.DataFrame, pairs: pd.DataFrame) -> tuple[np.ndarray, float]:
    """The mean of the two setups' directions, scaled and shifted to be a single-setup logit."""
    spread = features.loc[texts_of(pairs)]
    directions = [_logistic(features, pairs, setup, 1.0)[0] for setup in ("single", "paired")]
    direction = sum(each / ((spread @ each).std() or 1.0) for each in directions)
    scale, bias = _logistic((features @ direction).to_frame(), pairs, "single", 1.0)
    return scale * direction, bias


def _probe(
    work: Work,
    features: pd.DataFrame,
    setup: str,
    train: pd.DataFrame,
    validation: pd.DataFrame,
    texts: list[str],
) -> dict[str, Any]:
    fits = {c: _logistic(features, train, setup, c) for c in _INVERSE_PENALTIES}
    scores = {c: features @ weights + bias for c, (weights, bias) in fits.items()}
    judge = single_hits if setup == "single" else paired_hits
    best = max(scores, key=lambda c: judge(validation, scores[c]).mean())
    # Equal features must tie, whatever rounding the matrix product did.
    work.save_predictions({VALUES: (texts, scores[best][texts].to_numpy()[:, None].round(10))})
    return {"inverse_penalty": best}


def _logistic(
    features: pd.DataFrame, pairs: pd.DataFrame, setup: str, inverse_penalty: float
) -> tuple[np.ndarray, float]:
    """Weights and bias on the features as given.

    Trained on both orders, a linear layer on two sides comes to one on their difference.
    """
    from sklearn.linear_model import LogisticRegression

    if setup == "single":
        rows = labelled_texts(pairs)
        inputs, labels, weights = (
            features.loc[rows["text"]].to_numpy(),
            rows["label"],
            rows["weight"],
        )
    else:
        lead = features.loc[pairs["funny"]].to_numpy() - features.loc[pairs["serious"]].to_numpy()
        inputs, labels, weights = np.vstack([lead, -lead]), np.repeat([1, 0], len(lead)), None
    centre, scale = inputs.mean(0), inputs.std(0)
    scale[scale < 1e-9] = 1
    model = LogisticRegression(C=inverse_penalty, max_iter=1000, fit_intercept=setup == "single")
    model.fit((inputs - centre) / scale, labels, weights)
    found = model.coef_[0] / scale
    return found, float(np.sum(model.intercept_) - found @ centre)
