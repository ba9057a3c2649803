"""XSYSIGMA's contradiction fix: no cycle among the edits of a headline, and no label 0."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from competition.data.humicroedit import edit_keys, side
from competition.ensemble.fusion import fuse
from competition.errors import FunnierError
from competition.tasks.pairs import logits_of


class Settled(NamedTuple):
    predictions: np.ndarray
    """1 or 2 for each pair."""
    cycles: int
    """Groups of edits whose fused predictions went round in a circle."""
    zeros: int
    """Pairs whose fused prediction was 0."""
    changed: int
    """Pairs that differ from their fused prediction, the zeros among them."""


def settle(
    pairs: pd.DataFrame, fused_logits: np.ndarray, member_logits: Sequence[np.ndarray]
) -> Settled:
    """Turn fused logits into predictions that agree with one ranking of each headline's edits.

    Predictions of 1 or 2 outside any cycle stand. The pairs in cycles, and then the zeros, go to
    the side that more members prefer, the clearest vote first; a pair that would close a cycle
    goes the other way. A tied vote is decided by the fused logits, and then by the edits' text.
    """
    for logits in (fused_logits, *member_logits):
        if logits.shape != (len(pairs), 3) or not np.isfinite(logits).all():
            raise FunnierError("Settling contradictions needs three finite logits for each pair.")
    if pairs.empty:
        return Settled(np.zeros(0, dtype=np.int64), 0, 0, 0)
    keys = [*edit_keys(side(pairs, 1)), *edit_keys(side(pairs, 2))]
    first, second = np.split(pd.factorize(pd.Series(keys, dtype=object), sort=True)[0], 2)
    fused = fused_logits.argmax(axis=1)
    winner, loser = np.where(fused == 2, (second, first), (first, second))
    decided = fused != 0
    circle = _components(winner[decided], loser[decided], len(keys), "strong")
    in_cycle = decided & (circle[first] == circle[second]) & (first != second)

    # Repeated and mirrored rows share one verdict, counted in favour of the lower key.
    towards_low = np.where(first <= second, 1, -1)
    margin = fused_logits[:, 1].astype(np.float64) - fused_logits[:, 2]
    votes = sum((np.sign(m[:, 1] - m[:, 2]) for m in member_logits), np.zeros(len(pairs)))
    rows = pd.DataFrame(
        {
            "low": np.minimum(first, second),
            "high": np.maximum(first, second),
            "turn": np.select([in_cycle, decided], [1, 0], 2),
            "standing": np.where(decided & ~in_cycle, np.sign(loser - winner), 0),
            "votes": votes * towards_low,
            "margin": margin * towards_low,
        }
    )
    low_wins = _verdicts(rows, _components(first, second, len(keys), "weak"))
    predictions = np.where(low_wins == (first <= second), 1, 2)
    # An edit against itself contradicts nothing.
    predictions = np.where(decided & (first == second), fused, predictions)
    return Settled(
        predictions,
        cycles=len(np.unique(circle[first[in_cycle]])),
        zeros=int((~decided).sum()),
        changed=int((predictions != fused).sum()),
    )


def settle_outputs(
    pairs: pd.DataFrame,
    scores: np.ndarray,
    outputs: Mapping[str, np.ndarray],
    weights: Mapping[str, float],
) -> Settled:
    """`settle`, for an ensemble's scores and its members' outputs."""
    sizes = {name: abs(weight) for name, weight in weights.items() if weight}
    logits = {name: logits_of(outputs[name]) for name in sizes}
    tie = fuse(logits, sizes)[:, :1] if sizes else np.zeros((len(pairs), 0))
    return settle(pairs, logits_of(np.column_stack([scores, tie])), list(logits.values()))


def _components(sources: np.ndarray, targets: np.ndarray, size: int, kind: str) -> np.ndarray:
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    graph = csr_array((np.ones(len(sources)), (sources, targets)), shape=(size, size))
    return connected_components(graph, connection=kind)[1]


def _verdicts(rows: pd.DataFrame, group_of_edit: np.ndarray) -> np.ndarray:
    """Whether the edit with the lower key wins, for each row."""
    # Sorted, so that not even rounding depends on the order of the rows.
    by_pair = rows.sort_values(["margin", "votes"]).groupby(["low", "high"])
    edges = by_pair.agg({"turn": "min", "standing": "sum", "votes": "mean", "margin": "mean"})
    standing, votes, margin = (edges[name].to_numpy() for name in ("standing", "votes", "margin"))
    leaning = np.select([standing != 0, votes != 0], [standing, votes], margin)
    order = np.lexsort((-np.abs(margin), -np.abs(votes), edges["turn"]))

    rankings: dict[int, _PartialOrder] = defaultdict(_PartialOrder)
    low_wins = np.zeros(len(edges), dtype=bool)
    for edge, (low, high) in zip(order.tolist(), edges.index[order].tolist(), strict=True):
        ranking = rankings[group_of_edit[low]]
        if leaning[edge] >= 0:
            low_wins[edge] = ranking.place(low, high)
        else:
            low_wins[edge] = not ranking.place(high, low)
    return low_wins[by_pair.ngroup().sort_index().to_numpy()]


class _PartialOrder:
    """Who beats whom, directly or not, as bit sets: no search is needed to foresee a cycle."""

    def __init__(self) -> None:
        self._bit: dict[int, int] = {}
        self._above: list[int] = []
        self._below: list[int] = []

    def place(self, winner: int, loser: int) -> bool:
        """Record a win, unless the loser is already above the winner."""
        top, bottom = self._index(winner), self._index(loser)
        if self._above[top] >> bottom & 1:
            return top == bottom
        above, below = self._above[top], self._below[bottom]
        newly_above, newly_below = above & ~self._above[bottom], below & ~self._below[top]
        for index in _set_bits(newly_above):
            self._below[index] |= below
        for index in _set_bits(newly_below):
            self._above[index] |= above
        return True

    def _index(self, edit: int) -> int:
        if edit not in self._bit:
            index = self._bit[edit] = len(self._bit)
            self._above.append(1 << index)
            self._below.append(1 << index)
        return self._bit[edit]


def _set_bits(bits: int) -> Iterator[int]:
    while bits:
        index = bits.bit_length() - 1
        yield index
        bits ^= 1 << index
