"""The `unfun/` folder of a run: tables, figures and their index."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from competition.analysis.statistics import Interval
from competition.data.export import write_csv, write_table
from competition.files import write_json

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMAT = 1
NOT_RUN = "not run"


def number(value: float | None) -> str:
    return "" if value is None or np.isnan(value) else f"{value:.3f}"


def with_interval(found: Interval) -> str:
    bounds = f" ({found.low:.3f}–{found.high:.3f})" if np.isfinite(found.low) else ""
    return number(found.estimate) + bounds


def p_value(p: float) -> str:
    return "" if np.isnan(p) else f"{p:.2g}"


class Pages:
    def __init__(self, folder: Path, is_sample: bool) -> None:
        self.folder, self.is_sample = folder, is_sample
        self._index: dict[str, list[dict[str, str]]] = {"tables": [], "figures": []}

    def csv(self, file: str, frame: pd.DataFrame) -> None:
        write_csv(self._marked(frame), self.folder / file)

    def table(self, name: str, title: str, note: str, rows: pd.DataFrame | list[dict]) -> None:
        frame = pd.DataFrame(rows if len(rows) else [{"result": NOT_RUN}])
        title = self._list("tables", title, note, f"{name}.csv")
        write_table(self.folder / name, title, note, frame, self._marked(frame))

    def figure(self, name: str, title: str, note: str, figure: "Figure") -> None:
        figure.suptitle(self._list("figures", title, note, f"{name}.png"), parse_math=False)
        figure.savefig(self.folder / f"{name}.png", dpi=100)

    def close(self, examples: list[dict[str, Any]], verdict: str) -> None:
        index = {"format": FORMAT, **self._index, "examples": examples, "verdict": verdict}
        write_json(self.folder / "index.json", index)

    def _marked(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame.assign(data="sample") if self.is_sample else frame

    def _list(self, kind: str, title: str, note: str, file: str) -> str:
        title += " (sample)" if self.is_sample else ""
        self._index[kind].append({"title": title, "note": note, "file": file})
        return title
