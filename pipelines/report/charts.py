"""Where things go in a chart. The templates draw them as inline SVG."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Axis:
    label: str
    ticks: list[tuple[float, str]]
    low: float
    high: float
    start: float
    end: float

    def __call__(self, value: float) -> float:
        share = (value - self.low) / (self.high - self.low)
        return round(self.start + share * (self.end - self.start), 1)


@dataclass(frozen=True)
class Frame:
    """Two axes, in a box of 480 by 300."""

    x: Axis
    y: Axis

    @classmethod
    def around(cls, x_label: str, xs: ArrayLike, y_label: str, ys: ArrayLike) -> "Frame":
        return cls(_axis(x_label, xs, 52, 464), _axis(y_label, ys, 254, 12))

    def points(self, xs: ArrayLike, ys: ArrayLike) -> str:
        pairs = zip(np.asarray(xs).tolist(), np.asarray(ys).tolist(), strict=True)
        return " ".join(f"{self.x(x)},{self.y(y)}" for x, y in pairs)


def _axis(label: str, values: ArrayLike, start: float, end: float) -> Axis:
    """From a round number below the values to one above them, in at most about six steps."""
    low, high = float(np.min(np.asarray(values))), float(np.max(np.asarray(values)))
    if high - low < 1e-9:
        low, high = low - 0.5, high + 0.5
    power = 10 ** math.floor(math.log10((high - low) / 6))
    step = next(power * n for n in (1, 2, 5, 10, 20) if power * n * 6 >= high - low)
    counts = range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)
    ticks = [(count * step, f"{count * step:g}") for count in counts]
    return Axis(label, ticks, ticks[0][0], ticks[-1][0], start, end)
