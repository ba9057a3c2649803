"""Edit scorers: their jobs, and one score for each edit from all of them."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from competition.data.grades import MAX_GRADE
from competition.errors import FunnierError
from competition.files import write_json
from competition.models.examples import Examples
from competition.models.forms import edit_examples, edit_texts
from competition.models.settings import ModelSettings
from pipelines.fitting import NETWORK, fit
from pipelines.jobs import Job, Work
from pipelines.semeval.settings import EditMember, EditStageSettings
from pipelines.semeval.splits import HELD_OUT, Run, Splits
from pipelines.stages import Findings
from pipelines.store import JobStore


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
) -> dict[str, Any]:
    examples = edit_examples(training["main"], form, None, judge_weights)
    if "funlines" in training:
        centre = np.sort(training["main"]["grade"]).mean() if centre_funlines else None
        examples += edit_examples(training["funlines"], form, centre, judge_weights)
    targets = {
        split: Examples.of(rows["id"].tolist(), edit_texts(rows, form))
        for split, rows in held_out.items()
    }
    return fit(work, settings, examples, targets, seed, keep)


class EditScorers:
    def __init__(self, settings: EditStageSettings, splits: Splits) -> None:
        self.settings, self.splits = settings, splits
        runs = splits.runs(settings.cv_folds, settings.full_runs)
        favourite = next((run for run in runs if run.fold is None), runs[0])
        self.kept = runs if splits.recipe.keep_members else [favourite]
        self.members = {
            name: {run: self._job(name, member, run) for run in runs}
            for name, member in settings.members.items()
        }
        self.jobs = [job for jobs in self.members.values() for job in jobs.values()]

    def _job(self, name: str, member: EditMember, run: Run) -> Job:
        inputs = {
            "settings": member.for_model(),
            "form": member.form,
            "judge_weights": member.judge_weights,
            "centre_funlines": self.settings.centre_funlines,
            "training": self.splits.training(run.fold),
            "held_out": self.splits.held_out(run.fold),
            "seed": run.seed,
            "keep": run in self.kept,
        }
        return Job(f"edits/{name}/{run.name}", train_edit_scorer, inputs, (member.encoder,))

    def scores(self, store: JobStore, findings: Findings) -> dict[str, pd.DataFrame]:
        """By split, a frame by id: `pred`, and a column `member:NAME` for each member."""
        found = {}
        for split in HELD_OUT:
            columns = {}
            for name, jobs in self.members.items():
                done = (store[job] for job in jobs.values() if not store[job].failure)
                parts = [part[0] for d in done if (part := d.predictions(split)) is not None]
                if parts:
                    columns[name] = pd.concat(parts).astype(float).groupby(level=0).mean()
            if columns:
                frame = pd.DataFrame(columns).dropna()
                weights = [self.settings.members[name].weight for name in columns]
                mean = np.average(frame, axis=1, weights=weights).clip(0, MAX_GRADE)
                found[split] = frame.add_prefix("member:").assign(pred=mean)
        if not found:
            raise FunnierError(f"No edit scorer trained: {store[self.jobs[0]].failure}")
        return found

    def save_model(self, store: JobStore, folder: Path) -> str:
        members = []
        for name, jobs in self.members.items():
            networks = []
            for done in (store[jobs[run]] for run in self.kept if not store[jobs[run]].failure):
                networks.append(f"{len(members)}-{len(networks)}")
                shutil.copytree(done.path(NETWORK), folder / networks[-1])
            member = self.settings.members[name]
            members.append(
                {"name": name, "form": member.form, "weight": member.weight, "networks": networks}
            )
        write_json(folder / "members.json", members)
        return f"{sum(len(member['networks']) for member in members)} edit scorer(s)"
