"""funnier check"""

from pathlib import Path
from typing import Annotated

import typer


def check(
    file: Annotated[Path, typer.Argument(help="Edits, pairs, predictions, headlines or Unfun.")],
    rows: Annotated[bool, typer.Option("--rows", help="Print the file as clean CSV.")] = False,
) -> None:
    """Say what a data file holds, or what is wrong with it."""
    from competition.data.export import csv_text
    from competition.data.summary import summarise

    summary = summarise(file)
    if rows:
        typer.echo(csv_text(summary.rows).encode(), nl=False)
        return
    for name, fact in summary.facts.items():
        typer.echo(f"{name:<11}{fact}")
