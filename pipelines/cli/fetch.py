"""funnier fetch"""

from pathlib import Path
from typing import Annotated

import typer


def fetch(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to put it.")] = Path(
        "data"
    ),
) -> None:
    """Download the official Humicroedit and Unfun data, and verify it.

    DIR gets humicroedit/, from the University of Rochester, and unfun/, from the GitHub
    repositories epfl-dlab/unfun and zacharyhorvitz/Getting-Serious-With-LLMs. Every file is checked
    against its checksum. No file is replaced, and a second call goes on where the first stopped.

    The 2023 Unfun dump is refused unless it has the known tables, ratings, 10,000 to 50,000
    distinct pairs, and 95% of the pairs of the 2018 dump.
    """
    from competition.data import download
    from competition.data.unfun import load_unfun

    typer.echo(f"Fetching what {folder} lacks...", err=True)
    download.fetch(folder)
    load_unfun(folder / "unfun")  # checks what the 2023 dump holds
    typer.echo(f"The data is in {folder}. Next: funnier run quick --data {folder}")
