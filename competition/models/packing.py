"""Which examples share a step, and where their tokens sit in its rows."""

import heapq
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Generic, Literal, NamedTuple, TypeVar

import numpy as np

from competition.models.sharing import plant
from competition.models.tokens import PADDING, Tokens

Layout = Literal["packed", "right-padded", "left-padded"]
Array = TypeVar("Array")

# Longer rows waste attention on masked pairs; shorter ones are harder to fill.
ROW_TOKENS = 96
_COLUMNS_THAT_DOUBLE_THE_COST = 1500
_STEPS_PER_BUCKET = 32
_FEWEST_GROUPS = 4  # a step on one headline alone would be a poor gradient


class Batch(NamedTuple, Generic[Array]):
    """The encoder reads the [row, column] fields, and a head the [text, token] fields."""

    ids: Array
    types: Array
    positions: Array
    segments: Array  # the tree of texts that a cell belongs to, from 1; 0 is padding
    sees: Array  # [row, column, column]: the cells that a cell may attend to
    cells: Array  # [text, token]: its index among the flattened rows
    roles: Array
    focus: Array


class Shape(NamedTuple):
    rows: int
    columns: int
    texts: int
    tokens: int


def plan_epoch(
    lengths: np.ndarray,
    batch_size: int,
    layout: Layout,
    rng: np.random.Generator,
    kin: Sequence[Hashable] | None = None,
) -> list[np.ndarray]:
    """The examples of each step: every example once, in a random order.

    Packed examples with equal `kin` stay together, so a step has only about `batch_size`.
    """
    shuffled = rng.permutation(len(lengths))
    steps = -(-len(lengths) // batch_size)
    if layout == "packed":
        most = -(-batch_size // _FEWEST_GROUPS)
        groups = _groups(shuffled, kin or range(len(lengths)), most)
        # One group from each band of sizes: all steps then hold nearly the same number of tokens,
        # so that one fixed shape fits them tightly.
        groups.sort(key=lambda group: (len(group), lengths[group[0]]))
        bands = np.arange(len(groups) - steps * batch_size, len(groups)).reshape(-1, steps)
        drawn = rng.permuted(bands, axis=1).T
        return [np.concatenate([groups[at] for at in step if at >= 0]) for step in drawn]
    bucket = np.arange(len(lengths)) // (batch_size * _STEPS_PER_BUCKET)
    batches = np.array_split(shuffled[np.lexsort((lengths[shuffled], bucket))], steps)
    return [batches[index] for index in rng.permutation(steps)]


def _groups(examples: np.ndarray, kin: Sequence[Hashable], most: int) -> list[list[int]]:
    found = defaultdict(list)
    for example in examples.tolist():
        found[kin[example]].append(example)
    return [alike[at : at + most] for alike in found.values() for at in range(0, len(alike), most)]


def texts_of(examples: np.ndarray, arity: int) -> np.ndarray:
    return (examples[:, None] * arity + np.arange(arity)).ravel()


def common_shape(tokens: Tokens, steps: list[np.ndarray], layout: Layout) -> Shape:
    """One shape that holds the texts of every step."""
    trees = [plant(tokens, texts).sizes for texts in steps]
    rows = max(_row_count(sizes, layout) for sizes in trees)
    columns = max(_place(sizes, rows, layout)[2] for sizes in trees)
    longest = max(int(tokens.lengths[texts].max()) for texts in steps)
    # Fused attention kernels want the mask's rows aligned to 8.
    return Shape(rows, -(-columns // 8) * 8, max(map(len, steps)), longest)


def collate(
    tokens: Tokens, texts: np.ndarray, layout: Layout, pad_id: int, shape: Shape | None = None
) -> Batch[np.ndarray]:
    """Lay out the given texts, in `shape` or else as tightly as they fit."""
    if layout != "packed":
        tokens = replace(tokens, stems=np.zeros_like(tokens.stems))
    order, borrowed, tree, sizes = plant(tokens, texts)
    texts = texts[order]
    rows = shape.rows if shape else _row_count(sizes, layout)
    row, start, needed = _place(sizes, rows, layout)
    shape = shape or Shape(rows, needed, len(texts), int(tokens.lengths[texts].max()))
    if layout == "left-padded":
        start = shape.columns - sizes

    place = np.arange(shape.tokens)
    real = place < tokens.lengths[texts, None]
    source = np.where(real, tokens.starts[texts, None] + place, 0)
    text, token = np.nonzero(real & (place >= borrowed[:, None]))  # those that get a cell
    cells = (row * shape.columns + start - sizes.cumsum() + sizes)[tree[text]] + np.arange(
        len(text)
    )
    # A borrowed token is in the cell of the last text that had its own at that place.
    latest = np.zeros(real.shape, dtype=np.int64)
    latest[text, token] = np.arange(len(text))
    cell_of = cells[np.maximum.accumulate(latest)]

    stem = tokens.stems[texts][text, None]
    in_branch = (real & ~tokens.hidden[source])[text]
    seer, seen = np.nonzero(np.where(token[:, None] < stem, place < stem, in_branch))
    # Padding sees itself, so that no row of the mask is empty.
    sees = np.tile(np.eye(shape.columns, dtype=bool), (shape.rows, 1))
    sees[cells[seer], cell_of[text[seer], seen] % shape.columns] = True

    def by_row(values: np.ndarray, fill: int = 0) -> np.ndarray:
        grid = np.full((shape.rows, shape.columns), fill, dtype=np.int64)
        grid.flat[cells] = values
        return grid

    def by_text(values: np.ndarray, fill: int = 0) -> np.ndarray:
        grid = np.full((shape.texts, shape.tokens), fill, dtype=values.dtype)
        grid[order] = np.where(real, values, fill)
        return grid

    own = source[text, token]
    return Batch(
        ids=by_row(tokens.ids[own], pad_id),
        types=by_row(tokens.types[own]),
        positions=by_row(tokens.positions[own]),
        segments=by_row(tree[text] + 1),
        sees=sees.reshape(shape.rows, shape.columns, -1),
        cells=by_text(cell_of),
        roles=by_text(tokens.roles[source], PADDING),
        focus=by_text(tokens.focus[source]),
    )


def _row_count(lengths: np.ndarray, layout: Layout) -> int:
    if layout != "packed":
        return len(lengths)
    total, longest = int(lengths.sum()), int(lengths.max(initial=1))
    # At least four texts to a row, or their lengths cannot even out.
    rows = max(1, min(round(total / ROW_TOKENS), len(lengths) // 4, total // longest))

    def cost(rows: int, columns: float) -> float:
        return rows * columns * (1 + columns / _COLUMNS_THAT_DOUBLE_THE_COST)

    # Long texts of one length are better off with a row each.
    return len(lengths) if cost(len(lengths), longest) < cost(rows, total / rows) else rows


def _place(lengths: np.ndarray, rows: int, layout: Layout) -> tuple[np.ndarray, np.ndarray, int]:
    """Each text's row and first column, and the columns needed."""
    if layout != "packed":
        return np.arange(len(lengths)), np.zeros_like(lengths), int(lengths.max())
    row = _balance(lengths, rows)
    order = np.argsort(row, kind="stable")
    loads = np.bincount(row, lengths, rows).astype(np.int64)
    start = np.empty_like(lengths)
    start[order] = lengths[order].cumsum() - lengths[order] - (loads.cumsum() - loads)[row[order]]
    return row, start, int(loads.max())


def _balance(lengths: np.ndarray, rows: int) -> np.ndarray:
    """Longest text first into the emptiest row, then swaps that shorten the fullest row."""
    row = np.empty_like(lengths)
    emptiest = [(0, index) for index in range(rows)]
    for text in np.argsort(-lengths, kind="stable").tolist():
        load, row[text] = emptiest[0]
        heapq.heapreplace(emptiest, (load + int(lengths[text]), emptiest[0][1]))
    for _ in range(2 * rows):
        loads = np.bincount(row, lengths, rows)
        fullest = np.flatnonzero(row == loads.argmax())
        moved = lengths[fullest, None] - lengths
        gain = np.minimum(moved, loads.max() - loads[row] - moved)
        if gain.max() <= 0:
            break
        ours, theirs = np.unravel_index(gain.argmax(), gain.shape)
        row[fullest[ours]], row[theirs] = row[theirs], row[fullest[ours]]
    return row
