"""funnier check"""

from pathlib import Path
from typing import Annotated

import typer

from competition.errors import FunnierError
from pipelines.cli import options


def check(
    file: Annotated[
        Path, typer.Argument(metavar="FILE|FOLDER", help="A table, or a folder or zip of tables.")
    ],
    rows: Annotated[bool, typer.Option("--rows", help="Print the file as clean CSV.")] = False,
    column: options.Columns = None,
) -> None:
    """Say what a data file holds, or what each table in a folder is used for."""
    from competition.data.export import csv_text
    from competition.data.summary import summarise

    with options.renaming(column):
        summary = summarise(file)
    if rows:
        if summary.rows is None:
            raise FunnierError(f"{file}: --rows prints one table; name a file in it")
        typer.echo(csv_text(summary.rows).encode(), nl=False)
        return
    width = max(9, *map(len, summary.facts)) + 2
    for name, fact in summary.facts.items():
        typer.echo(f"{name:<{width}}{fact}")
    for note in summary.notes:
        typer.echo(note)
