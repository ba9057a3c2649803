"""What every task says about its rows."""

from typing import Any

import numpy as np
import pandas as pd

from competition.analysis.statistics import Transform, bootstrap_interval
from competition.models.examples import Text


class Task:
    """A row has an `id`, and a `headline` by which it is grouped into folds.

    A model gives each row a *score*. The defaults here are those of a yes-or-no task, whose score
    is a logit.
    """

    name: str
    """That of its stage in a recipe."""
    key = ""
    """Its key in TASKS, where that is not its name."""
    label = "label"
    """The column that holds the answer."""
    metric = "accuracy"
    transform: Transform | None = None
    """From the mean of `per_row` to the metric."""
    is_regression = False
    has_own_scale = False
    """Whether its grades can be of any size."""
    is_symmetric = False
    """Whether a score changes sign with the order of a row's sides, and so has no intercept."""

    def __init__(self) -> None:
        self.key = self.key or self.name

    def texts(self, rows: pd.DataFrame) -> list[Text]:
        """Each row as one or two sentences."""
        raise NotImplementedError

    def targets(self, rows: pd.DataFrame) -> np.ndarray:
        """What each labelled row teaches: a grade, or the chance of yes, from 0 to 1."""
        raise NotImplementedError

    def taught(self, rows: pd.DataFrame, scores: np.ndarray) -> pd.DataFrame:
        """The rows, with a teacher's scores as their labels."""
        raise NotImplementedError

    def recombined(self, rows: pd.DataFrame, count: int, seed: int) -> pd.DataFrame:
        """The rows and up to `count` new ones that are made of their words, without labels."""
        raise NotImplementedError

    def answers(self, scores: np.ndarray) -> np.ndarray:
        """What users get as `pred`."""
        raise NotImplementedError

    def per_row(self, rows: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
        """Of rows with a label and `pred`: those that count, and a value for each."""
        raise NotImplementedError

    def constant(self, training: pd.DataFrame) -> float:
        """The best answer that reads no text."""
        raise NotImplementedError

    def bounded(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def loss(self, scores: np.ndarray, targets: np.ndarray) -> float:
        """What a combiner is chosen by. Lower is better."""
        return float(np.mean(np.logaddexp(0, scores) - targets * scores))

    def constant_loss(self, targets: np.ndarray) -> float:
        return float(np.log(2))

    def unlabelled(self, rows: pd.DataFrame) -> pd.DataFrame:
        """What a model gets of held-out rows."""
        return rows.filter(regex=r"^(?!grade|label)")

    def without(self, rows: pd.DataFrame, held_out: pd.DataFrame) -> pd.DataFrame:
        """The rows that give nothing away about `held_out`."""
        return rows[~rows["headline"].isin(held_out["headline"])]

    def sort_keys(self, rows: pd.DataFrame) -> pd.Series:
        """Orders rows by their content, so that ids and row order cannot matter."""
        return pd.Series([text[:2] for text in self.texts(rows)], rows.index, dtype=object)

    def drawn(self, rows: pd.DataFrame, count: int) -> pd.DataFrame:
        """A fair draw of distinct rows, by their content."""
        order = pd.util.hash_array(self.sort_keys(rows).astype(str).to_numpy(dtype=object))
        return rows.iloc[np.unique(order, return_index=True)[1][:count]]

    def metrics(self, rows: pd.DataFrame, values: np.ndarray) -> dict[str, Any]:
        return {"n": len(values), self.metric: float(values.mean())}

    def evaluate(
        self, rows: pd.DataFrame, constant: float | None = None, level: float = 0.95
    ) -> dict[str, Any] | None:
        """The metrics, an interval by headline, and the metric of always answering `constant`.

        None if no row has a label.
        """
        counted, values = self.per_row(rows)
        if counted.empty:
            return None
        found = self.metrics(counted, values)
        _, *bounds = bootstrap_interval(
            values, counted["headline"], level, transform=self.transform
        )
        if np.isfinite(bounds[0]):
            found |= {"interval": bounds, "level": level}
        if constant is not None:
            found["constant"] = self.metrics(*self.per_row(rows.assign(pred=constant)))[self.metric]
        return found


class Regression(Task):
    """A task whose score is a grade."""

    metric = "rmse"
    transform = np.sqrt
    is_regression = True

    def answers(self, scores: np.ndarray) -> np.ndarray:
        return self.bounded(scores)

    def per_row(self, rows: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
        rows = rows[rows[self.label].notna()]
        return rows, ((rows["pred"] - rows[self.label]) ** 2).to_numpy()

    def constant(self, training: pd.DataFrame) -> float:
        return float(np.sort(training[self.label]).mean())

    def loss(self, scores: np.ndarray, targets: np.ndarray) -> float:
        return float(np.sqrt(np.mean((scores - targets) ** 2)))

    def constant_loss(self, targets: np.ndarray) -> float:
        return float(targets.std())


def main_metric(scores: dict[str, Any]) -> str:
    return "rmse" if "rmse" in scores else "accuracy"


def beats_constant(scores: dict[str, Any]) -> bool:
    """True as well where the constant's score is not known."""
    if "constant" not in scores:
        return True
    lead = scores[main_metric(scores)] - scores["constant"]
    return bool(-lead > 1e-9 if "rmse" in scores else lead > 1e-9)
