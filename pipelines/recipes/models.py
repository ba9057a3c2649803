"""The jobs of a model: one fits it, and one predicts a set of rows with its weights.

A member may also prepare rows, once for all of its models.
"""

import re
from collections.abc import Collection, Mapping, Sequence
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
from pipelines.recipes.validation import Watch

Rows: TypeAlias = pd.DataFrame | Derived
Predictions = dict[str, dict[str, dict[str, Any]]]
"""Jobs, or finished ones, by member, model and split."""
_ANSWERED = ("dev", "test")
_FAMILIES = {"bert", "distilbert", "roberta", "xlnet", "modernbert", "gpt2", "minilm"}


def prepare(work: Work, task: str, settings: dict[str, Any], rows: pd.DataFrame) -> dict[str, Any]:
    member, folder = members.create(TASKS[task], settings), work.scratch / "prepared"
    member.progress = work.progress
    folder.mkdir(exist_ok=True)
    work.progress.phase("reading")
    facts = member.prepare(rows, folder)
    folder.rename(work.folder / WEIGHTS)
    return facts | {"settings": settings}


def fit(
    work: Work,
    task: str,
    settings: dict[str, Any],
    rows: pd.DataFrame,
    seed: int,
    prepared: Sequence[Path] = (),
) -> dict[str, Any]:
    member = members.create(TASKS[task], settings)
    member.progress, member.scratch, member.prepared = work.progress, work.scratch, list(prepared)
    member.on_loss, watch = work.progress.loss, Watch(member, work.watched())
    work.progress.phase("training")
    facts = (member.fit(rows, seed) or {}) | watch.facts()
    work.progress.phase("checking")
    member.set_precision("fp32")
    check_fit(member, rows)
    work.progress.phase("saving")
    members.save(member, work.folder / WEIGHTS)
    counts = {str(source): len(own) for source, own in rows.groupby("source")} | rows.attrs
    return facts | {"settings": settings, "rows": counts, "cut": member.count_cut(rows)}


def predict(
    work: Work, model: Path, rows: pd.DataFrame, precision: str, prepared: Sequence[Path] = ()
) -> dict[str, Any]:
    member = members.load(model)
    work.progress.phase("predicting")
    member.progress, member.prepared = work.progress, list(prepared)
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
    prepared: dict[str, Job] = field(default_factory=dict)
    """By the source or the split whose rows it prepares."""
    predictions: dict[str, Job] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        name: str,
        task: Task,
        settings: dict[str, Any],
        rows: Rows,
        seed: int,
        to_prepare: Mapping[str, Rows] | None = None,
        unseen: Collection[str] = _ANSWERED,
        watched: Rows | None = None,
    ) -> Self:
        """`settings` are those of the member's kind, with no `auto` left in them.

        `to_prepare` has unlabelled rows by source or split. The fit reads none of the `unseen`.
        """
        kind = members.member_class(settings["kind"])
        given = {k: v for k, v in settings.items() if not isinstance(v, Derived)}
        checked = kind.settings_class(task).model_validate(given)
        modules = [own.__module__ for own in kind.__mro__[:-2]]  # up to BaseMember
        sources = checked.models(), (type(task), *modules, *checked.code())
        inputs = {"task": task.key, "settings": settings, "rows": rows, "seed": seed}
        prepared = {}
        if shared := checked.preparation():
            for part, own in (to_prepare or {}).items():
                # A saved model answers in fp32, and must give the run's answers.
                exact = {"precision": "fp32"} if part in _ANSWERED and "precision" in shared else {}
                given = {"task": task.key, "settings": shared | exact, "rows": own}
                title = "/".join(name.split("/")[:2])
                prepared[part] = Job(f"{title}/states: {part}", prepare, given, *sources, True)
            inputs["prepared"] = [Weights(prepared[p]) for p in prepared if p not in unseen]
        return cls(Job(name, fit, inputs, *sources, watched=watched), prepared)

    def predicting(self, rows: Mapping[str, Rows], precision: str = "") -> Self:
        """By default in the precision that it is fitted in."""
        precision = precision or self.fit.inputs["settings"].get("precision", "fp32")
        for split, own in rows.items():
            inputs = {"model": Weights(self.fit), "rows": own, "precision": precision}
            if job := self.prepared.get("main" if split == "oof" else split):
                inputs["prepared"] = [Weights(job)]
            self.predictions[split] = Job(
                f"{self.fit.name}: {split}", predict, inputs, (), self.fit.code
            )
        return self

    @property
    def jobs(self) -> list[Job]:
        own = [self.fit, *self.predictions.values()]
        read = {id(need) for job in own for need in job.reads_weights_of}
        return [job for job in self.prepared.values() if id(job) in read] + own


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
