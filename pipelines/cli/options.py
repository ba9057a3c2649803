"""The arguments and options that several commands share."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option, echo

from competition import ready
from competition.errors import FunnierError

if TYPE_CHECKING:
    from competition import predictor
    from pipelines.engine.executors import Executor
    from pipelines.engine.store import JobStore
    from pipelines.recipes.plan import Workplace

DOWNLOADS = Path("data")

DataPath = Annotated[
    Path | None, Option("--data", help="The official zip or folder, or a file of your own.")
]
Columns = Annotated[
    list[str] | None,
    Option(
        "--column",
        metavar="NAME=HEADER",
        help="Read your column HEADER as id, text, label, original, edit, edited, grade, group "
        "or split; for pairs, as original1, edit1, grade1 and so on; for Unfun, as funny or "
        "serious. Repeat it for more.",
    ),
]
Download = Annotated[bool, Option("--download", help="Fetch the official data into data/.")]
Out = Annotated[Path | None, Option("--out", help="Where results go.  [default: runs/NAME]")]
Store = Annotated[
    Path | None, Option("--store", help="A job store to share.  [default: jobs/ in --out]")
]
DryRun = Annotated[
    bool, Option("--dry-run", help="List the jobs, why each has to run, and what they take.")
]
Gpus = Annotated[str | None, Option("--gpus", help="One worker for each card, such as 0,1.")]
Scheduler = Annotated[str | None, Option("--scheduler", help="The address of a Dask cluster.")]
Published = Annotated[
    bool, Option("--published", help="Take the jobs that have a published record from it.")
]
Record = Annotated[
    bool, Option("--record", help="As --published, and add a record of each job that is run.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
# Not a Path, which would make one name of `ready` and `./ready`.
Model = Annotated[str, Argument(help="`ready`, a run's folder, or its model/ folder.")]
Precision = Annotated[
    Literal["auto", "fp32", "bf16", "fp16", "int8"],
    Option(help="auto is fp32. The others are faster, and other rows can then move a score."),
]
Device = Annotated[
    Literal["auto", "cpu", "cuda", "mps"], Option(help="auto takes a GPU that torch can use.")
]


def model_path(name: str) -> Path:
    if name == ready.NAME and any(Path(name, own, "model.json").exists() for own in ("", "model")):
        echo(f"Using the shipped model. For the one in this directory, give ./{name}", err=True)
    return ready.model_path(name)


def open_model(name: str, precision: "predictor.Precision" = "auto") -> "predictor.Predictor":
    from competition.predictor import load

    model = load(model_path(name), precision)
    if model.is_sample:
        echo("This model was trained on the sample, so its answers mean little.", err=True)
    return model


def workplace(
    data: Path | None,
    download: bool,
    device: Device,
    gpus: str | None,
    scheduler: str | None,
    precision: object,
    columns: list[str] | None,
) -> "Workplace":
    """Says first what the jobs will run on. `precision` is the override, if there is one."""
    from competition.models.machine import choose_device, probe
    from pipelines.engine.console import say, warn
    from pipelines.recipes.plan import Workplace

    if data and download:
        raise FunnierError("Give --data or --download, not both.")
    if device != "auto" and (gpus or scheduler):
        raise FunnierError("--device is for one process; leave it out with --gpus or --scheduler.")
    choose_device(device)
    machine = probe()
    if scheduler:
        from pipelines.engine.cluster import connect

        with connect(gpus, scheduler) as client:
            machine = client.submit(probe, pure=False).result()
    elif gpus is not None:  # before any model is downloaded
        from pipelines.engine.cluster import cards_named

        cards_named(gpus)
    chosen = machine.precision if precision in (None, "auto") else precision
    say(f"Device: {machine.description}. Precision: {chosen}, unless a member sets its own.")
    if machine.note:
        warn(machine.note)
    if download:
        from competition.data.download import fetch

        data = fetch(DOWNLOADS)
    return Workplace(data, machine.precision, named_columns(columns))


def named_columns(words: list[str] | None) -> dict[str, str]:
    parts = [word.partition("=") for word in words or []]
    if odd := ["".join(part) for part in parts if not all(part)]:
        raise FunnierError(f"--column {odd[0]}: give NAME=HEADER, such as text=headline.")
    if len({name for name, _, _ in parts}) < len(parts):
        raise FunnierError("--column gives one name two headers.")
    return {name: header for name, _, header in parts}


def renaming(words: list[str] | None) -> AbstractContextManager:
    from competition.data import columns

    return columns.renaming(named_columns(words))


@contextmanager
def executor(store: "JobStore", gpus: str | None, scheduler: str | None) -> Iterator["Executor"]:
    if gpus is None and scheduler is None:
        from pipelines.engine.executors import Executor

        yield Executor(store)
        return
    from pipelines.engine.cluster import ClusterExecutor, connect

    with connect(gpus, scheduler) as client:
        yield ClusterExecutor(store, client)


def note_cuts(model: "predictor.Predictor") -> None:
    if model.cut:
        echo(
            f"{model.cut:,} text(s) were longer than `max_length`, and were read in part.", err=True
        )


def standing(model: "predictor.Predictor", score: float) -> str:
    found = model.percentile(score)
    # The model has seen too few edits to say "all".
    return (
        ""
        if found is None
        else f"funnier than {min(found, 99):.0f}% of the edits that people wrote"
    )


def names_and_overrides(words: list[str]) -> tuple[list[str], list[str]]:
    overrides = [word for word in words if "=" in word and not Path(word).is_file()]
    return [word for word in words if word not in overrides], overrides
