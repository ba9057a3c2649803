"""Where a score stands among those that the model gave to people's edits."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from competition.files import read_json, write_json

_FILE = "quantiles.json"
_SHARES = np.linspace(0, 1, 101)


def save_quantiles(held_out_scores: ArrayLike, folder: Path) -> None:
    write_json(folder / _FILE, np.quantile(np.asarray(held_out_scores), _SHARES).round(5).tolist())


def percentiles(scores: ArrayLike, folder: Path) -> np.ndarray | None:
    """From 0 to 100. None for a model that was saved without its quantiles."""
    if not (folder / _FILE).exists():
        return None
    return 100 * np.interp(np.asarray(scores, dtype=float), read_json(folder / _FILE), _SHARES)
