"""States on the disk, by text. A reading that is interrupted goes on where it stopped."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from competition.files import replacing
from competition.models.examples import Text

_TEXTS_PER_FILE = 1024


def write_states(
    read: Callable[[Sequence[Text]], np.ndarray],
    texts: Sequence[Text],
    folder: Path,
    progress: Callable[[int, int], None],
) -> None:
    """Sorted, so that texts with one beginning are read together."""
    texts = sorted(set(texts))
    for start in range(0, len(texts), _TEXTS_PER_FILE):
        own, path = texts[start : start + _TEXTS_PER_FILE], folder / f"{start}.npz"
        if not path.exists():
            with replacing(path) as spare, spare.open("wb") as file:
                np.savez(file, keys=_keys(own), states=read(own))
        progress(start + len(own), len(texts))


def read_states(
    read: Callable[[Sequence[Text]], np.ndarray], texts: Sequence[Text], folders: Sequence[Path]
) -> np.ndarray:
    """From the folders, and by `read` for the texts that they lack. `texts` are distinct."""
    wanted, lacking = pd.Index(_keys(texts)), np.ones(len(texts), dtype=bool)
    states = np.zeros(0)
    for path in (path for folder in folders for path in sorted(folder.glob("*.npz"))):
        with np.load(path) as stored:
            places = wanted.get_indexer(stored["keys"])
            if (is_new := (places >= 0) & lacking[places]).any():
                found = stored["states"][is_new]
                if not len(states):
                    states = np.zeros((len(texts), *found.shape[1:]), found.dtype)
                states[places[is_new]], lacking[places[is_new]] = found, False
    if lacking.all():
        return read(texts)
    if lacking.any():
        states[lacking] = read([texts[at] for at in np.flatnonzero(lacking).tolist()])
    return states


def _keys(texts: Sequence[Text]) -> np.ndarray:
    return pd.util.hash_array(np.array([f"{t.first_focus}{t.first}" for t in texts], dtype=object))
