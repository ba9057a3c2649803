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
    from competition.data.unfun import load_unfun

    typer.echo(f"Fetching what {folder} lacks...", err=True)
    download.fetch(folder)
    load_unfun(folder / "unfun")  # checks what the 2023 dump holds
    typer.echo(f"The data is in {folder}. Next: funnier run quick --data {folder}")
