"""XSYSIGMA's pair classifiers: the training sets, and their fusion."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from competition.ensemble.fusion import Admission, FusionSettings, Member, admit
from competition.ensemble.pair_model import decide
from competition.errors import FunnierError
from competition.files import write_json
from competition.metrics import pair_metrics
from pipelines.fitting import NETWORK
from pipelines.jobs import Job
from pipelines.semeval.pair_tasks import INPUT, prepare_pair_input, train_pair_classifier
from pipelines.semeval.settings import PairStageSettings
from pipelines.semeval.splits import Run, Splits, text_only
from pipelines.stages import Findings
from pipelines.store import JobStore


class _Model(NamedTuple):
    family: str
    fold: int | None
    job: Job


class PairClassifiers:
    def __init__(self, settings: PairStageSettings, splits: Splits) -> None:
        self.settings, self.splits = settings, splits
        self._prepared = self._preparation()
        runs = splits.runs(settings.cv_folds, settings.full_runs)
        self._favourite = next((run for run in runs if run.fold is None), runs[0])
        self.models: dict[str, _Model] = {}
        for family in settings.members:
            for run in runs:
                job = self._add(family, run, run.name)
                if run.fold is not None and settings.pseudo_rounds and "test" in splits.frames:
                    if not settings.fuse_teachers:
                        del self.models[f"{family}/{run.name}"]
                    # Each teacher is this fold's own model, so it never saw the fold.
                    for number in range(1, settings.pseudo_rounds):
                        job = self._job(family, run, f"{run.name} + pseudo round {number}", job)
                    self._add(family, run, f"{run.name} + pseudo", job)
        self.jobs = [model.job for model in self.models.values()]

    def _preparation(self) -> Job:
        sources = [self.splits.frames[s] for s in ("train", "funlines") if s in self.splits.frames]
        inputs: dict[str, Any] = {
            "pairs": text_only(pd.concat(sources if self.splits.recipe.funlines else sources[:1])),
            "cleaning": self.settings.cleaning,
        }
        if self.settings.input != 3:
            return Job("pairs/cleaning", prepare_pair_input, inputs)
        encoder = self.settings.cluster_encoder
        inputs |= {"clusters": self.settings.clusters, "encoder": encoder}
        return Job("pairs/cleaning and clusters", prepare_pair_input, inputs, (encoder,))

    def _add(self, family: str, run: Run, name: str, teacher: Job | None = None) -> Job:
        keep = self.splits.recipe.keep_members or (run == self._favourite and not teacher)
        job = self._job(family, run, name, teacher, keep)
        self.models[f"{family}/{name}"] = _Model(family, run.fold, job)
        return job

    def _job(
        self, family: str, run: Run, name: str, teacher: Job | None, keep: bool = False
    ) -> Job:
        member = self.settings.members[family]
        inputs = {
            "settings": member.for_model(),
            "prepared": self._prepared,
            "kind": self.settings.input,
            "augmentation": self.settings.augmentation,
            "training": self.splits.training(run.fold),
            "held_out": self.splits.held_out(run.fold),
            "seed": run.seed,
            "keep": keep,
        }
        if teacher:
            inputs |= {"teacher": teacher, "pseudo_weight": self.settings.pseudo_weight}
        return Job(f"pairs/{family}/{name}", train_pair_classifier, inputs, (member.encoder,))

    def predictions(self, store: JobStore, findings: Findings) -> dict[str, pd.DataFrame]:
        """By split, a frame by id: `margin`, `pred`, and each family's margin."""
        members = self._members(store)
        admission = self._admit(members)
        if admission.fallback:
            findings.notes.append(
                f"No pair classifier validated above {self.settings.fusion.threshold}, so every "
                "sound one joined the fusion."
            )
        found, fixes = {}, {}
        for split in ("dev", "test"):
            able = [m for m in members if self._logits(store, m.name, split) is not None]
            if able:
                found[split], fixes[split] = self._fuse(store, split, self._admit(able).weights)
        # A fold's accuracy picks its members, so its own score must not go through that choice.
        everyone = self._admit(members, threshold=0).weights
        folds = []
        for fold in sorted({self.models[name].fold for name in everyone} - {None}):  # type: ignore[type-var]
            own = {name: w for name, w in everyone.items() if self.models[name].fold == fold}
            folds.append(self._fuse(store, "oof", own)[0])
        if folds:
            found["oof"] = pd.concat(folds)
        findings.details["pair_classifiers"] = {
            "members": [self._describe(store, member, admission) for member in members],
            "contradictions": fixes if self.settings.consistency else {},
        }
        if clusters := store[self._prepared].record["clusters"]:
            findings.details["clusters"] = clusters
        findings.notes += self._notes(store, admission, fixes)
        return found

    def _notes(self, store: JobStore, admission: Admission, fixes: dict[str, dict]) -> list[str]:
        notes = [
            f"Left out of the fusion: {name}, as {reason}."
            for name, reason in admission.left_out.items()
            if "validation" not in reason
        ]
        counts = (store[job].record.get("rows", {}).get("conflicts", 0) for job in self.jobs)
        if conflicts := max(counts):
            notes.append(f"Dropped {conflicts} training pairs that read alike but differ in label.")
        if self.settings.consistency:
            notes += [
                f"Contradiction fix on {split}: {n['cycles']} cycles and {n['zeros']} zeros, "
                f"{n['changed']} predictions changed."
                for split, n in fixes.items()
            ]
        return notes

    def _logits(self, store: JobStore, name: str, split: str) -> pd.DataFrame | None:
        logits = store[self.models[name].job].predictions(split)
        return None if logits is None else logits.sort_index()

    def _rows(self, split: str, ids: pd.Index) -> pd.DataFrame:
        return self.splits.labelled(split).set_index("id", drop=False).loc[ids]

    def _accuracy(self, store: JobStore, name: str, split: str) -> float | None:
        if (logits := self._logits(store, name, split)) is None:
            return None
        labels = self._rows(split, logits.index)["label"].fillna(0)
        accuracy = pair_metrics(labels, np.where(logits[1] >= logits[2], 1, 2))["accuracy"]
        return accuracy if np.isfinite(accuracy) else None

    def _members(self, store: JobStore) -> list[Member]:
        members = []
        for name, model in self.models.items():
            if not store[model.job].failure:
                parts = (self._logits(store, name, split) for split in ("oof", "dev", "test"))
                logits = np.concatenate([np.zeros((0, 3)), *(p for p in parts if p is not None)])
                members.append(
                    Member(name, model.family, self._accuracy(store, name, "oof"), logits)
                )
        if not members:
            raise FunnierError(f"No pair classifier trained: {store[self.jobs[0]].failure}")
        return members

    def _admit(self, members: list[Member], **changes: float) -> Admission:
        settings: FusionSettings = self.settings.fusion.model_copy(update=changes)
        return admit(members, settings)

    def _fuse(
        self, store: JobStore, split: str, weights: dict[str, float]
    ) -> tuple[pd.DataFrame, dict[str, int]]:
        frames = {n: part for n in weights if (part := self._logits(store, n, split)) is not None}
        ids = next(iter(frames.values())).index
        logits = {name: frame.to_numpy() for name, frame in frames.items()}
        rows = self._rows(split, ids).reset_index(drop=True)
        margin, settled = decide(rows, logits, weights, self.settings.consistency)
        fused = pd.DataFrame({"margin": margin, "pred": settled.predictions}, ids)
        for family in self.settings.members:
            own = [v[:, 1] - v[:, 2] for n, v in logits.items() if self.models[n].family == family]
            if own:
                fused[f"classifier:{family}"] = np.mean(own, axis=0)
        return fused, {name: getattr(settled, name) for name in ("cycles", "zeros", "changed")}

    def _describe(self, store: JobStore, member: Member, admission: Admission) -> dict[str, Any]:
        return {
            "name": member.name,
            "fold_accuracy": member.accuracy,
            "dev_accuracy": self._accuracy(store, member.name, "dev"),
            "weight": admission.weights.get(member.name, 0.0),
            "left_out": admission.left_out.get(member.name),
            "rows": store[self.models[member.name].job].record["rows"],
        }

    def save_model(self, store: JobStore, folder: Path) -> str | None:
        members = self._members(store)
        admission = self._admit(members)
        kept = [member for member in members if self.models[member.name].job.inputs["keep"]]
        if len(kept) < len(members):
            sound = self._admit(members, threshold=0).weights
            kept = [m for m in kept if m.name in sound] or kept
            if not kept:
                return None
            admission = self._admit(kept, threshold=0)
        weights = {}
        for number, (name, weight) in enumerate(admission.weights.items()):
            store.export(store[self.models[name].job].path(NETWORK), folder / str(number))
            weights[str(number)] = weight
        store.export(store[self._prepared].path(INPUT), folder / INPUT)
        stored = {"input": self.settings.input, "consistency": self.settings.consistency}
        write_json(folder / "members.json", stored | {"weights": weights})
        return f"{len(weights)} of {len(members)} pair classifiers"
