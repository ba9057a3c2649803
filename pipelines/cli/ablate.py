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
    download: options.Download = False,
    out: options.Out = None,
    store: options.Store = None,
    dry_run: options.DryRun = False,
    gpus: options.Gpus = None,
    scheduler: options.Scheduler = None,
    only: Annotated[
        list[str] | None, Option(metavar="ROW", help="Train just this row. Repeat it for more.")
    ] = None,
) -> None:
    """Run studies and write their tables: table2, table3, cleaning, fusion, folds, or your own."""
    from pipelines.ablation import Ablation, pending, train
    from pipelines.config import parse_overrides
    from pipelines.console import say
    from pipelines.executors import open_executor
    from pipelines.plan import Data
    from pipelines.report import check_report, write_report
    from pipelines.store import JobStore
    from pipelines.study import load_study

    names, settings = options.names_and_overrides(words)
    overrides = parse_overrides(settings)
    studies = [load_study(name) for name in dict.fromkeys(names)]
    if not studies:
        raise FunnierError("Name a study, such as table2, or give a YAML file.")
    if len({study.name for study in studies}) < len(studies):
        raise FunnierError("Two of the studies have one name, so they would share their files.")
    rows = dict.fromkeys(row for study in studies for row in study.rows)
    if unknown := [row for row in only or [] if row not in rows]:
        raise FunnierError(f"--only: no row is named {unknown[0]!r}; there are: {'; '.join(rows)}")

    source = Data(options.data_path(data, download))
    by_folder: dict[Path, list[Ablation]] = {}
    for study in studies:
        ablation = Ablation(study, source, overrides, only or ())
        by_folder.setdefault(out or Path("runs") / ablation.recipe_name, []).append(ablation)
    groups = [(path, JobStore(store or path / "jobs"), own) for path, own in by_folder.items()]
    if dry_run:
        for _, jobs, ablations in groups:
            for ablation in ablations:
                ablation.list_jobs(jobs)
            say(f"{len(pending(ablations, jobs))} distinct jobs to do.")
        return
    for folder, jobs, ablations in groups:
        check_report(folder)
        for ablation in ablations:
            ablation.prepare(folder, jobs)
    for folder, jobs, ablations in groups:
        with open_executor(jobs, gpus, scheduler) as executor:
            train(ablations, executor)
        for ablation in ablations:
            ablation.publish(folder, jobs)
        say(f"The report is {write_report(folder)}")
