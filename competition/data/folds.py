"""Cross-validation folds."""

import hashlib
import heapq
from collections import Counter
from collections.abc import Iterable

import numpy as np

from competition.errors import FunnierError


def assign_folds(headlines: Iterable[str], count: int, seed: int) -> dict[str, int]:
    """Give each headline one fold, so that no edit of it is on both sides of a split.

    `headlines` has one key per row, in any order. The folds get nearly equal numbers of rows.
    """
    rows = Counter(headlines)
    if not 1 <= count <= len(rows):
        raise FunnierError(f"cannot make {count} folds from {len(rows)} different headlines")

    def largest_first(headline: str) -> tuple[int, bytes]:
        return -rows[headline], hashlib.sha256(f"{seed} {headline}".encode()).digest()

    sizes = [(0, fold) for fold in range(count)]
    folds = {}
    for headline in sorted(rows, key=largest_first):
        size, folds[headline] = sizes[0]
        heapq.heapreplace(sizes, (size + rows[headline], folds[headline]))
    return folds


def random_folds(n_rows: int, count: int, seed: int) -> np.ndarray:
    """A fold for each row, whatever its headline. These leak; they are here to measure how much."""
    if not 1 <= count <= n_rows:
        raise FunnierError(f"cannot make {count} folds from {n_rows} rows")
    return np.random.default_rng(seed).permutation(n_rows) % count
