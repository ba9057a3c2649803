"""The `funnier` command. Each command imports what it needs only when it runs."""

import sys
from importlib import import_module
from importlib.util import find_spec

import typer

from competition.errors import FunnierError

app = typer.Typer(
    help="Train, compare and explain models of humour in news headlines.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_COMMANDS = "run fetch check score compare predict rate explain tune ablate report breakdown bench"
for name in _COMMANDS.split():
    if find_spec(f"{__name__}.{name}"):
        app.command()(getattr(import_module(f"{__name__}.{name}"), name))


def main() -> None:
    try:
        app()
    except FunnierError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        sys.exit(f"Error: {where}{error.strerror or error}. Earlier results are unchanged.")
