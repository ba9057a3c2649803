"""One run: from a plan to the files in its folder."""

import shutil
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from competition.errors import FunnierError
from competition.files import read_json, replacing, write_json
from competition.predictor import write_model_index
from pipelines import manifest
from pipelines.console import say, show_table, warn
from pipelines.executors import Executor, check_models
from pipelines.jobs import digest
from pipelines.outputs import Outputs
from pipelines.plan import Plan, naming_the_setting
from pipelines.report import check_report, write_report
from pipelines.scores import summary_table
from pipelines.store import JobStore

FORMAT = 1
ZIPS = ("task-1-output.zip", "task-2-output.zip")
_OUTPUTS = ("manifest.json", "metrics.json", "model", "predictions", "unfun", *ZIPS)


def list_jobs(plan: Plan, store: JobStore) -> None:
    rows = [(job.name, "done" if store.find(job) else "to do", job.key) for job in plan.jobs]
    show_table(pd.DataFrame(rows, columns=["job", "state", "key"]), _title(plan))


def prepare(plan: Plan, out: Path, store: JobStore) -> None:
    """Find what would stop the run, before anything trains."""
    Outputs(out).check(_OUTPUTS)
    check_report(out)
    with naming_the_setting(plan.recipe):
        check_models(job for job in plan.jobs if not store.find(job))


def run(
    plan: Plan, out: Path, executor: Executor, config: str, overrides: Mapping[str, Any]
) -> None:
    """`config` and `overrides` are the recipe as the user typed it."""
    started, store, outputs = time.monotonic(), executor.store, Outputs(out)
    reused = sum(store.find(job) is not None for job in plan.jobs)
    executor.run(plan.jobs)
    key = digest([plan.recipe, plan.jobs, plan.data_hashes, manifest.source_digest()])
    if not outputs.is_current(key):
        with outputs.publishing(key) as folder:
            scores = _write_results(plan, store, folder)
            _write_model(plan, store, folder / "model")
            facts = {
                "sample": plan.is_sample,
                "config": config,
                "overrides": dict(overrides),
                "scores": scores,
                "data": plan.data_hashes,
                "wall_seconds": round(time.monotonic() - started, 1),
                "reused_jobs": reused,
            }
            record = manifest.manifest(plan.recipe, plan.jobs, store, folder, **facts)
            write_json(folder / "manifest.json", record)
    metrics = read_json(out / "metrics.json")
    for note in metrics["notes"]:
        warn(note)
    show_table(summary_table(metrics["scores"]), _title(plan))
    say(f"Results are in {out}; open {write_report(out)}")


def copy_submission(out: Path, folder: Path) -> None:
    """Put a run's zips and manifest in `folder`, in place of an earlier run's."""
    zips = [name for name in ZIPS if name in read_json(out / "manifest.json")["submissions"]]
    if not zips:
        return
    earlier = manifest.files_of(folder)
    for name in (*zips, "manifest.json"):
        if (folder / name).exists() and name not in earlier:
            raise FunnierError(f"{folder / name} is in the way: funnier did not write it. Move it.")
    for name in (*zips, "manifest.json"):
        with replacing(folder / name) as spare:
            shutil.copyfile(out / name, spare)
    for name in earlier - {*zips, "manifest.json"}:
        (folder / name).unlink()
    say(f"The submission is in {folder}")


def _write_results(plan: Plan, store: JobStore, folder: Path) -> dict[str, Any]:
    findings = plan.finish(store, folder)
    curves = {job.name: curve for job in plan.jobs if (curve := store[job].record.get("curve"))}
    header = {"format": FORMAT, "recipe": plan.recipe.name, "sample": plan.is_sample}
    write_json(folder / "metrics.json", header | vars(findings) | {"curves": curves})
    return findings.scores


def _write_model(plan: Plan, store: JobStore, folder: Path) -> None:
    parts = {k: v for stage in plan.stages for k, v in stage.save_model(store, folder).items()}
    write_model_index(folder, plan.recipe.name, plan.is_sample, parts)


def _title(plan: Plan) -> str:
    return plan.recipe.name + (" (sample: these are not results)" if plan.is_sample else "")
