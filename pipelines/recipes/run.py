"""One run: from a plan to the files in its folder."""

import shutil
from collections.abc import Collection, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from competition.errors import FunnierError
from competition.files import read_json, replacing, sha256, write_json
from competition.models.machine import probe
from competition.saved_model import write_index
from pipelines.engine.console import say, show_table, warn
from pipelines.engine.executors import Executor, pending
from pipelines.engine.jobs import Job, digest
from pipelines.engine.outputs import Outputs, set_aside
from pipelines.engine.store import JobStore
from pipelines.recipes.estimate import HOURS, estimate
from pipelines.recipes.manifest import (
    MANIFEST,
    manifest,
    published_commits,
    read_manifest,
    same_results,
    source_digest,
)
from pipelines.recipes.model_card import write_card
from pipelines.recipes.models import label
from pipelines.recipes.paper import Findings
from pipelines.recipes.plan import Plan, check_models, naming_the_setting
from pipelines.recipes.saving import save_parts
from pipelines.recipes.scores import summary_table
from pipelines.recipes.stage import TRIALS

FORMAT = 1
ZIPS = ("task-1-output.zip", "task-2-output.zip")


def job_states(jobs: list[Job], waiting: Mapping[Job, str]) -> pd.DataFrame:
    reasons = {job.key: why for job, why in waiting.items()}
    rows = [(j.name, "to do" if j.key in reasons else "done", reasons.get(j.key, "")) for j in jobs]
    return pd.DataFrame(rows, columns=["job", "state", "why"]).assign(key=[j.key for j in jobs])


def list_jobs(plan: Plan, store: JobStore) -> None:
    show_table(job_states(plan.jobs, waiting := _pending(plan, store)), _title(plan))
    if waiting:
        say(f"That is {estimate(waiting, plan.keep)}.")


def prepare(plan: Plan, out: Path, store: JobStore, *, is_local: bool = True) -> None:
    """Find what would stop the run, before anything trains."""
    _outputs(out).check()
    with naming_the_setting(plan.recipe):
        waiting = _pending(plan, store)
        if is_local:
            warn_if_long(waiting, plan.keep)
        check_models(waiting)


def warn_if_long(waiting: Collection[Job], keep: Collection[Job]) -> None:
    if probe().device == "cpu" and (found := estimate(waiting, keep)).seconds > HOURS:
        warn(f"This will take hours: {found}. Finished jobs are kept, so it can go on later.")


def run(
    plan: Plan, out: Path, executor: Executor, config: str, overrides: Mapping[str, Any]
) -> None:
    """`config` and `overrides` are the recipe as the user typed it."""
    store, recipe = executor.store, plan.recipe
    executor.run(*store.to_run(plan.jobs, plan.keep))
    stages = (stage for paper in plan.papers for stage in paper.stages)
    if spares := [fit for stage in stages for fit in stage.replace_failed(store)]:
        executor.run(*store.to_run(plan.jobs, spares))
    key = digest([recipe, store.results(plan.jobs), plan.data_hashes, source_digest()])
    if not (outputs := _outputs(out)).is_current(key):
        with outputs.publishing(key, partial(same_results, out)) as folder:
            findings = _write_results(plan, store, folder)
            facts = {"recipe": recipe.name, "sample": plan.is_sample, "config": config}
            facts |= {"overrides": dict(overrides), "scores": findings.scores}
            facts |= {"columns": plan.columns} if plan.columns else {}
            facts |= {"data": plan.data_hashes, "settings": recipe.model_dump(mode="json")}
            write_json(folder / MANIFEST, told := manifest(plan.jobs, store, folder, **facts))
            if parts := read_json(folder / "model/model.json")["parts"]:
                write_card(folder / "model", told, parts, findings.details.get("biases", {}))
    metrics = read_json(out / "metrics.json")
    for note in metrics["notes"]:
        warn(note)
    show_table(summary_table(metrics["scores"]), _title(plan))


def copy_submission(out: Path, folder: Path) -> None:
    """Put a run's zips and manifest in `folder`. Those of other results are set aside."""
    names = [name for name in ZIPS if name in read_manifest(out)["submissions"]]
    if not names:
        return
    listed = read_manifest(folder).get("submissions", {})
    earlier = {path.name for path in folder.glob("*.zip") if sha256(path) == listed.get(path.name)}
    earlier |= {MANIFEST} if read_manifest(folder) else set()
    for name in {*names, MANIFEST} - earlier:
        if (folder / name).exists() and sha256(folder / name) != sha256(out / name):
            raise FunnierError(f"{folder / name} is in the way: funnier did not write it. Move it.")
    if earlier and not same_results(out, folder):
        set_aside(folder, earlier)
    for name in (*names, MANIFEST):
        with replacing(folder / name) as spare:
            shutil.copyfile(out / name, spare)
    for name in earlier - {*names, MANIFEST}:
        (folder / name).unlink()
    say(f"The submission is in {folder}")


def _pending(plan: Plan, store: JobStore) -> dict[Job, str]:
    return pending(store, *store.to_run(plan.jobs, plan.keep))


def _outputs(out: Path) -> Outputs:
    names = (MANIFEST, "metrics.json", "model", "predictions", "unfun", *ZIPS)
    return Outputs(out, "run", names, is_recognised=bool(read_manifest(out)))


def _write_results(plan: Plan, store: JobStore, folder: Path) -> Findings:
    findings, parts = Findings(notes=[*plan.notes, *_job_notes(plan, store)]), dict[str, str]()
    for paper in plan.papers:
        paper.finish(store, folder, findings)
        saved = save_parts(paper.stages, store, folder / "model")
        paper.add_to_model(store, folder / "model", saved, findings)
        parts |= {name: str(part) for name, part in saved.items()}
    write_index(folder / "model", plan.recipe.name, plan.is_sample, parts)
    left_out = [f"Left out of the ensemble: {n}. {why}." for n, why in findings.left_out.items()]
    members = (item for stage in plan.recipe.stages.values() for item in stage.members.items())
    findings.details["labels"] = {name: label(name, member) for name, member in members}
    metrics: dict[str, Any] = {
        "format": FORMAT,
        "recipe": plan.recipe.name,
        "sample": plan.is_sample,
    }
    metrics |= {"scores": findings.scores, "details": findings.details}
    curves = {job.name: curve for job in plan.jobs if (curve := store[job].record.get("curve"))}
    stages = (stage for paper in plan.papers for stage in paper.stages)
    metrics["validation"] = {n: c for s in stages for n, c in s.validation_curves(store).items()}
    write_json(
        folder / "metrics.json", metrics | {"notes": findings.notes + left_out, "curves": curves}
    )
    return findings


def _job_notes(plan: Plan, store: JobStore) -> list[str]:
    notes = [
        f"The job '{job.name}' failed. {store[job].failure}"
        for job in plan.jobs
        if store[job].failure and not any(store[need].failure for need in job.needs)
    ]
    if commits := published_commits(plan.jobs, store):
        published = sum(store[job].is_published for job in plan.jobs)
        notes.append(
            f"{published} of {len(plan.jobs)} jobs are published records, from commit {commits}. "
            "They have no weights, so no model that needs one is saved."
        )
    cut: dict[str, int] = {}
    for job in plan.jobs:
        if (count := store[job].record.get("cut")) and not job.name.endswith(TRIALS):
            split = job.name.rpartition(": ")[2] if ": " in job.name else "training"
            cut[split] = max(count, cut.get(split, 0))
    if cut:
        counts = ", ".join(f"{count:,} in {split}" for split, count in cut.items())
        notes.append(f"Rows longer than `max_length` were cut down around their edit: {counts}.")
    return notes


def _title(plan: Plan) -> str:
    return plan.recipe.name + (" (sample: these are not results)" if plan.is_sample else "")
