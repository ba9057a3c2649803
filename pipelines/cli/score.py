"""funnier score"""

import json
from pathlib import Path
from typing import Annotated

import typer

from pipelines.cli import options


def score(
    submission: Annotated[Path, typer.Argument(help="A CodaLab zip, or a table of id,pred.")],
    gold: Annotated[Path, typer.Option(metavar="FILE", help="The labelled edits, pairs or texts.")],
    column: options.Columns = None,
    as_json: options.Json = False,
) -> None:
    """Score predictions with the official metrics; texts by accuracy and F1, or by RMSE."""
    from competition.submission import score as score_files

    with options.renaming(column):
        metrics = score_files(submission, gold)
    if as_json:
        typer.echo(json.dumps(metrics))
        return
    width = max(9, *map(len, metrics))
    for name, value in metrics.items():
        typer.echo(f"{name:<{width}}{value:>9{',' if isinstance(value, int) else '.5f'}}")
