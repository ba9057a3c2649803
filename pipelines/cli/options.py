"""The options that `run`, `tune` and `ablate` share."""

from pathlib import Path
from typing import Annotated

from typer import Option

from competition.errors import FunnierError

DOWNLOADS = Path("data")

DataPath = Annotated[
    Path | None, Option("--data", help="The official zip or folder, or a file of your own.")
]
Download = Annotated[bool, Option("--download", help="Fetch the official data into data/.")]
Out = Annotated[Path | None, Option("--out", help="Where results go.  [default: runs/NAME]")]
Store = Annotated[
    Path | None, Option("--store", help="A job store to share.  [default: jobs/ in --out]")
]
DryRun = Annotated[bool, Option("--dry-run", help="List the jobs, and which are done.")]
Gpus = Annotated[str | None, Option("--gpus", help="One worker for each card, such as 0,1.")]
Scheduler = Annotated[str | None, Option("--scheduler", help="The address of a Dask cluster.")]


def data_path(data: Path | None, download: bool) -> Path | None:
    if not download:
        return data
    if data:
        raise FunnierError("Give --data or --download, not both.")
    from competition.data.download import fetch

    return fetch(DOWNLOADS)


def names_and_overrides(words: list[str]) -> tuple[list[str], list[str]]:
    overrides = [word for word in words if "=" in word and not Path(word).is_file()]
    return [word for word in words if word not in overrides], overrides
