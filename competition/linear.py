"""Linear fits, as weights and a bias on the inputs as they were given."""

import numpy as np
import pandas as pd

from competition.tasks import Task
from competition.tasks.unfun import distinct, pairs_of

Fit = tuple[np.ndarray, float]
_RIDGE_ALPHA = 10.0


def ridge(task: Task, inputs: np.ndarray, targets: np.ndarray) -> Fit:
    from sklearn.linear_model import Ridge

    if not task.is_regression:
        return logistic(inputs, targets, intercept=not task.is_symmetric)
    # The penalty is set for Humicroedit's grades, whose variance is a third.
    model = Ridge(_RIDGE_ALPHA * (3 * targets.var() if task.has_own_scale else 1)).fit(
        inputs, targets
    )
    return model.coef_, float(model.intercept_)


def non_negative(task: Task, inputs: np.ndarray, targets: np.ndarray) -> Fit:
    from sklearn.linear_model import LinearRegression

    model = LinearRegression(positive=True, fit_intercept=not task.is_symmetric)
    model.fit(inputs, targets - 0.5 * task.is_symmetric)
    if task.is_regression:
        return model.coef_, float(model.intercept_)
    scale, bias = ridge(task, inputs @ model.coef_[:, None], targets)
    return scale * model.coef_, bias


def logistic(
    inputs: np.ndarray,
    chances: np.ndarray,
    weights: np.ndarray | float = 1.0,
    inverse_penalty: float = 1.0,
    intercept: bool = True,
) -> Fit:
    """On standardised inputs. A row is a yes and a no, each weighted by its chance."""
    from sklearn.linear_model import LogisticRegression

    centre = inputs.mean(0) * intercept
    scale = np.sqrt(((inputs - centre) ** 2).mean(0))
    scale[scale < 1e-9] = 1
    shares = np.concatenate([weights * chances, weights * (1 - chances)])
    # Each class keeps a row, even of no weight: scikit-learn refuses a single class.
    kept = (shares > 0) | (np.arange(len(shares)) % len(inputs) == 0)
    rows = np.tile(np.arange(len(inputs)), 2)[kept]
    model = LogisticRegression(C=inverse_penalty, max_iter=1000, fit_intercept=intercept)
    model.fit(((inputs - centre) / scale)[rows], np.repeat([1, 0], len(inputs))[kept], shares[kept])
    found = model.coef_[0] / scale
    return found, float(np.sum(model.intercept_) - found @ centre)


def logistic_by_setup(
    features: pd.DataFrame, rows: pd.DataFrame, setup: str, inverse_penalty: float = 1.0
) -> Fit:
    """For Unfun's `single` or `paired` setup. `features` is by text.

    Trained on both orders, a linear layer on two sides comes to one on their difference.
    """
    if setup == "single":
        rows = distinct(rows)
        inputs = features.loc[rows["text"]].to_numpy()
        return logistic(
            inputs, rows["label"].to_numpy(), rows["weight"].to_numpy(), inverse_penalty
        )
    funny, serious = (features.loc[texts].to_numpy() for _, texts in pairs_of(rows).items())
    lead = np.vstack([funny - serious, serious - funny])
    return logistic(lead, np.repeat([1.0, 0.0], len(funny)), 1.0, inverse_penalty, intercept=False)


def for_both_setups(scores: pd.DataFrame, rows: pd.DataFrame) -> Fit:
    """The mean of the two setups' directions, scaled and shifted to be a single-setup logit."""
    features = scores.groupby(rows["text"].to_numpy()).first()
    directions = [logistic_by_setup(features, rows, setup)[0] for setup in ("single", "paired")]
    direction = sum(each / ((features @ each).std() or 1.0) for each in directions)
    scale, bias = logistic_by_setup((features @ direction).to_frame(), rows, "single")
    return scale * direction, bias
