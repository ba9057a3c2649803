"""The figures of the Unfun stage. They are drawn without pyplot, so no display is needed."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from competition.analysis.statistics import Interval

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#777777", "#0072B2", "#D55E00")
_NETWORK_COLOURS = {
    "pretrained": "#777777",
    "single": "#0072B2",
    "paired": "#009E73",
    "ours": "#D55E00",
}
_CHUNKS = ("funny: edited", "funny: other", "serious: edited", "serious: other")


def accuracy_by_distance(rows: pd.DataFrame, side: str) -> Figure:
    figure, axes = _panels(2)
    names = rows["model"].str.rsplit(" ", n=1, expand=True)
    colours = dict(zip(names[0].unique(), _COLOURS, strict=False))
    for axis, setup in zip(axes, ("single", "paired"), strict=True):
        for model, own in rows[names[1] == setup].groupby(names[0], sort=False):
            _line(axis, own["subset"], own[list(Interval._fields)], model, colours[model])
        axis.axhline(0.5, color="black", linestyle=":", linewidth=0.8)
        axis.set(title=setup, xlabel=f"Jaccard distance {side}", ylabel="accuracy")
        _legend(axis)
    return figure


def by_layer(panels: Mapping[str, Mapping[str, list[Interval]]]) -> Figure:
    figure, axes = _panels(len(panels))
    for axis, (title, lines) in zip(axes, panels.items(), strict=True):
        for name, found in lines.items():
            layers = np.arange(len(found)) + 1
            _line(axis, layers, found, name, _NETWORK_COLOURS[name])
            axis.set_xticks(layers)
        axis.set(title=title, xlabel="layer", ylabel="Jensen-Shannon distance", ylim=(0, None))
        _legend(axis)
    return figure


def positions(shares: Mapping[str, list[Interval]], names: Sequence[str]) -> Figure:
    """Words and special tokens get a scale each."""
    figure, axes = _panels(2)
    width = 0.8 / len(shares)
    for axis, part in zip(axes, (slice(0, -2), slice(-2, None)), strict=True):
        for at, (name, found) in enumerate(shares.items()):
            mean, low, high = np.array(found[part]).T
            places = np.arange(len(mean)) + (at + 0.5) * width - 0.4
            bars = np.abs([mean - low, high - mean])
            axis.bar(places, mean, width, yerr=bars, label=name, color=_NETWORK_COLOURS[name])
        axis.set_xticks(range(len(names[part])), names[part])
        axis.set(ylabel="share of all attention")
    axes[1].legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def chunk_maps(rows: Sequence[tuple[str, np.ndarray, Sequence[int]]]) -> Figure:
    """A row for each network: its name, its maps [chunk, layer, head], and the head to mark."""
    figure = Figure((10.5, 0.8 + 2.1 * len(rows)), layout="constrained")
    axes = figure.subplots(len(rows), len(_CHUNKS), squeeze=False)
    top = max(maps.max() for _, maps, _ in rows)
    for row, (name, maps, head) in zip(axes, rows, strict=True):
        images = [_map(axis, values, top, head) for axis, values in zip(row, maps, strict=True)]
        row[0].set_ylabel(f"{name}\nlayer", parse_math=False)
    for first, last, chunk in zip(axes[0], axes[-1], _CHUNKS, strict=True):
        first.set_title(chunk)
        last.set_xlabel("head")
    figure.colorbar(images[0], ax=axes, label="attention to one word")
    return figure


def head_maps(maps: Mapping[str, np.ndarray], head: Sequence[int]) -> Figure:
    figure, axes = _panels(len(maps))
    top = max(values.max() for values in maps.values())
    for axis, (name, values) in zip(axes, maps.items(), strict=True):
        image = _map(axis, values, top, head)
        axis.set(title=name, xlabel="head", ylabel="layer")
    figure.colorbar(image, ax=axes, label="Jensen-Shannon distance")
    return figure


def highlighted(examples: Sequence[Mapping[str, Any]]) -> Figure:
    width, line = 1000, 36
    figure = Figure(dpi=100)
    renderer = FigureCanvasAgg(figure).get_renderer()
    words, y = [], 35.0
    for example in examples:
        x, y = 20.0, y + line
        for at, (word, weight) in enumerate(zip(example["words"], example["weights"], strict=True)):
            edge = "black" if at in example["edited"] else "none"
            box = {"facecolor": colormaps["Oranges"](0.65 * weight), "edgecolor": edge, "pad": 3}
            text = figure.text(0, 0, word, size=11, bbox=box, parse_math=False)
            size = text.get_window_extent(renderer).width
            if x + size > width - 20:
                x, y = 50.0, y + line
            words.append((text, x, y))
            x += size + 12
    height = y + line
    figure.set_size_inches(width / 100, height / 100)
    for text, x, y in words:
        text.set_position((x / width, 1 - y / height))
    return figure


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    figure = Figure((10, 3.8), layout="constrained")
    return figure, list(figure.subplots(1, count, squeeze=False)[0])


def _line(axis: Axes, x: Any, intervals: Any, label: str, colour: str) -> None:
    mean, low, high = np.array(intervals, dtype=float).T
    axis.plot(x, mean, marker="o", markersize=4, label=label, color=colour)
    axis.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0)


def _legend(axis: Axes) -> None:
    if axis.get_legend_handles_labels()[0]:
        axis.legend(frameon=False)


def _map(axis: Axes, values: np.ndarray, top: float, head: Sequence[int]) -> Any:
    layers, heads = values.shape
    extent = 0.5, heads + 0.5, 0.5, layers + 0.5
    image = axis.imshow(values, vmin=0, vmax=top, origin="lower", extent=extent, aspect="auto")
    axis.set(xticks=range(2, heads + 1, 2), yticks=range(2, layers + 1, 2))
    axis.add_patch(Rectangle((head[1] + 0.5, head[0] + 0.5), 1, 1, fill=False, edgecolor="red"))
    return image
