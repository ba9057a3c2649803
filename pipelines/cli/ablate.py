"""funnier ablate"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from competition.errors import FunnierError
from pipelines.cli import options


def ablate(
    words: Annotated[
        list[str],
        Argument(metavar="STUDY... [key=value ...]", help="Shipped names or YAML files."),
    ],
    data: options.DataPath = None,
    column: options.Columns = None,
    download: options.Download = False,
    out: options.Out = None,
    store: options.Store = None,
    dry_run: options.DryRun = False,
    device: options.Device = "auto",
    gpus: options.Gpus = None,
    scheduler: options.Scheduler = None,
    only: Annotated[
        list[str] | None, Option(metavar="ROW", help="Train just this row. Repeat it for more.")
    ] = None,
    published: options.Published = False,
    record: options.Record = False,
) -> None:
    """Run studies and write their tables: table2, table3, unfun-data and others, or your own.

    The study's `settings` apply first, then the key=value overrides, then each row's own. A row
    that is invalid, or whose model cannot be had, shows as "failed", and the others run.

    With --only, the other rows show as "not run" unless their jobs are done. Each call rewrites the
    table for its own overrides, so repeat them to fill a table in steps. A table that would lose a
    score is first moved to earlier/.

    If the data or the recipe lacks the study's `split`, the other one is tested, and the caption
    says so. Where a recipe has both edit scorers and pair classifiers, `task: pairs` scores the
    classifiers if the rows set nothing else.

    With --published, a shipped study trains nothing unless --only names a row, and a YAML file
    trains the rows that have no record. A job in your own store comes before its record.
    """
    from pipelines.engine.console import say
    from pipelines.engine.executors import pending
    from pipelines.engine.store import JobStore
    from pipelines.recipes.config import parse_overrides
    from pipelines.recipes.estimate import estimate
    from pipelines.recipes.run import warn_if_long
    from pipelines.report import check_report, write_report
    from pipelines.studies.ablation import Ablation, to_run, train
    from pipelines.studies.records import RecordStore
    from pipelines.studies.variants import load_study

    names, settings = options.names_and_overrides(words)
    overrides = parse_overrides(settings)
    studies = {name: load_study(name) for name in names}
    if not studies:
        raise FunnierError("Name a study, such as table2, or give a YAML file.")
    if len({study.name for study in studies.values()}) < len(studies):
        raise FunnierError("Two of the studies have one name, so they would share their files.")
    rows = dict.fromkeys(row for study in studies.values() for row in study.rows)
    if unknown := [row for row in only or [] if row not in rows]:
        raise FunnierError(f"--only: no row is named {unknown[0]!r}; there are: {'; '.join(rows)}")

    place = options.workplace(
        data, download, device, gpus, scheduler, overrides.get("precision"), column
    )
    by_folder: dict[Path, list[Ablation]] = {}
    for name, study in studies.items():
        only_shows = published and not record and not Path(name).is_file()
        ablation = Ablation(study, place, overrides, only or ([] if only_shows else study.rows))
        by_folder.setdefault(out or Path("runs") / ablation.recipe_name, []).append(ablation)
    kind = RecordStore if published or record else JobStore
    groups = [(path, kind(store or path / "jobs"), own) for path, own in by_folder.items()]
    for folder, jobs, ablations in groups:
        for ablation in ablations:
            ablation.list_jobs(jobs) if dry_run else ablation.prepare(folder, jobs)
        wanted, keep = to_run(ablations, jobs)
        waiting = pending(jobs, wanted, keep)
        if dry_run:
            say(f"{len(waiting)} distinct jobs to do: {estimate(waiting, keep)}.")
        else:
            if not scheduler:
                warn_if_long(waiting, keep)
            check_report(folder)
    for folder, jobs, ablations in [] if dry_run else groups:
        with options.executor(jobs, gpus, scheduler) as executor:
            train(ablations, executor)
        for ablation in ablations:
            ablation.publish(folder, jobs)
        if record and isinstance(jobs, RecordStore):
            jobs.record_all(paper for own in ablations for paper in own.finished(jobs))
        say(f"The report is {write_report(folder)}")
