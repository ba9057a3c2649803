"""The `funnier` command. Each command imports what it needs only when it runs."""

import sys

import typer

from competition.errors import FunnierError
from pipelines.cli.check import check
from pipelines.cli.fetch import fetch
from pipelines.cli.run import run
from pipelines.cli.score import score

app = typer.Typer(
    help="Train, compare and explain models of humour in news headlines.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    run,
    fetch,
    check,
    score,
):
    app.command()(command)


def main() -> None:
    try:
        app()
    except FunnierError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        sys.exit(f"Error: {where}{error.strerror or error}. Earlier results are unchanged.")
