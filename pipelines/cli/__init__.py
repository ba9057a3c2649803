"""The `funnier` command. Each command imports what it needs only when it runs."""

import atexit
import gc
import sys
from typing import Annotated

import typer

from competition.errors import FunnierError
from competition.models.machine import limit_threads
from pipelines.cli.ablate import ablate
from pipelines.cli.bench import bench
from pipelines.cli.breakdown import breakdown
from pipelines.cli.check import check
from pipelines.cli.compare import compare
from pipelines.cli.explain import explain
from pipelines.cli.export import export
from pipelines.cli.fetch import fetch
from pipelines.cli.predict import predict
from pipelines.cli.rate import rate
from pipelines.cli.report import report
from pipelines.cli.run import run
from pipelines.cli.score import score
from pipelines.cli.suggest import suggest
from pipelines.cli.tune import tune

app = typer.Typer(
    help="Train, compare and explain models of humour in news headlines.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_TRAINING = run, tune, ablate, report, bench
_FILES = fetch, check, score, compare, breakdown
_SAVED_MODELS = predict, rate, suggest, explain, export
for command in (*_TRAINING, *_FILES, *_SAVED_MODELS):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"funnier {version('funnier')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    limit_threads()
    # Importing torch makes a million objects. Walking them, then and at exit, takes over a second.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        app()
    except FunnierError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        sys.exit(f"Error: {where}{error.strerror or error}. Earlier results are unchanged.")
