"""The one path of every task: members on folds, screened, combined and distilled."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from competition.ensemble.combiner import Combiner
from competition.ensemble.screening import Screened
from competition.errors import FunnierError
from pipelines.engine.jobs import Derived, Job, resolved
from pipelines.engine.store import JobStore
from pipelines.recipes.models import Model, Predictions, Rows, label, merged, screened
from pipelines.recipes.paper import Findings, Tables
from pipelines.recipes.settings import MemberRole, OutsideFiles, Role, StageSettings
from pipelines.recipes.splits import HELD_OUT, Splits, TrainingSet
from pipelines.recipes.stack import OWN, Features, Stack
from pipelines.recipes.student import TRANSFER, lessons, shared_out
from pipelines.recipes.validation import WATCHED_ROWS, validation_curve

TRIALS = "trials"


class Slot(NamedTuple):
    """A model's place in an ensemble."""

    member: str
    subset: TrainingSet

    def __str__(self) -> str:
        return f"{self.member}/{self.subset.name}"


class Stage:
    """Making a stage lists its jobs. It trains nothing and imports no torch.

    A subclass changes only what its paper does otherwise. `precision` is what `auto` stands for.
    """

    student_splits = frozenset({"dev"})

    def __init__(self, settings: StageSettings, splits: Splits, precision: str) -> None:
        self.settings, self.splits, self.task = settings, splits, splits.task
        self.precision, self.members = precision, self.ensemble_members()
        self.notes: list[str] = []
        self.fitted: list[Model] = []
        self.watched: dict[str, tuple[str, pd.DataFrame]] = {}
        self.models = {
            slot: model
            for name in self.members
            for subset in self.training_sets(name)
            for slot, model in self.models_of(name, subset)
        }
        self.kept = self.slots_to_save()
        tried = self.trials() if self.kept or settings.student else None
        trials = {} if tried is None else {TRIALS: tried}
        for slot in self.kept:  # so that the saved model gives these very answers
            rows = splits.held_out(slot.subset.fold)
            self.models[slot].predicting(
                {s: self.readable(rows[s]) for s in rows if s != "oof"} | trials, "fp32"
            )
        self.stack = self._stack()
        self.student = self._student()
        if self.student:
            self.student.predicting(trials, "fp32")

    def ensemble_members(self) -> dict[str, MemberRole]:
        return self.settings.members

    def training_sets(self, member: str) -> list[TrainingSet]:
        return self.splits.training_sets(self.settings.cv_folds, self.settings.full_runs)

    def training(self, sources: Tables, member: Role) -> Rows:
        """What a member is fitted on, from the labelled rows by source."""
        return Derived(merged, sources=sources)

    def readable(self, rows: pd.DataFrame) -> Rows:
        """Unlabelled rows, as a member reads them."""
        return rows

    def features(self) -> Features | None:
        """What the stack sees beside the members' scores."""
        return None

    def trials(self) -> pd.DataFrame | None:
        """Rows that only the saved model scores, for its card."""
        return None

    def transfer(self, rows: pd.DataFrame) -> pd.DataFrame:
        """What the ensemble scores for the student, from the training rows."""
        return self.task.recombined(rows, self.settings.student.new_edits, self.splits.recipe.seed)

    def outside(self) -> dict[str, OutsideFiles]:
        return {}

    def models_of(self, member: str, subset: TrainingSet) -> Iterator[tuple[Slot, Model]]:
        rows = self.training(self.splits.training(subset.fold), self.members[member])
        yield Slot(member, subset), self.model(member, subset, rows)

    def model(self, member: str, subset: TrainingSet, rows: Rows) -> Model:
        settings = self.members[member]
        name = f"{self.task.name}/{label(member, settings)}/{subset.name}"
        held_out = {s: self.readable(own) for s, own in self.splits.held_out(subset.fold).items()}
        own, shared = self.resolved(settings), self.to_prepare(settings)
        watched = None
        if split := next((split for split in ("oof", "dev") if split in held_out), None):
            some = self.task.drawn(self.splits.held_out(subset.fold)[split], WATCHED_ROWS)
            self.watched[name], watched = (split, some), self.readable(some)
        how = subset.seed, shared, held_out, watched
        self.fitted.append(Model.of(name, self.task, own, rows, *how))
        return self.fitted[-1].predicting(held_out)

    def to_prepare(self, member: Role) -> dict[str, Rows]:
        """Unlabelled rows by source and split. They are the same for every fold."""
        if not member.preparation():
            return {}
        splits = self.splits
        parts = {"main": self.capped(splits.frames["train"], member)}
        parts |= {name: splits.frames[name] for name in splits.training(None) if name != "main"}
        parts |= {split: splits.frames[split] for split in HELD_OUT if split in splits.frames}
        return {name: self.readable(self.task.unlabelled(rows)) for name, rows in parts.items()}

    def capped(self, rows: pd.DataFrame, member: Role) -> pd.DataFrame:
        """The part of the training rows that this member uses."""
        return rows

    def resolved(self, member: Role) -> dict[str, Any]:
        own = member.own(self.task.name)
        return own | {"precision": self.precision} if own.get("precision") == "auto" else own

    @property
    def jobs(self) -> list[Job]:
        """Each fit comes with what reads its weights, so that they need not stay for long."""
        parts = [*self.fitted, self.stack, self.student]
        return [job for part in parts if part for job in part.jobs]

    @property
    def keep(self) -> list[Job]:
        """The fits whose weights the saved model needs."""
        return [self.student.fit] if self.student else [self.models[s].fit for s in self.kept]

    def slots_to_save(self) -> list[Slot]:
        if self.splits.recipe.keep_members:
            return list(self.models)
        if self.settings.student or not self.settings.keep_weights:
            return []
        by_preference = sorted(self.models, key=lambda slot: slot.subset.fold is not None)
        return [next(s for s in by_preference if s.member == name) for name in self.members]

    def replace_failed(self, store: JobStore) -> list[Job]:
        """A member's next seed is saved in place of one that failed. Returns the fits to keep."""
        usable = [slot for slot, model in self.models.items() if not store[model.fit].failure]
        lacking = {slot.member for slot in self.kept} - {s.member for s in usable if s in self.kept}
        spares = {
            s.member: s for s in usable[::-1] if s.member in lacking and s.subset.fold is None
        }
        self.kept += spares.values()
        return [self.models[slot].fit for slot in spares.values()]

    def teaching(self) -> dict[str, Any]:
        """How `lessons` combines the members where there is no stack."""
        return {"weights": self._weights()}

    def _weights(self) -> dict[str, float]:
        return {name: member.weight for name, member in self.members.items()}

    def _predictions(self, *splits: str) -> Predictions:
        found: Predictions = {name: {} for name in self.members}
        for (member, subset), model in self.models.items():
            if own := {split: job for split, job in model.predictions.items() if split in splits}:
                found[member][subset.name] = own
        return found

    def _stack(self) -> Stack | None:
        if not (settings := self.settings.stack) or not self.members:
            return None
        split = "oof" if any(slot.subset.fold is not None for slot in self.models) else "dev"
        if split == "dev" and self.outside():
            raise FunnierError("Outside predictions need a stack: set edits.cv_folds to 1 or more.")
        if split == "dev" and not settings.on_dev:
            self.notes.append(f"With {self.task.name}.cv_folds=0 nothing is stacked.")
            return None
        members = self._predictions(split), self._weights()
        return Stack(
            self.splits, split, *members, settings.combiners, self.features(), self.outside()
        )

    def _student(self) -> Model | None:
        settings, splits = self.settings.student, self.splits
        if not settings or not self.members or splits.recipe.keep_members:
            return None
        sources = splits.training(None, with_dev=False)
        transfer = self.transfer(merged(sources))
        for name in self.members:
            # Of a fold's models the last one teaches, which may have learned from pseudo-labels.
            subsets = {slot.subset.seed: slot.subset for slot in self.models if slot.member == name}
            for subset, share in shared_out(transfer, splits, list(subsets.values())).items():
                self.models[Slot(name, subset)].predicting({TRANSFER: self.readable(share)})
        teachers = self._predictions(TRANSFER)
        inputs: dict[str, Any] = {"teachers": teachers, **self.teaching()}
        if self.stack and self.stack.fitted_on != "dev":  # dev scores the student
            inputs["stack"] = self.stack.job
            if features := self.stack.features:
                inputs |= {"language_model": features.model, "clusters": features.clusters}
        inputs |= {
            "labelled": self.training(sources, settings),
            "transfer": self.readable(transfer),
        }
        rows = Derived(lessons, task=self.task.key, **inputs)
        name, scored = f"{self.task.name}/student", self.student_splits & splits.frames.keys()
        student = Model.of(name, self.task, self.resolved(settings), rows, splits.recipe.seed)
        return student.predicting(
            {split: self.readable(splits.unlabelled(split)) for split in sorted(scored)}, "fp32"
        )

    def validation_curves(self, store: JobStore) -> dict[str, dict[str, Any]]:
        """By fit: its `metric`, the `split` that it is on, and the `points`."""
        curves = {}
        for fit in (model.fit for model in self.fitted if model.fit.name in self.watched):
            split, rows = self.watched[fit.name]
            labelled = self.splits.labelled(split)
            if points := validation_curve(self.task, store[fit].record, rows, labelled):
                curves[fit.name] = {"metric": self.task.metric, "split": split, "points": points}
        return curves

    def screened(self, store: JobStore) -> Screened:
        return screened(resolved(self._predictions(*HELD_OUT), store.__getitem__))

    def fitted_stack(self, store: JobStore, found: Screened) -> Stack | None:
        """None if too little was left to fit it."""
        stack = self.stack
        is_fitted = stack and stack.fitted_on in found.outputs and not store[stack.job].failure
        return stack if is_fitted else None

    def _mean(self, found: Screened) -> Combiner:
        names = next(iter(found.outputs.values()))
        return Combiner.mean({name: self.members[name].weight for name in names})

    def decide(
        self, split: str, score: pd.Series, outputs: Tables, combiner: Combiner, findings: Findings
    ) -> np.ndarray:
        """The answers. `outputs` are the members', and `score` is the ensemble's, by id."""
        return self.task.answers(score.to_numpy())

    def tables(self, store: JobStore, findings: Findings) -> Tables:
        """By split, a frame by id: `score`, `pred`, and a column `member:NAME` for each member."""
        found = self.screened(store)
        stack, combiner, record = self.fitted_stack(store, found), self._mean(found), {}
        if stack:
            record, combiner = store[stack.job].record, Combiner.load(store[stack.job].path())
            findings.notes += stack.notes(store)
        elif self.stack:
            findings.notes.append(
                f"Too few {self.task.name} rows have every member's held-out score to fit a stack, "
                "so the ensemble is the plain mean."
            )
        tables = {}
        for split in (split for split in HELD_OUT if split in found.outputs):
            scores = found.scores(split)
            if stack:
                scores = stack.with_outside(scores, split)
                score = stack.combine(store, scores, split).reindex(scores.index)
            else:
                score = pd.Series(combiner.predict(scores, task=self.task), scores.index)
            pred = self.decide(split, score, found.outputs[split], combiner, findings)
            tables[split] = scores.add_prefix("member:").assign(score=score, pred=pred)
        left_out = found.left_out | record.get("left_out", {})
        findings.left_out |= left_out
        findings.details["stack" if self.task.name == "edits" else f"{self.task.name}_stack"] = {
            "chosen": record.get("chosen", "mean"),
            "candidates": record.get("candidates", {}),
            "weights": combiner.weights,
            "left_out": left_out,
        }
        return tables

    def side_tables(self, store: JobStore) -> Tables:
        """Predictions of dev that are not the ensemble's own, by the name of their score."""
        found = {}
        if self.stack and self.stack.fitted_on == "dev" and not store[self.stack.job].failure:
            members = self.screened(store)
            scores = members.scores("dev")
            mean = self._mean(members).predict(scores, task=self.task)
            found["dev (plain mean)"] = pd.Series(mean, scores.index)
        if self.student and (job := self.student.predictions.get("dev")) and not store[job].failure:
            found["dev (student)"] = store[job].predictions()[0]
        answers = self.task.answers
        return {n: pd.DataFrame({"pred": answers(s.to_numpy())}, s.index) for n, s in found.items()}

    def saved_members(self, store: JobStore) -> tuple[dict[str, list[Model]], Combiner | None]:
        found = self.screened(store)
        stack = self.fitted_stack(store, found)
        combiner = Combiner.load(store[stack.job].path(OWN)) if stack else self._mean(found)
        if not (combiner.trees and self.splits.recipe.keep_members):
            combiner = combiner.linear()
        weighed = [name for name in combiner.weights if name in self.members]
        members: dict[str, list[Model]] = {}
        for slot in self.kept:
            is_usable = not store[self.models[slot].fit].failure and str(slot) not in found.left_out
            if is_usable and slot.member in weighed:
                members.setdefault(slot.member, []).append(self.models[slot])
        if members and len(members) < len(weighed):
            combiner = Combiner.mean({name: self.members[name].weight for name in members})
        return members, combiner

    def save_input(self, store: JobStore, folder: Path) -> dict[str, Any]:
        """Write what the saved model needs to read a row, and give its `Ensemble`'s options."""
        return {}
