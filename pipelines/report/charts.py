"""The report's charts, each as SVG in base 64."""

import base64
import io
from collections.abc import Mapping
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

_GRID_STEPS = 15
_GREY = "#808896"  # readable on a light and on a dark page
_STYLE: Any = dict.fromkeys(
    ("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), _GREY
) | {
    "axes.edgecolor": _GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.parse_math": False,
    "svg.hashsalt": "funnier",  # the same run gives the same bytes
}


@matplotlib.rc_context(_STYLE)
def learning_curves(
    curves: Mapping[str, list[list[float]]], measures: Mapping[str, str] | None = None
) -> dict[str, str]:
    """A chart for each stage, whose curves share a scale, with a colour for each member."""
    stages: dict[str, Axes] = {}
    colours: dict[str, dict[str, str]] = {}
    for job, points in curves.items():
        stage, member, *_ = [*job.split("/"), job]
        axes = stages[stage] = stages.get(stage) or _axes(
            "step", (measures or {}).get(job, "training loss")
        )
        own = colours.setdefault(stage, {})
        label = None if member in own else f" {member}"
        colour = own.setdefault(member, f"C{len(own)}")
        axes.plot(*np.array(points).T, color=colour, label=label, marker="o", markevery=[-1], ms=4)
        axes.legend()
    return {stage: _svg(axes) for stage, axes in stages.items()}


@matplotlib.rc_context(_STYLE)
def grades(true: pd.Series, predicted: pd.Series) -> str:
    """Counts on a grid, so that the page does not grow with the data."""
    low, step = true.min(), (true.max() - true.min()) / _GRID_STEPS or 1.0
    true = low + ((true - low) / step).round() * step
    rounded = (predicted / step * 2).round() * step / 2
    counts, axes = true.groupby([true, rounded]).size(), _axes("judges' grade", "predicted grade")
    axes.plot([low, true.max()], [low, true.max()], "--", color=_GREY, linewidth=1)
    x, y = zip(*counts.index, strict=True)
    axes.scatter(x, y, s=4 + 120 * counts / counts.max(), alpha=0.45, linewidth=0)
    axes.plot(predicted.groupby(true).mean(), color="C1")
    return _svg(axes)


@matplotlib.rc_context(_STYLE)
def accuracy_by_gap(bands: pd.DataFrame) -> str:
    axes = _axes("accuracy", "gap between the grades")
    whiskers = bands[["low", "high"]].sub(bands["estimate"], axis=0).abs().fillna(0).to_numpy().T
    names = [f"{band.label}\n{band.n:,} pairs" for band in bands.itertuples()]
    bars = axes.barh(names, bands["estimate"], xerr=whiskers, alpha=0.6, ecolor=_GREY)
    axes.bar_label(bars, fmt="%.3f", padding=4)
    axes.axvline(0.5, linestyle="--", color=_GREY, linewidth=1)
    axes.set(xlim=(0, 1.1), ylim=axes.get_ylim()[::-1])
    return _svg(axes)


def _axes(x: str, y: str) -> Axes:
    return Figure((5.6, 3.5), layout="constrained").add_subplot(xlabel=x, ylabel=y)


def _svg(axes: Axes) -> str:
    drawn = io.BytesIO()
    assert isinstance(axes.figure, Figure)
    axes.figure.savefig(drawn, format="svg", transparent=True, metadata={"Date": None})
    return base64.b64encode(drawn.getvalue()).decode()
