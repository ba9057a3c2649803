"""funnier fetch"""

from pathlib import Path
from typing import Annotated

import typer


def fetch(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to put it.")] = Path(
        "data"
    ),
) -> None:
    """Download the official Humicroedit and Unfun data, and verify it."""
    from competition.data import download

    typer.echo(f"Fetching what {folder} lacks...", err=True)
    download.fetch(folder)
    typer.echo(f"The data is in {folder}. Next: funnier run quick --data {folder}")
