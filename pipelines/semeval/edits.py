"""Edit scorers: their jobs, and one score for each edit from all of them."""

from pathlib import Path
from typing import Any

import pandas as pd

from competition.ensemble.combiner import Combiner
from competition.ensemble.edit_model import LANGUAGE_MODEL, MEMBERS
from competition.ensemble.screening import Screened, is_flat
from competition.errors import FunnierError
from competition.files import write_json
from competition.models.extra_edits import unfun_edits
from pipelines.fitting import NETWORK
from pipelines.jobs import Done, Job
from pipelines.semeval.edit_tasks import TRANSFER, member_scores, train_edit_scorer
from pipelines.semeval.settings import EditStageSettings
from pipelines.semeval.splits import HELD_OUT, Run, Splits
from pipelines.semeval.stack import OWN, Stack
from pipelines.semeval.student import Student, transfer_shares
from pipelines.stages import Findings
from pipelines.store import JobStore


class EditScorers:
    def __init__(self, settings: EditStageSettings, splits: Splits, data: Path | None) -> None:
        self.settings, self.splits = settings, splits
        self.notes: list[str] = []
        self.data_hashes: dict[str, str] = {}
        if any(member.unfun_weight for member in settings.members.values()):
            self._unfun = self._read_unfun(data)
        runs = splits.runs(settings.cv_folds, settings.full_runs)
        student = None if splits.recipe.keep_members else settings.student
        self._shares = transfer_shares(student, splits, runs) if student else {}
        self.kept = [next((run for run in runs if run.fold is None), runs[0])]
        if splits.recipe.keep_members:
            self.kept = runs
        elif student or not settings.keep_weights:
            self.kept = []
        self.members = {
            name: {run: self._job(name, run) for run in runs} for name in settings.members
        }
        self.stack = self._stack(has_folds=runs[0].fold is not None)
        self.student = None
        if student:
            self.student = Student(settings, splits, self._shares, self.members, self.stack)
        self.jobs = [job for jobs in self.members.values() for job in jobs.values()]
        self.jobs += [part.job for part in (self.stack, self.student) if part]

    def _read_unfun(self, data: Path | None) -> pd.DataFrame:
        from competition.data.unfun import load_unfun

        if data is None:
            raise FunnierError("`unfun_weight` needs data that holds unfun/.")
        corpus = load_unfun(data, self.splits.recipe.seed)
        self.data_hashes = {f"unfun/{name}": value for name, value in corpus.hashes.items()}
        ours = pd.concat(self.splits.frames.values())["headline"]
        pairs = corpus.pairs
        return unfun_edits(pairs[(pairs["split"] == "train") & ~pairs["headline"].isin(ours)])

    def _stack(self, has_folds: bool) -> Stack | None:
        if not self.settings.stack:
            return None
        if has_folds:
            return Stack(self.settings, self.splits, self.members)
        if self.settings.stack.outside:
            raise FunnierError("Outside predictions need a stack: set edits.cv_folds to 1 or more.")
        if self.settings.stack.on_dev:
            return Stack(self.settings, self.splits, self.members, fitted_on="dev")
        self.notes.append("With edits.cv_folds=0 nothing is stacked: the score is the plain mean.")
        return None

    def _job(self, name: str, run: Run, as_teacher: bool = False) -> Job:
        """A switch that is off adds no input, so it is no part of the job's key."""
        member = self.settings.members[name]
        first_round = as_teacher and member.pseudo_weight > 0
        held_out = self.splits.held_out(run.fold)
        if run in self._shares and not first_round:
            held_out = held_out | {TRANSFER: self._shares[run]}
        inputs: dict[str, Any] = {
            "settings": member.for_model(),
            "form": member.form,
            "judge_weights": member.judge_weights,
            "centre_funlines": self.settings.centre_funlines,
            "training": self.splits.training(run.fold),
            "held_out": held_out,
            "seed": run.seed,
            "keep": run in self.kept and not first_round,
        }
        if member.adapt_epochs:
            inputs["adapt_epochs"] = member.adapt_epochs
        if member.unfun_weight:
            inputs |= {"unfun": self._unfun, "unfun_weight": member.unfun_weight}
        if member.pseudo_weight and not first_round:
            if "test" not in held_out:
                raise FunnierError(f"edits.members.{name}.pseudo_weight needs test edits to label.")
            # The teachers are this run's own models, so they never saw its fold.
            teachers = {n: {run.name: self._job(n, run, True)} for n in self.settings.members}
            inputs |= {"teachers": teachers, "pseudo_weight": member.pseudo_weight}
        label = f"edits/{name}/{run.name}" + (" + pseudo" if "teachers" in inputs else "")
        return Job(label, train_edit_scorer, inputs, (member.encoder,))

    def scores(self, store: JobStore, findings: Findings) -> dict[str, pd.DataFrame]:
        """By split, a frame by id: `pred`, and a column `member:NAME` for each member."""
        screened, stack = self._ensemble(store)
        found, combiner = {}, self._mean(screened)
        for split in (split for split in HELD_OUT if split in screened.scores):
            scores = screened.scores[split]
            if stack and stack.scores_split(split):
                scores = stack.with_outside(scores, split)
                pred = stack.predict(store, scores, split).reindex(scores.index).to_numpy()
            else:
                pred = combiner.predict(scores)
            found[split] = scores.add_prefix("member:").assign(pred=pred).dropna()
        if is_flat({split: rows["pred"] for split, rows in found.items()}):
            findings.notes.append("Every edit scorer collapsed to one score. Try another `lr`.")
        record: dict[str, Any] = {"chosen": "mean", "candidates": {}, "left_out": {}}
        if stack:
            record, combiner = store[stack.job].record, Combiner.load(store[stack.job].path())
            findings.notes += stack.notes(store)
        left_out = screened.left_out | record["left_out"]
        findings.details["stack"] = {
            "chosen": record["chosen"],
            "candidates": record["candidates"],
            "weights": combiner.weights,
            "left_out": left_out,
        }
        findings.notes += [
            f"Left out of the ensemble: {n}, as {why}." for n, why in left_out.items()
        ]
        return found

    def _ensemble(self, store: JobStore) -> tuple[Screened, Stack | None]:
        """The sound members' scores, and the stack if enough was left to fit it."""
        done = {
            name: {run.name: store[job] for run, job in jobs.items()}
            for name, jobs in self.members.items()
        }
        screened = member_scores(done)
        stack = self.stack
        is_fitted = stack and stack.fitted_on in screened.scores and not store[stack.job].failure
        return screened, stack if is_fitted else None

    def report(self, store: JobStore, findings: Findings) -> None:
        """Add the dev scores that are not the ensemble's own."""
        for part in (self.stack, self.student):
            if part:
                part.report(store, findings)

    def _mean(self, screened: Screened) -> Combiner:
        names = next(iter(screened.scores.values())).columns
        return Combiner.mean({name: self.settings.members[name].weight for name in names})

    def save_model(self, store: JobStore, folder: Path) -> str | None:
        if self.student and not (done := store[self.student.job]).failure:
            student = {"student": (self.student.settings.form, [done])}
            _save(store, student, Combiner({"student": 1.0}), folder)
            return "a student, distilled from the ensemble"
        screened, stack = self._ensemble(store)
        combiner = Combiner.load(store[stack.job].path(OWN)) if stack else self._mean(screened)
        if not (combiner.trees and self.splits.recipe.keep_members):
            combiner = combiner.linear() if combiner.linear().weights else self._mean(screened)
        members = {}
        for name in combiner.weights:
            sound = [run for run in self.kept if f"{name}/{run.name}" not in screened.left_out]
            if sound:
                jobs = [store[self.members[name][run]] for run in sound]
                members[name] = (self.settings.members[name].form, jobs)
        if not members:
            return None
        if len(members) < len(combiner.weights):
            combiner = Combiner.mean({n: self.settings.members[n].weight for n in members})
        _save(store, members, combiner, folder)
        if stack and combiner.trees:
            stack.save_features(store, folder / LANGUAGE_MODEL)
        return f"{sum(len(jobs) for _, jobs in members.values())} edit scorer(s)"


def _save(
    store: JobStore, members: dict[str, tuple[str, list[Done]]], combiner: Combiner, folder: Path
) -> None:
    """`members` has each one's input form, and the jobs that hold its networks."""
    stored: list[dict[str, Any]] = []
    for name, (form, jobs) in members.items():
        networks = [f"{len(stored)}-{number}" for number in range(len(jobs))]
        for network, done in zip(networks, jobs, strict=True):
            store.export(done.path(NETWORK), folder / network)
        stored.append({"name": name, "form": form, "networks": networks})
    write_json(folder / MEMBERS, stored)
    combiner.save(folder)
