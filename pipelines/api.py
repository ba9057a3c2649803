"""Training from Python. `funnier run` takes the same path."""

import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from competition.data.export import write_csv
from competition.errors import FunnierError
from competition.files import read_json
from competition.models.machine import DeviceName, choose_device
from competition.predictor import Predictor, load
from pipelines.engine.executors import Executor
from pipelines.engine.store import JobStore
from pipelines.recipes import run as runner
from pipelines.recipes.config import load_recipe
from pipelines.recipes.plan import Plan, Workplace
from pipelines.recipes.saved_run import SAVED_TASKS, SavedRun
from pipelines.recipes.scores import summary_table
from pipelines.recipes.semeval import readable
from pipelines.report import check_report, write_report

Place = str | PathLike[str]
Data: TypeAlias = Place | pd.DataFrame | Mapping[str, pd.DataFrame]
_SPARE = re.compile(r"\S*funnier-frames-\w+.DataFrame(?:(.\w+)\.csv)?")
_SPLITS = ("train", "dev", "test", "funlines")


@dataclass(frozen=True)
class Run:
    folder: Path

    @cached_property
    def metrics(self) -> dict[str, dict[str, dict[str, Any]]]:
        """By task and split, as in `metrics["edits"]["dev"]["rmse"]`."""
        return read_json(self.folder / "metrics.json")["scores"]

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Each held-out row with its `task`, `split`, `id`, `pred`, text and label."""
        saved, found = SavedRun(self.folder), []
        for task in SAVED_TASKS:
            for split in ("dev", "oof", "test"):
                if (rows := saved.predictions(task, split)) is not None:
                    rows = rows.drop(columns="headline") if task == "texts" else readable(rows)
                    found.append(pd.DataFrame({"task": task, "split": split, **rows}))
        if (path := self.folder / "unfun/predictions/ours-single.csv").exists():
            rows = pd.read_csv(path, keep_default_na=False)
            found.append(pd.DataFrame({"task": "unfun", "split": "test", **rows}))
        return pd.concat(found or [pd.DataFrame()], ignore_index=True).dropna(axis=1, how="all")

    @cached_property
    def model(self) -> Predictor:
        return load(self.folder)

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})\n{summary_table(self.metrics).to_string(index=False)}"


def train(
    recipe: Place = "quick",
    data: Data | None = None,
    *,
    out: Place | None = None,
    store: Place | None = None,
    columns: Mapping[str, str] | None = None,
    device: DeviceName = "auto",
    **settings: Any,
) -> Run:
    """Run a recipe, as `funnier run RECIPE --data DATA key=value ...` does.

    `data` is a path, a DataFrame, or a DataFrame for each split. A dotted setting goes in a
    dictionary: `train("quick", data, **{"edits.cv_folds": 3})`.
    """
    chosen = load_recipe(str(recipe), settings)
    choose_device(device)
    with _as_path(data) as path:
        try:
            plan = Plan(chosen, Workplace(path, columns=dict(columns or {})))
        except FunnierError as error:
            error.args = (_of_frames(str(error)),)
            raise
    plan.notes = list(map(_of_frames, plan.notes))
    folder = Path(out or Path("runs", chosen.name))
    jobs = JobStore(Path(store or folder / "jobs"), shared=store is not None)
    runner.prepare(plan, folder, jobs)
    check_report(folder)
    runner.run(plan, folder, Executor(jobs), str(recipe), settings)
    write_report(folder)
    return Run(folder.absolute())


def _of_frames(message: str) -> str:
    return _SPARE.sub(lambda path: f"DataFrame{path[1] or ''}", message)


@contextmanager
def _as_path(data: Data | None) -> Iterator[Path | None]:
    """Frames go through the one reader of files, and so through its checks."""
    if data is None or isinstance(data, str | PathLike):
        yield None if data is None else Path(data)
        return
    frames = {"train": data} if isinstance(data, pd.DataFrame) else data
    if not isinstance(frames, Mapping) or not all(
        split in _SPLITS and isinstance(frame, pd.DataFrame) for split, frame in frames.items()
    ):
        raise FunnierError(
            f"data must be a path, a DataFrame, or DataFrames by split: {', '.join(_SPLITS)}"
        )
    with tempfile.TemporaryDirectory(prefix="funnier-frames-") as spare:
        for split, frame in frames.items():
            write_csv(frame, Path(spare, "DataFrame", f"{split}.csv"))
        yield Path(spare, "DataFrame")
