"""From a run's saved files to report.html and the leaderboard tables."""

import base64
import csv
from pathlib import Path
from typing import Any

from competition.data.export import write_table
from competition.data.tables import read_table
from competition.errors import FunnierError
from competition.files import sha256
from competition.tasks.task import beats_constant, main_metric
from pipelines.engine.jobs import digest
from pipelines.engine.outputs import Outputs
from pipelines.recipes.manifest import source_digest
from pipelines.recipes.saved_run import SUBTASKS, SavedRun
from pipelines.recipes.scores import METRICS, NO_BETTER, SPLITS, TITLES
from pipelines.report.standing import Standing, standing
from pipelines.studies.claims import claims_table
from pipelines.studies.tables import study_table

PAGE = "report.html"
_INPUTS = ("metrics.json", "manifest.json", "predictions/*.csv", "studies/*.json", "unfun/**/*")
_TEMPLATES = Path(__file__).with_name("templates")
_BRAND = b'<p class="brand">funnier report</p>'


def check_report(folder: Path) -> None:
    """Fail now, not after training, if a file of the user's is where the report would go."""
    _outputs(folder).check()


def write_report(folder: Path) -> Path:
    """Returns the page's path. Does nothing if neither the run nor funnier has changed."""
    run, outputs = SavedRun(folder), _outputs(folder)
    inputs = {name: sha256(run.path(name)) for pattern in _INPUTS for name in run.names(pattern)}
    key = digest([inputs, source_digest()])
    if not outputs.is_current(key):
        with outputs.publishing(key) as staged:
            try:
                boards = {task: found for task in SUBTASKS if (found := standing(run, task))}
                (staged / PAGE).write_text(_render(run, boards), encoding="utf-8")
            except KeyError as error:
                raise FunnierError(f"{folder}: a saved file lacks {error}. Run again.") from error
            for task, (board, _, _, caption) in boards.items():
                stem, title = staged / f"leaderboard/subtask-{SUBTASKS[task]}", TITLES[task]
                write_table(
                    stem, f"{title} leaderboard", caption, board, board.assign(caption=caption)
                )
    return folder / PAGE


def _outputs(folder: Path) -> Outputs:
    boards = (f"leaderboard/subtask-{n}.{kind}" for n in (1, 2) for kind in ("md", "tex", "csv"))
    is_ours = (folder / PAGE).is_file() and _BRAND in (folder / PAGE).read_bytes()
    return Outputs(folder, "report", [PAGE, *boards], is_ours)


def _render(run: SavedRun, boards: dict[str, Standing]) -> str:
    from jinja2 import Environment, FileSystemLoader

    from pipelines.report import charts, sections

    pages = Environment(
        loader=FileSystemLoader(_TEMPLATES), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    pages.globals.update(TASKS=TITLES, SPLITS=SPLITS, METRICS=METRICS, NO_BETTER=NO_BETTER)
    pages.globals.update(main_metric=main_metric, beats_constant=beats_constant)
    pages.filters.update(study_table=study_table, claims_table=claims_table)
    metrics, validation = run.metrics, run.metrics.get("validation", {})
    return pages.get_template("report.html").render(
        recipe=(metrics or run.studies[0])["recipe"],
        sample=metrics["sample"] if metrics else all(study["sample"] for study in run.studies),
        manifest=run.json("manifest.json"),
        scores=metrics.get("scores", {}),
        notes=metrics.get("notes", []),
        details=metrics.get("details", {}),
        boards=boards,
        studies=run.studies,
        curves=charts.learning_curves(metrics.get("curves", {})),
        validation=charts.learning_curves(
            {job: own["points"] for job, own in validation.items()},
            {job: METRICS.get(own["metric"], own["metric"]) for job, own in validation.items()},
        ),
        unfun=_unfun(run),
        **sections.from_predictions(run),
    )


def _unfun(run: SavedRun) -> dict[str, Any]:
    index = run.json("unfun/index.json")
    for table in index.get("tables", []):
        path = run.path(f"unfun/{table['file']}")
        header = next(csv.reader(path.read_text("utf-8", "replace").splitlines()), [])
        table["frame"] = read_table(path, {"table": header[:1]}).frame.map(_rounded)
    for figure in index.get("figures", []):
        figure["png"] = base64.b64encode(run.path(f"unfun/{figure['file']}").read_bytes()).decode()
    return index


def _rounded(text: str) -> str:
    whole, _, decimals = text.removeprefix("-").partition(".")
    is_long = whole.isdecimal() and decimals.isdecimal() and len(decimals) > 4
    return f"{float(text):.4f}" if is_long else text
