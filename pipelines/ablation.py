"""Running studies: train their rows, score them, and test each against the baseline."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from competition.ensemble.screening import is_flat
from competition.errors import FunnierError
from competition.files import write_json
from competition.models.settings import ModelSettings
from pipelines.comparison import difference
from pipelines.config import as_typed
from pipelines.console import say, show_table, warn
from pipelines.executors import Executor, check_models
from pipelines.jobs import Job, in_order
from pipelines.manifest import provenance
from pipelines.outputs import Outputs
from pipelines.plan import Data, naming_the_setting
from pipelines.recipe import Recipe
from pipelines.report.saved import FORMAT
from pipelines.report.tables import study_numbers, study_table, write_table
from pipelines.scores import SPLITS, score_rows
from pipelines.semeval.stage import SemEvalStage
from pipelines.stages import Findings
from pipelines.store import JobStore
from pipelines.study import Study

_SCORED_SPLITS = ("oof", "dev")


@dataclass
class Row:
    name: str
    recipe: Recipe
    chosen: bool
    stage: SemEvalStage | None = None
    """None if the row is not chosen, and one of its models cannot be had."""
    jobs: list[Job] = field(default_factory=list)
    error: str = ""


@dataclass
class Outcome:
    status: str
    remarks: list[str]
    predictions: dict[str, pd.DataFrame] = field(default_factory=dict)


class Ablation:
    """A study with its data. Making one trains nothing."""

    def __init__(
        self, study: Study, data: Data, overrides: Mapping[str, Any], only: Collection[str] = ()
    ) -> None:
        self.study, self.overrides = study, dict(overrides)
        self.rows = [
            Row(name, study.recipe_of(name, overrides), not only or name in only)
            for name in study.rows
        ]
        self.recipe_name = self.rows[0].recipe.name
        path = data.path_for(self.rows[0].recipe)
        self.corpus = data.corpus(path)
        if study.task == "pairs" and not self.corpus.pairs:
            raise FunnierError(f"The study {study.name} scores pairs, and the data has none.")
        for row in self.rows:
            stage = SemEvalStage(row.recipe, self.corpus, path)
            try:
                with naming_the_setting(row.recipe):
                    row.jobs, row.stage = in_order(stage.jobs), stage
            except FunnierError:
                if row.chosen:
                    raise

    def list_jobs(self, store: JobStore) -> None:
        listed = []
        for row in self.rows:
            waiting = "to do" if row.chosen else "not chosen"
            listed += [
                (row.name, job.name, "done" if store.find(job) else waiting, job.key)
                for job in row.jobs
            ]
        show_table(pd.DataFrame(listed, columns=["row", "job", "state", "key"]), self.study.name)

    def prepare(self, out: Path, store: JobStore) -> None:
        """Find what would stop the study, before anything trains."""
        names = [f"studies/{self.study.name}.{kind}" for kind in ("md", "tex", "csv", "json")]
        self._outputs(out).check(names)
        with naming_the_setting(*(row.recipe for row in self.rows)):
            check_models(pending([self], store))

    def publish(self, out: Path, store: JobStore) -> None:
        result, study = self._result(store), self.study
        shown = study_table(result)
        title = study.title + (" (sample: these are not results)" if result["sample"] else "")
        with self._outputs(out).publishing() as folder:
            stem, caption = folder / "studies" / study.name, f"{result['caption']} {study.note}"
            write_table(stem, title, caption, shown, study_numbers(result))
            write_json(Path(f"{stem}.json"), result)
        # A terminal has no room for the intervals.
        brief = shown.drop(columns="paired rows", errors="ignore")
        show_table(brief.replace(r"(?<=\d) \([-+.\d]+ to [-+.\d]+\)$", "", regex=True), title)
        say(f"{result['caption']}\nThe tables are {out / 'studies' / study.name}.md, .tex and .csv")

    def _outputs(self, out: Path) -> Outputs:
        return Outputs(out, owner=f"study-{self.study.name}")

    def _result(self, store: JobStore) -> dict[str, Any]:
        study = self.study
        outcomes = {row.name: _outcome(row, study.task, store) for row in self.rows}
        found = [split for outcome in outcomes.values() for split in outcome.predictions]
        # One's own file has no dev set, and a recipe may train no folds.
        split = study.split if study.split in found or not found else found[0]
        baseline = outcomes[study.baseline].predictions.get(split)
        rows = []
        for row in self.rows:
            outcome, test = outcomes[row.name], None
            ours = outcome.predictions.get(split)
            if row.name != study.baseline and baseline is not None and ours is not None:
                test = difference(study.task, ours, baseline)
            twin = next(other for other in self.rows if other.recipe == row.recipe)
            remarks = outcome.remarks + ([] if twin is row else [f"same settings as {twin.name}"])
            scores = {s: score_rows(study.task, frame) for s, frame in outcome.predictions.items()}
            rows.append(
                {"name": row.name, "published": study.rows[row.name].published}
                | {"status": outcome.status, "remarks": remarks, "scores": scores, "test": test}
                | {"settings": row.recipe.model_dump()}
            )
        ran = [row for row in self.rows if row.stage and all(map(store.find, row.jobs))]
        origin = provenance(in_order(job for row in ran for job in row.jobs), store)
        return {
            "format": FORMAT,
            **study.model_dump(include={"name", "title", "note", "task", "baseline"}),
            "recipe": self.recipe_name,
            "sample": self.corpus.is_sample,
            "metric": "rmse" if study.task == "edits" else "accuracy",
            "split": split,
            "caption": self._caption(ran, split, origin["hardware"]),
            "overrides": self.overrides,
            "data": self.corpus.hashes,
            **origin,
            "rows": rows,
        }

    def _caption(self, ran: list[Row], split: str, hardware: list[str]) -> str:
        """What really ran, whatever the rows are called."""
        encoders, epochs, folds = [], [], []
        for row in ran:
            intended = _members(self.study.recipe_of(row.name, {}))
            for name, member in _members(row.recipe).items():
                meant = intended.get(name, member).encoder
                swapped = f" (stand-in for {meant})" if meant != member.encoder else ""
                encoders.append(member.encoder + swapped)
                epochs.append(str(member.epochs))
            folds += _folds(row)
        facts = {
            "Recipe": [self.recipe_name],
            "Encoders": encoders,
            "Folds": folds,
            "Epochs": epochs,
            "Overrides": as_typed(self.overrides),
            "Hardware": hardware,
        }
        sample = "On the embedded sample: these are not results. " if self.corpus.is_sample else ""
        stated = (f"{name}: {'; '.join(dict.fromkeys(v))}." for name, v in facts.items() if v)
        return (
            f"{sample}{' '.join(stated)} Intervals are 95%, bootstrapped by headline. Differences "
            f"are from the row '{self.study.baseline}', on the rows that both predicted "
            f"({SPLITS.get(split, split)})."
        )


def chosen_rows(ablations: Iterable[Ablation]) -> list[Row]:
    return [row for ablation in ablations for row in ablation.rows if row.chosen]


def pending(ablations: Iterable[Ablation], store: JobStore) -> list[Job]:
    jobs = in_order(job for row in chosen_rows(ablations) for job in row.jobs)
    return [job for job in jobs if not store.find(job)]


def train(ablations: Sequence[Ablation], executor: Executor) -> None:
    rows = chosen_rows(ablations)
    try:
        executor.run(job for row in rows for job in row.jobs)
    except FunnierError as first:
        warn(f"{first}\nGoing on row by row.")
        for row in rows:
            try:
                executor.run(row.jobs)
            except FunnierError as error:
                row.error = str(error)
        if all(row.error for row in rows):
            raise


def _outcome(row: Row, task: str, store: JobStore) -> Outcome:
    if row.error:
        return Outcome("failed", [f"failed: {row.error}"])
    if not row.stage or not all(map(store.find, row.jobs)):
        return Outcome("not run", ["not run"])
    findings = Findings()
    try:
        tables = row.stage.tables(store, findings)
    except FunnierError as error:
        if "near-constant" in str(error):
            return Outcome("collapsed", ["collapsed: near-constant predictions"])
        return Outcome("failed", [f"failed: {error}"])
    if is_flat({split: rows["pred"] for split, rows in tables["edits"].items()}):
        return Outcome("collapsed", ["collapsed: near-constant predictions"])
    remarks = [note.rstrip(".") for note in findings.notes if note.startswith("Left out")]
    remarks += [f"{job.name} failed" for job in row.jobs if store[job].failure]
    held_out = {split: tables[task][split] for split in _SCORED_SPLITS if split in tables[task]}
    scored = {split: rows for split, rows in held_out.items() if score_rows(task, rows)}
    if not scored:
        return Outcome("failed", [*remarks, "failed: it predicted no labelled held-out row"])
    return Outcome("done", remarks, scored)


def _members(recipe: Recipe) -> dict[tuple[str, str], ModelSettings]:
    stages = {"edits": recipe.edits, "pairs": recipe.pairs}
    return {(task, n): m for task, s in stages.items() if s for n, m in s.members.items()}


def _folds(row: Row) -> list[str]:
    assert row.stage
    described = []
    for part in (row.stage.scorers, row.stage.classifiers):
        if part is None:
            continue
        runs = part.splits.runs(part.settings.cv_folds, part.settings.full_runs)
        count = sum(run.fold is not None for run in runs)
        kind = "grouped" if row.recipe.grouped else "random"
        rest = f", and {len(runs) - count} run(s) on all training rows" if runs[count:] else ""
        described.append(f"{count} of {row.recipe.folds} {kind}{rest}")
    return described
