"""Running a study: train its rows, score them, and test each against the baseline."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from competition.data.export import write_table
from competition.errors import CollapsedError, FunnierError
from competition.files import read_json, write_json
from competition.models.settings import ModelSettings
from competition.tasks.task import beats_constant
from pipelines.engine.console import say, show_table, warn
from pipelines.engine.executors import Executor, pending
from pipelines.engine.jobs import Job
from pipelines.engine.outputs import Outputs
from pipelines.engine.store import JobStore
from pipelines.recipes.config import as_typed
from pipelines.recipes.manifest import provenance, published_commits
from pipelines.recipes.paper import Findings, Paper, Tables
from pipelines.recipes.plan import Workplace, check_models, naming_the_setting
from pipelines.recipes.run import job_states
from pipelines.recipes.saved_run import is_study
from pipelines.recipes.scores import METRICS, NO_BETTER, SPLITS
from pipelines.recipes.settings import Recipe
from pipelines.studies.claims import CLAIMS_NOTE, claims_table, judged
from pipelines.studies.comparison import difference
from pipelines.studies.tables import study_numbers, study_table
from pipelines.studies.variants import Study

FORMAT = 2


@dataclass
class Row:
    name: str
    chosen: bool
    recipe: Recipe | None = None
    paper: Paper | None = None
    error: FunnierError | None = None

    @contextmanager
    def failing_alone(self) -> Iterator[None]:
        try:
            with naming_the_setting(*filter(None, [self.recipe])):
                yield
        except FunnierError as error:
            self.error, self.paper = error, None

    def to_run(self, store: JobStore) -> tuple[list[Job], list[Job]]:
        return store.to_run(self.paper.jobs, self.paper.keep) if self.paper else ([], [])

    def is_done(self, store: JobStore) -> bool:
        with suppress(FunnierError):  # one of its models cannot be had
            return self.paper is not None and all(map(store.find, self.paper.jobs))
        return False


@dataclass
class Outcome:
    status: str
    remarks: list[str]
    predictions: Tables = field(default_factory=dict)


class Ablation:
    """A study with its data. Making one trains nothing. A row's fault stays in that row."""

    def __init__(
        self, study: Study, place: Workplace, overrides: Mapping[str, Any], chosen: Collection[str]
    ) -> None:
        self.study, self.overrides = study, dict(overrides)
        self.rows = [Row(name, name in chosen) for name in study.rows]
        for row in self.rows:
            with row.failing_alone():
                row.recipe = study.recipe_of(row.name, overrides)
                row.paper = place.paper(row.recipe, study.task, whole=False)
        self._stop_if_nothing_is_left()
        self.recipe_name = next(row.recipe.name for row in self.rows if row.recipe)
        self.paper = next(row.paper for row in self.rows if row.paper)
        self.task = self.paper.tasks[study.task]

    def list_jobs(self, store: JobStore) -> None:
        listed = []
        for row in self.rows:
            with row.failing_alone():
                jobs, keep = row.to_run(store)
                states = job_states(jobs, pending(store, jobs, keep))
                states = (
                    states if row.chosen else states.replace({"state": {"to do": "not chosen"}})
                )
                listed.append(states.assign(row=row.name)[["row", *states]])
        self._stop_if_nothing_is_left()
        show_table(pd.concat(listed), self.study.name)
        self._warn_of_faults()

    def prepare(self, out: Path, store: JobStore) -> None:
        """Find what would stop a row, before anything trains."""
        for row in (row for row in self.rows if row.chosen):
            with row.failing_alone():
                check_models(pending(store, *row.to_run(store)))
        self._stop_if_nothing_is_left()
        self._outputs(out).check()
        self._warn_of_faults()

    def finished(self, store: JobStore) -> list[Paper]:
        return [row.paper for row in self.rows if row.paper and row.is_done(store)]

    def publish(self, out: Path, store: JobStore) -> None:
        result, study = self._result(store), self.study
        shown, name = study_table(result), f"studies/{study.name}"
        title = study.title + (" (sample: these are not results)" if result["sample"] else "")
        with self._outputs(out).publishing(
            "", partial(_holds_all_of, out / f"{name}.json")
        ) as folder:
            caption = f"{result['caption']} {study.note}"
            write_table(folder / name, title, caption, shown, study_numbers(result))
            write_json(folder / f"{name}.json", result)
            if len(claims := claims_table(result)):
                write_table(
                    folder / f"{name}-claims", f"{title}: claims", CLAIMS_NOTE, claims, claims
                )
        # A terminal has no room for the intervals.
        brief = shown.drop(columns="paired rows", errors="ignore")
        show_table(brief.replace(r"(?<=\d) \([-+.\d]+ to [-+.\d]+\)$", "", regex=True), title)
        if len(claims):
            show_table(claims, "Claims")
        say(f"{result['caption']}\nThe tables are {out / name}.md, .tex and .csv")

    def _stop_if_nothing_is_left(self) -> None:
        wanted = [row for row in self.rows if row.chosen] or self.rows
        if all(row.error for row in wanted):
            raise FunnierError(
                f"study {self.study.name}, row {wanted[0].name!r}: {wanted[0].error}"
            )

    def _warn_of_faults(self) -> None:
        for row in (row for row in self.rows if row.chosen and row.error):
            warn(f"The row {row.name!r} cannot run, and the others go on: {row.error}")

    def _outputs(self, out: Path) -> Outputs:
        stem = f"studies/{self.study.name}"
        tables = (stem, f"{stem}-claims")[: 1 + bool(self.study.claims)]
        names = [f"{table}.{kind}" for table in tables for kind in ("md", "tex", "csv")]
        names.append(f"{stem}.json")
        return Outputs(out, f"study-{self.study.name}", names, is_study(out / names[-1]))

    def _outcome(self, row: Row, store: JobStore) -> Outcome:
        findings = Findings()
        try:
            if row.error and row.chosen:
                raise row.error
            if not (row.paper and row.is_done(store)):
                return Outcome("not run", ["not run"])
            tables = row.paper.tables(store, findings)[self.study.task]
        except CollapsedError:
            return Outcome("collapsed", ["collapsed: near-constant predictions"])
        except FunnierError as error:
            return Outcome("failed", [f"failed: {error}"])
        remarks = [f"left out {name}: {why}" for name, why in findings.left_out.items()]
        held_out = {split: rows for split, rows in tables.items() if split in ("oof", "dev")}
        scored = {
            split: rows for split, rows in held_out.items() if len(self.task.per_row(rows)[1])
        }
        if not scored:
            return Outcome("failed", [*remarks, "failed: it predicted no labelled held-out row"])
        if commits := published_commits(row.paper.jobs, store):
            remarks.append(f"record from commit {commits}")
        return Outcome("done", remarks, scored)

    def _result(self, store: JobStore) -> dict[str, Any]:
        study = self.study
        outcomes = {row.name: self._outcome(row, store) for row in self.rows}
        found = [split for outcome in outcomes.values() for split in outcome.predictions]
        # One's own file has no dev set, and a recipe may train no folds.
        split = study.split if study.split in found or not found else found[0]
        baseline, constant = (
            outcomes[study.baseline].predictions.get(split),
            self.paper.constants[study.task],
        )
        rows: list[dict[str, Any]] = []
        for row in self.rows:
            outcome, test = outcomes[row.name], None
            ours = outcome.predictions.get(split)
            if row.name != study.baseline and baseline is not None and ours is not None:
                test = difference(self.task, ours, baseline)
            scores = {
                s: self.task.evaluate(own, constant) for s, own in outcome.predictions.items()
            }
            twin = next(other for other in self.rows if other.recipe == row.recipe)
            remarks = outcome.remarks + [NO_BETTER] * (not beats_constant(scores.get(split) or {}))
            remarks += [f"same settings as {twin.name}"] if row.recipe and twin is not row else []
            rows.append(
                {"name": row.name, "published": study.rows[row.name].published}
                | {"status": outcome.status, "remarks": remarks, "scores": scores, "test": test}
                | {"settings": row.recipe and row.recipe.model_dump(mode="json")}
            )
            if study.costs and row.paper and scores:
                rows[-1]["seconds"] = sum(store[job].record["seconds"] for job in row.paper.jobs)
        ran = {row.name: row.paper for row in self.rows if row.paper and row.is_done(store)}
        origin = provenance([job for paper in ran.values() for job in paper.jobs], store)
        constants = [
            f"{row['scores'][split]['constant']:.4f}" for row in rows if split in row["scores"]
        ]
        return {
            "format": FORMAT,
            **study.model_dump(include={"name", "title", "note", "task", "baseline"}),
            "recipe": self.recipe_name,
            "sample": self.paper.is_sample,
            "metric": self.task.metric,
            "split": split,
            "caption": self._caption(ran, split, origin["hardware"], constants[:1]),
            "overrides": self.overrides,
            "data": self.paper.data_hashes,
            **origin,
            "rows": rows,
            "claims": judged(
                study, self.task, {n: own.predictions.get(split) for n, own in outcomes.items()}
            ),
        }

    def _caption(
        self, ran: dict[str, Paper], split: str, hardware: list[str], constant: list[str]
    ) -> str:
        """What really ran, whatever the rows are called."""
        encoders, schedules, folds = [], list[str](), []
        for row, stage in ((row, stage) for row, paper in ran.items() for stage in paper.stages):
            intended: dict[str, Any] = {}
            with suppress(FunnierError, KeyError):
                intended = self.study.recipe_of(row, {}).stages[stage.task.name].members
            for name, member in stage.members.items():
                encoder = getattr(member, "encoder", member.kind)
                meant = getattr(intended.get(name), "encoder", encoder)
                encoders.append(encoder + f" (stand-in for {meant})" * (meant != encoder))
                if isinstance(member, ModelSettings):
                    schedules.append(_schedule(member))
            recipe, runs = stage.splits.recipe, {own.seed: own.fold for _, own in stage.models}
            count, kind = (
                len(set(runs.values()) - {None}),
                "grouped" if recipe.grouped else "random",
            )
            rest = f", and {len(runs) - count} run(s) on all training rows" * (len(runs) > count)
            folds.append(f"{count} of {recipe.folds} {kind}{rest}")
        facts = {
            "Recipe": [self.recipe_name],
            "Encoders": encoders,
            "Folds": folds,
            "Schedules": schedules,
            "Overrides": as_typed(self.overrides),
            "Hardware": hardware,
            f"A constant's {METRICS.get(self.task.metric, self.task.metric)}": constant,
        }
        sample = "On the embedded sample: these are not results. " if self.paper.is_sample else ""
        stated = (f"{name}: {'; '.join(dict.fromkeys(v))}." for name, v in facts.items() if v)
        return (
            f"{sample}{' '.join(stated)} Intervals are 95%, bootstrapped by headline. Differences "
            f"are from the row '{self.study.baseline}', on the rows that both predicted "
            f"({SPLITS.get(split, split)})."
        )


def _schedule(member: ModelSettings) -> str:
    decay = f", layer decay {member.layer_decay:g}" * (member.layer_decay != 1)
    return f"{Path(member.encoder).name}, {member.epochs} epoch(s) at lr {member.lr:g}{decay}"


def to_run(ablations: Sequence[Ablation], store: JobStore) -> tuple[list[Job], list[Job]]:
    found = [row.to_run(store) for own in ablations for row in own.rows if row.chosen]
    return [job for jobs, _ in found for job in jobs], [job for _, keep in found for job in keep]


def train(ablations: Sequence[Ablation], executor: Executor) -> None:
    rows = [row for own in ablations for row in own.rows if row.chosen and row.paper]
    try:
        executor.run(*to_run(ablations, executor.store))
    except FunnierError as first:
        warn(f"{first}\nGoing on row by row.")
        for row in rows:
            with row.failing_alone():
                executor.run(*row.to_run(executor.store))
        if all(row.error for row in rows):
            raise


def _holds_all_of(earlier: Path, staged: Path) -> bool:
    """Whether a new table has every score of the earlier one, from the same data and settings."""

    def scored(path: Path) -> list:
        found = read_json(path)
        rows = (row for row in found["rows"] if row["scores"])
        return [(found["data"], row["settings"], row["scores"]) for row in rows]

    new = scored(staged / "studies" / earlier.name)
    return is_study(earlier) and all(row in new for row in scored(earlier))
