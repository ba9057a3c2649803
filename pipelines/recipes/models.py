"""The two jobs of every model: one fits it, and one predicts a set of rows with its weights."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd

from competition import members
from competition.ensemble.screening import Screened, check_fit, screen
from competition.errors import DivergedError
from competition.tasks import TASKS, Task
from pipelines.engine.jobs import WEIGHTS, Derived, Job, Weights, Work

Rows: TypeAlias = pd.DataFrame | Derived
Predictions = dict[str, dict[str, dict[str, Any]]]
"""Jobs, or finished ones, by member, model and split."""
_FAMILIES = {"bert", "distilbert", "roberta", "xlnet", "modernbert", "gpt2", "minilm"}


def fit(
    work: Work, task: str, settings: dict[str, Any], rows: pd.DataFrame, seed: int
) -> dict[str, Any]:
    member = members.create(TASKS[task], settings)
    member.progress, member.scratch = work.progress, work.scratch
    facts = member.fit(rows, seed) or {}
    member.set_precision("fp32")
    check_fit(member, rows)
    members.save(member, work.folder / WEIGHTS)
    counts = {str(source): len(own) for source, own in rows.groupby("source")} | rows.attrs
    return facts | {"settings": settings, "rows": counts, "cut": member.count_cut(rows)}


def predict(work: Work, model: Path, rows: pd.DataFrame, precision: str) -> dict[str, Any]:
    member = members.load(model)
    member.progress = work.progress
    member.set_precision(precision)
    if not np.isfinite(outputs := member.outputs(rows)).all():
        raise DivergedError("It diverged: its predictions are not finite. Try a lower `lr`.")
    work.save_predictions(rows["id"], outputs)
    return {"cut": member.count_cut(rows)}


def merged(sources: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """What a member is fitted on: the rows with their `source`, and a `weight`."""
    tagged = [rows.assign(source=n, weight=rows.get("weight", 1.0)) for n, rows in sources.items()]
    return pd.concat(tagged, ignore_index=True)


@dataclass
class Model:
    """One fit, and what it predicts, by split."""

    fit: Job
    predictions: dict[str, Job] = field(default_factory=dict)

    @classmethod
    def of(cls, name: str, task: Task, settings: dict[str, Any], rows: Rows, seed: int) -> Self:
        """`settings` are those of the member's kind, with no `auto` left in them."""
        kind = members.member_class(settings["kind"])
        given = {k: v for k, v in settings.items() if not isinstance(v, Derived)}
        checked = kind.settings_class(task).model_validate(given)
        modules = [own.__module__ for own in kind.__mro__[:-2]]  # up to BaseMember
        inputs = {"task": task.name, "settings": settings, "rows": rows, "seed": seed}
        return cls(
            Job(name, fit, inputs, checked.models(), (type(task), *modules, *checked.code()))
        )

    def predicting(self, rows: Mapping[str, Rows], precision: str = "") -> Self:
        """By default in the precision that it is fitted in."""
        precision = precision or self.fit.inputs["settings"].get("precision", "fp32")
        for split, own in rows.items():
            inputs = {"model": Weights(self.fit), "rows": own, "precision": precision}
            self.predictions[split] = Job(
                f"{self.fit.name}: {split}", predict, inputs, (), self.fit.code
            )
        return self

    @property
    def jobs(self) -> list[Job]:
        return [self.fit, *self.predictions.values()]


def screened(members: Predictions) -> Screened:
    """From finished jobs. Failed models are among those left out."""
    usable: dict[str, dict[str, dict[str, pd.DataFrame]]] = {name: {} for name in members}
    failed = {}
    for name, models in members.items():
        for model, splits in models.items():
            if failure := next(filter(None, (done.failure for done in splits.values())), None):
                failed[f"{name}/{model}"] = failure
            else:
                usable[name][model] = {split: done.predictions() for split, done in splits.items()}
    if failed and not any(usable.values()):
        name, failure = next(iter(failed.items()))
        raise type(failure)(f"No usable model was trained. {name}: {failure}")
    outputs, left_out = screen(usable)
    return Screened(
        outputs, {name: str(why).rstrip(".") for name, why in failed.items()} | left_out
    )


def label(name: str, settings: Any) -> str:
    """A member's name, unless that is of another family than its encoder."""
    encoder = Path(getattr(settings, "encoder", name).partition("@")[0]).name
    is_true = name.lower() in re.split(r"[\W_]+", encoder.lower()) or name.lower() not in _FAMILIES
    return name if is_true else f"{encoder} (as {name})"
