"""What the edit scorers' jobs do."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from competition.data.corpus import without_headlines
from competition.data.grades import MAX_GRADE
from competition.ensemble.combiner import Combiner
from competition.ensemble.screening import Screened, screen
from competition.errors import DivergedError
from competition.models.examples import Examples
from competition.models.forms import edit_examples, edit_texts
from competition.models.settings import ModelSettings
from pipelines.fitting import fit
from pipelines.jobs import Done, Work
from pipelines.semeval.splits import HELD_OUT

if TYPE_CHECKING:
    from competition.models.network import Network

TRANSFER = "transfer"
Members = Mapping[str, Mapping[str, Done]]
"""Finished jobs, by member and run."""
# Unfun has no grades. Its edits are put this far above and below the mean: about one deviation.
_UNFUN_LEAD = 0.5


def train_edit_scorer(
    work: Work,
    settings: ModelSettings,
    form: str,
    judge_weights: bool,
    centre_funlines: bool,
    training: dict[str, pd.DataFrame],
    held_out: dict[str, pd.DataFrame],
    seed: int,
    keep: bool,
    adapt_epochs: int = 0,
    unfun: pd.DataFrame | None = None,
    unfun_weight: float = 0.0,
    teachers: Members | None = None,
    pseudo_weight: float = 0.0,
) -> dict[str, Any]:
    examples = graded_examples(training, form, judge_weights, centre_funlines)
    if unfun is not None:
        grades = _mean_grade(training) + _UNFUN_LEAD * unfun["towards"].to_numpy()
        examples += scored_examples(unfun, grades, form, unfun_weight)
    if teachers:
        scores = member_scores(teachers).scores["test"]
        scored = (held_out[split] for split in ("oof", "dev") if split in held_out)
        unlabelled = without_headlines(held_out["test"], *scored)
        grades = Combiner.mean(dict.fromkeys(scores, 1.0)).predict(scores.loc[unlabelled["id"]])
        examples += scored_examples(unlabelled, grades, form, pseudo_weight)
    create = _adapted(work, settings, training, adapt_epochs, seed) if adapt_epochs else None
    return fit(work, settings, examples, to_predict(held_out, form), seed, keep, create)


def graded_examples(
    training: dict[str, pd.DataFrame], form: str, judge_weights: bool, centre_funlines: bool
) -> Examples:
    examples = edit_examples(training["main"], form, None, judge_weights)
    if "funlines" in training:
        centre = _mean_grade(training) if centre_funlines else None
        examples += edit_examples(training["funlines"], form, centre, judge_weights)
    return examples


def scored_examples(edits: pd.DataFrame, scores: np.ndarray, form: str, weight: float) -> Examples:
    """Edits whose grades come from a model or a rule."""
    examples = edit_examples(edits.assign(grade=scores.clip(0, MAX_GRADE), grades=""), form)
    return Examples.of(examples.ids, examples.texts, examples.targets, weight)


def to_predict(held_out: dict[str, pd.DataFrame], form: str) -> dict[str, Examples]:
    return {
        split: Examples.of(rows["id"].tolist(), edit_texts(rows, form))
        for split, rows in held_out.items()
    }


def member_scores(members: Members) -> Screened:
    """The sound members' scores. Diverged jobs are among those left out."""
    found: dict[str, dict[str, dict[str, pd.Series]]] = {name: {} for name in members}
    failed = {}
    for name, runs in members.items():
        for run, done in runs.items():
            if done.failure:
                failed[f"{name}/{run}"] = f"it diverged ({done.failure.rstrip('.')})"
            else:
                parts = ((split, done.predictions(split)) for split in (*HELD_OUT, TRANSFER))
                found[name][run] = {split: part[0] for split, part in parts if part is not None}
    if not any(found.values()):
        causes = (done.failure for runs in members.values() for done in runs.values())
        raise DivergedError(f"No edit scorer trained: {next(causes)}")
    scores, left_out = screen(found)
    return Screened(scores, failed | left_out)


def _mean_grade(training: dict[str, pd.DataFrame]) -> float:
    return np.sort(training["main"]["grade"]).mean()


def _adapted(
    work: Work, settings: ModelSettings, training: dict[str, pd.DataFrame], epochs: int, seed: int
) -> "Callable[[], Network]":
    """Each job adapts to its own training headlines: none leaks, and no weights are stored."""
    from competition.models.adaptation import adapt, adapted_weights
    from competition.models.network import Network

    edits = pd.concat(training.values())
    headlines = (text.second for text in edit_texts(edits, "original"))
    weights = adapted_weights(adapt(settings, headlines, epochs, seed, work.progress))

    def create() -> Network:
        network = Network.create(settings, seed)
        network.encoder.get_submodule("model").load_state_dict(weights)
        return network

    return create
