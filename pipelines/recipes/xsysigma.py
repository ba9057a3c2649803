"""What XSYSIGMA does otherwise: its input, augmentation, pseudo-labels, fusion and cycle fix."""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from competition.augmentation import augment
from competition.clustering.clusters import ClusterSettings
from competition.ensemble.combiner import Combiner
from competition.ensemble.consistency import settle_outputs
from competition.ensemble.ensemble import INPUT
from competition.ensemble.fusion import Admission, Member, admit
from competition.ensemble.screening import ENOUGH_TO_LEARN
from competition.models.pair_input import PairInput
from competition.models.word_vectors import WordVectors
from competition.pseudo_labels import pseudo_label, weak_weights
from competition.tasks.pairs import logits_of
from competition.text.auxiliary import InputKind
from competition.text.cleaning import CleaningSettings, drop_conflicts
from pipelines.engine.jobs import Derived, Done, Job, Work
from pipelines.engine.store import JobStore
from pipelines.recipes.models import Model, Rows, merged
from pipelines.recipes.paper import Findings, Tables, with_labels
from pipelines.recipes.settings import PairStageSettings, Role
from pipelines.recipes.splits import HELD_OUT, TrainingSet
from pipelines.recipes.stage import Slot, Stage

_TYPICAL_WORDS = 12
# The jobs of a run share one input, which remembers the words that it has cleaned.
_load_input = lru_cache(maxsize=1)(PairInput.load)


def prepare_input(
    work: Work,
    pairs: pd.DataFrame,
    cleaning: CleaningSettings,
    clusters: ClusterSettings | None = None,
    encoder: str = "",
) -> dict[str, Any]:
    prepared = PairInput.fit(pairs, cleaning)
    if clusters:
        prepared.add_clusters(pairs, WordVectors.from_encoder(encoder), clusters)
    prepared.save(work.folder / INPUT)
    if not (found := prepared.clusters):
        return {"clusters": []}
    typical = found.typical_words(_TYPICAL_WORDS).items()
    return {"clusters": [{"size": len(found.members[n]), "words": words} for n, words in typical]}


def described(prepared: Done, kind: InputKind, pairs: pd.DataFrame) -> pd.DataFrame:
    reader = _load_input(prepared.path(INPUT))
    return reader.describe(reader.clean(pairs), kind)


def training_pairs(
    prepared: Done, kind: InputKind, sources: Tables, augmentation: float | None
) -> pd.DataFrame:
    reader = _load_input(prepared.path(INPUT))
    rows, conflicts = drop_conflicts(reader.clean(merged(sources)))
    if augmentation is not None:
        more = augment(rows, augmentation).assign(source="augmented", weight=1.0)
        rows = pd.concat([rows, more], ignore_index=True)
    rows = reader.describe(rows, kind)
    rows.attrs["conflicts"] = conflicts
    return rows


def with_pseudo_labels(
    labelled: pd.DataFrame, unlabelled: pd.DataFrame, teacher: Done, factor: float
) -> pd.DataFrame:
    weak = pseudo_label(
        unlabelled, logits_of(teacher.predictions().loc[unlabelled["id"]].to_numpy())
    )
    strong_weight, weak_weight = weak_weights(len(labelled), len(weak), factor)
    weak = weak.assign(source="pseudo_labelled", weight=weak_weight)
    return pd.concat([labelled.assign(weight=strong_weight), weak], ignore_index=True)


class PairStage(Stage):
    settings: PairStageSettings

    @cached_property
    def prepared(self) -> Job:
        frames, settings = self.splits.frames, self.settings
        sources = [
            frames[s]
            for s in ("train", "funlines")[: 1 + self.splits.recipe.funlines]
            if s in frames
        ]
        inputs = {"pairs": self.task.unlabelled(pd.concat(sources)), "cleaning": settings.cleaning}
        if settings.input != 3:
            return Job("pairs/cleaning", prepare_input, inputs)
        inputs |= {"clusters": settings.clusters, "encoder": settings.cluster_encoder}
        return Job(
            "pairs/cleaning and clusters", prepare_input, inputs, (settings.cluster_encoder,)
        )

    def readable(self, rows: pd.DataFrame) -> Rows:
        return Derived(described, prepared=self.prepared, kind=self.settings.input, pairs=rows)

    def training(self, sources: Tables, member: Role) -> Rows:
        inputs = {"kind": self.settings.input, "augmentation": self.settings.augmentation}
        return Derived(training_pairs, prepared=self.prepared, sources=sources, **inputs)

    def models_of(self, member: str, subset: TrainingSet) -> Iterator[tuple[Slot, Model]]:
        [(slot, model)], settings = super().models_of(member, subset), self.settings
        held_out = dict(self.splits.held_out(subset.fold))
        rounds = settings.pseudo_rounds if subset.fold is not None and "test" in held_out else 0
        if settings.fuse_teachers or not rounds:
            yield slot, model
        if not rounds:
            return
        # Each teacher is this fold's own model, so it never saw the fold.
        unlabelled = self.task.without(held_out.pop("test"), pd.concat(held_out.values()))
        inputs = {"labelled": model.fit.inputs["rows"], "unlabelled": self.readable(unlabelled)}
        for number in range(1, rounds + 1):
            own = subset._replace(
                name=f"{subset.name} + pseudo" + f" round {number}" * (number < rounds)
            )
            teacher, factor = model.predictions["test"], settings.pseudo_weight
            rows = Derived(with_pseudo_labels, teacher=teacher, factor=factor, **inputs)
            model = self.model(member, own, rows)
        yield Slot(member, own), model

    def teaching(self) -> dict[str, Any]:
        return super().teaching() | ({} if self.stack else {"fusion": self.settings.fusion})

    def decide(
        self, split: str, score: pd.Series, outputs: Tables, combiner: Combiner, findings: Findings
    ) -> np.ndarray:
        if not self.settings.consistency:
            return super().decide(split, score, outputs, combiner, findings)
        pairs = self.splits.labelled(split).set_index("id", drop=False).loc[score.index]
        arrays = {name: own.loc[score.index].to_numpy() for name, own in outputs.items()}
        settled = settle_outputs(
            pairs.reset_index(drop=True), score.to_numpy(), arrays, combiner.weights
        )
        if split != "oof":
            findings.notes.append(
                f"Contradiction fix on {split}: {settled.cycles} cycles and {settled.zeros} zeros, "
                f"{settled.changed} predictions changed."
            )
            counts = {name: getattr(settled, name) for name in ("cycles", "zeros", "changed")}
            findings.details.setdefault("contradictions", {})[split] = counts
        return settled.predictions

    def tables(self, store: JobStore, findings: Findings) -> Tables:
        tables = (super().tables if self.stack else self._fused)(store, findings)
        rows = (store[model.fit].record.get("rows", {}) for model in self.fitted)
        if conflicts := max(counts.get("conflicts", 0) for counts in rows):
            findings.notes.append(
                f"Dropped {conflicts} training pairs that read alike but differ in label."
            )
        return tables

    def _fused(self, store: JobStore, findings: Findings) -> Tables:
        fusion = _Fusion(self, store)
        admission, outputs = fusion.admit(), fusion.outputs
        if admission.fallback:
            findings.notes.append(
                f"No pair classifier validated above {self.settings.fusion.threshold}, so every "
                "usable one joined the fusion."
            )
        findings.left_out |= {
            name: admission.left_out[name] for name in sorted(admission.collapsed)
        }
        findings.has_collapsed |= bool(admission.collapsed)

        def fuse(split: str, weights: dict[str, float]) -> pd.DataFrame:
            own, combiner = {name: outputs[name][split] for name in weights}, Combiner.mean(weights)
            scores = pd.DataFrame({name: found[0] for name, found in own.items()})
            score = pd.Series(combiner.blend(scores), scores.index)
            families = scores.T.groupby(lambda name: fusion.slots[name].member).mean().T
            pred = self.decide(split, score, own, combiner, findings)
            return families.add_prefix("member:").assign(score=score, pred=pred)

        # A fold's accuracy picks its members, so its own score must not go through that choice.
        folds: dict[int, dict[str, float]] = {}
        for name, weight in fusion.admit(threshold=0).weights.items():
            if (fold := fusion.slots[name].subset.fold) is not None:
                folds.setdefault(fold, {})[name] = weight
        tables = {"oof": pd.concat(fuse("oof", own) for own in folds.values())} if folds else {}
        for split in ("dev", "test"):
            if able := [name for name, own in outputs.items() if split in own]:
                tables[split] = fuse(split, fusion.admit(able).weights)
        findings.details["pair_classifiers"] = {
            "members": [
                {
                    "name": name,
                    "fold_accuracy": fusion.accuracy(name, "oof"),
                    "dev_accuracy": fusion.accuracy(name, "dev"),
                    "weight": admission.weights.get(name, 0.0),
                    "left_out": admission.left_out.get(name),
                    "rows": store[self.models[fusion.slots[name]].fit].record["rows"],
                }
                for name in outputs
            ],
            "contradictions": findings.details.pop("contradictions", {}),
        }
        return tables

    def saved_members(self, store: JobStore) -> tuple[dict[str, list[Model]], Combiner | None]:
        if self.stack:
            return super().saved_members(store)
        fusion = _Fusion(self, store)
        admission = fusion.admit()
        if len(self.kept) < len(self.models):
            kept = [
                n
                for n in fusion.outputs
                if fusion.slots[n] in self.kept and n not in admission.collapsed
            ]
            if not kept:
                return {}, None
            admission = fusion.admit(kept, threshold=0)
        members = {name: [self.models[fusion.slots[name]]] for name in admission.weights}
        return members, Combiner(admission.weights)

    def save_input(self, store: JobStore, folder: Path) -> dict[str, Any]:
        store.export(store[self.prepared].path(INPUT), folder / INPUT)
        return {"input": self.settings.input, "consistency": self.settings.consistency}


class _Fusion:
    """The models that trained, each under the name `member/run`, as candidates of the fusion."""

    def __init__(self, stage: PairStage, store: JobStore) -> None:
        self.stage = stage
        stage.screened(store)  # raises if none trained
        usable = {
            slot: model
            for slot, model in stage.models.items()
            if not any(store[job].failure for job in model.jobs)
        }
        self.slots = {str(slot): slot for slot in usable}
        self.outputs = {
            str(slot): {
                split: store[job].predictions().sort_index()
                for split, job in model.predictions.items()
                if split in HELD_OUT
            }
            for slot, model in usable.items()
        }
        self._candidates = {
            name: Member(
                name,
                self.slots[name].member,
                self.accuracy(name, "oof"),
                logits_of(np.concatenate([*own.values()] or [np.zeros((0, 1))])),
            )
            for name, own in self.outputs.items()
        }

    def accuracy(self, name: str, split: str) -> float | None:
        if (found := self.outputs[name].get(split)) is None:
            return None
        task, rows = self.stage.task, self.stage.splits.labelled(split)
        answers = found.assign(pred=task.answers(found[0].to_numpy()))[["pred"]]
        right = task.per_row(with_labels(rows, answers))[1]
        return float(right.mean()) if len(right) else None

    def admit(self, names: list[str] | None = None, **changes: float) -> Admission:
        settings, splits = self.stage.settings.fusion.model_copy(update=changes), self.stage.splits
        is_short = sum(map(len, splits.training(None).values())) < ENOUGH_TO_LEARN
        return admit([self._candidates[name] for name in names or self.outputs], settings, is_short)
