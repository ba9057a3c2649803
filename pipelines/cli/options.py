"""The arguments and options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option, echo

from competition.errors import FunnierError

if TYPE_CHECKING:
    from competition import predictor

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
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Model = Annotated[Path, Argument(help="A run's folder, or its model/ folder.")]
Precision = Annotated[
    Literal["auto", "fp32", "bf16", "int8"], Option(help="int8 is faster on a CPU, and less exact.")
]


def open_model(path: Path, precision: "predictor.Precision" = "auto") -> "predictor.Predictor":
    from competition.predictor import load

    model = load(path, precision)
    if model.is_sample:
        echo("This model was trained on the sample, so its answers mean little.", err=True)
    return model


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
