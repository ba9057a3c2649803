"""The part of a finished stage that goes into `model/`: its student, or some of its members."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from competition.ensemble.combiner import Combiner
from competition.ensemble.ensemble import LANGUAGE_MODEL, save_ensemble
from competition.errors import UnusableModel
from competition.saved_model import PART_OF
from pipelines.engine.jobs import WEIGHTS
from pipelines.engine.store import JobStore
from pipelines.recipes.stage import Stage


class SavedPart:
    def __init__(self, stage: Stage, store: JobStore) -> None:
        self.stage, self.store = stage, store
        if not stage.student:
            members, combiner = stage.saved_members(store)
        else:
            members = {} if store[stage.student.fit].failure else {"student": [stage.student]}
            combiner = Combiner({"student": 1.0})
        if not members or not combiner:
            causes = (f"{job.name}: {why}" for job in stage.keep if (why := store[job].failure))
            raise UnusableModel(
                f"No usable model is left to save, so nothing was published. "
                f"{' '.join(causes) or 'They lie far from their siblings. Try another `seed`.'}"
            )
        self.members, self.combiner = members, combiner

    def __str__(self) -> str:
        if self.stage.student:
            return "a student, distilled from the ensemble"
        return f"{sum(map(len, self.members.values()))} of {len(self.stage.models)} model(s)"

    def scores(self, split: str) -> pd.Series | None:
        """By id, without any trees. None unless each of its models has predicted `split`."""
        found = {}
        for name, models in self.members.items():
            jobs = [model.predictions[split] for model in models if split in model.predictions]
            if len(jobs) < len(models) or any(self.store[job].failure for job in jobs):
                return None
            found[name] = sum(self.store[job].predictions()[0] for job in jobs) / len(jobs)
        scores = pd.DataFrame(found)
        return pd.Series(self.stage.task.bounded(self.combiner.blend(scores)), scores.index)

    def write(self, folder: Path) -> None:
        stage, store, names = self.stage, self.store, dict[str, list[str]]()
        options = stage.save_input(store, folder)
        for number, (member, models) in enumerate(self.members.items()):
            names[member] = [f"{number}-{index}" for index in range(len(models))]
            for name, model in zip(names[member], models, strict=True):
                store.export(store[model.fit].path(WEIGHTS), folder / name)
        save_ensemble(folder, names, self.combiner, task=stage.task.key, **options)
        if stage.stack and stage.stack.features and self.combiner.reads_features(self.members):
            stage.stack.features.save(store, folder / LANGUAGE_MODEL)


def save_parts(stages: Sequence[Stage], store: JobStore, folder: Path) -> dict[str, SavedPart]:
    """By the name of each part's subfolder. A published record has no weights to save."""
    parts = {
        PART_OF[stage.task.name]: SavedPart(stage, store)
        for stage in stages
        if stage.keep and not any(store[job].is_published for job in stage.keep)
    }
    for name, part in parts.items():
        part.write(folder / name)
    return parts
