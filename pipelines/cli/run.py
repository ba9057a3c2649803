"""funnier run"""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from competition.errors import FunnierError
from pipelines.cli import options


def run(
    words: Annotated[
        list[str] | None,
        Argument(metavar="RECIPE... [key=value ...]", help="Shipped names or YAML files."),
    ] = None,
    data: options.DataPath = None,
    column: options.Columns = None,
    download: options.Download = False,
    out: options.Out = None,
    store: options.Store = None,
    dry_run: options.DryRun = False,
    device: options.Device = "auto",
    gpus: options.Gpus = None,
    scheduler: options.Scheduler = None,
    submissions: Annotated[
        Path | None, Option(help="Also put the zips and manifest in NAME/ of this folder.")
    ] = None,
    published: options.Published = False,
    record: options.Record = False,
    tensorboard: Annotated[
        bool, Option("--tensorboard", help="Log the loss to tensorboard/ in the run's folder.")
    ] = False,
) -> None:
    """Train and score recipes: demo, quick, best, paper, unfun, texts and others, or your own."""
    from pipelines.engine.console import say
    from pipelines.engine.store import JobStore
    from pipelines.recipes import run as runner
    from pipelines.recipes.config import load_recipe, parse_overrides
    from pipelines.recipes.plan import Plan
    from pipelines.report import check_report, write_report
    from pipelines.studies.records import RecordStore

    if tensorboard and (gpus or scheduler or not find_spec("tensorboard")):
        raise FunnierError(
            "--tensorboard is for one process, and needs: pip install '.[tensorboard]'"
        )
    names, settings = options.names_and_overrides(words or [])
    overrides = parse_overrides(settings)
    recipes = {name: load_recipe(name, overrides) for name in names or ["demo"]}
    place = options.workplace(
        data, download, device, gpus, scheduler, overrides.get("precision"), column
    )
    runs = []
    for name, recipe in recipes.items():
        folder = out if out and len(recipes) == 1 else (out or Path("runs")) / recipe.name
        kind = RecordStore if published or record else JobStore
        jobs = kind(store or folder / "jobs", shared=store is not None)
        runs.append((name, Plan(recipe, place), folder, jobs))
    for _, plan, folder, jobs in runs:
        if dry_run:
            runner.list_jobs(plan, jobs)
        else:
            runner.prepare(plan, folder, jobs, is_local=not scheduler)
            check_report(folder)
    for name, plan, folder, jobs in [] if dry_run else runs:
        with options.executor(jobs, gpus, scheduler) as executor:
            executor.logs = folder / "tensorboard" if tensorboard else None
            runner.run(plan, folder, executor, name, overrides)
        if record and isinstance(jobs, RecordStore):
            jobs.record_all(plan.papers)
        say(f"Results are in {folder}; open {write_report(folder)}")
        if plan.is_sample:
            say("That was the embedded sample. For the real data: ./run_all.sh quick --download")
            say("(or, from an installed package: funnier run quick --download)")
        elif submissions:
            runner.copy_submission(folder, submissions / plan.recipe.name)
