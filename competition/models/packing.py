"""Which examples share a step, and where their tokens sit in its rows."""

import heapq
from typing import Generic, Literal, NamedTuple, TypeVar

import numpy as np

from competition.models.tokens import PADDING, Tokens

Layout = Literal["packed", "right-padded", "left-padded"]
Array = TypeVar("Array")

# Longer rows waste attention on masked pairs; shorter ones are harder to fill.
ROW_TOKENS = 96
_STEPS_PER_BUCKET = 32


class Batch(NamedTuple, Generic[Array]):
    """The encoder reads the [row, column] fields, and a head the [text, token] fields."""

    ids: Array
    types: Array
    positions: Array
    segments: Array  # the text that a cell belongs to, from 1; 0 is padding
    cells: Array  # [text, token]: its index among the flattened rows
    roles: Array
    focus: Array


class Shape(NamedTuple):
    rows: int
    columns: int
    texts: int
    tokens: int


def plan_epoch(
    lengths: np.ndarray, batch_size: int, layout: Layout, rng: np.random.Generator
) -> list[np.ndarray]:
    """The examples of each step: every example once, in a random order."""
    shuffled = rng.permutation(len(lengths))
    steps = -(-len(lengths) // batch_size)
    if layout == "packed":
        # One example from each band of lengths: all steps then hold nearly the same number of
        # tokens, so that one fixed shape fits them tightly.
        by_length = shuffled[np.argsort(lengths[shuffled], kind="stable")]
        bands = np.pad(by_length, (steps * batch_size - len(lengths), 0), constant_values=-1)
        return [step[step >= 0] for step in rng.permuted(bands.reshape(-1, steps), axis=1).T]
    bucket = np.arange(len(lengths)) // (batch_size * _STEPS_PER_BUCKET)
    batches = np.array_split(shuffled[np.lexsort((lengths[shuffled], bucket))], steps)
    return [batches[index] for index in rng.permutation(steps)]


def texts_of(examples: np.ndarray, arity: int) -> np.ndarray:
    return (examples[:, None] * arity + np.arange(arity)).ravel()


def common_shape(steps: list[np.ndarray], layout: Layout) -> Shape:
    """One shape that holds every step, given as the lengths of its texts."""
    rows = max(_row_count(lengths, layout) for lengths in steps)
    columns = max(_place(lengths, rows, layout)[2] for lengths in steps)
    longest = max(int(lengths.max()) for lengths in steps)
    # Fused attention kernels want the mask's rows aligned to 8.
    return Shape(rows, -(-columns // 8) * 8, max(map(len, steps)), longest)


def collate(
    tokens: Tokens, texts: np.ndarray, layout: Layout, pad_id: int, shape: Shape | None = None
) -> Batch[np.ndarray]:
    """Lay out the given texts, in `shape` or else as tightly as they fit."""
    lengths = tokens.lengths[texts]
    rows = shape.rows if shape else _row_count(lengths, layout)
    row, start, needed = _place(lengths, rows, layout)
    shape = shape or Shape(rows, needed, len(texts), int(lengths.max()))
    if layout == "left-padded":
        start = shape.columns - lengths

    text = np.arange(len(texts)).repeat(lengths)
    position = np.arange(len(text)) - (lengths.cumsum() - lengths)[text]
    source = tokens.starts[texts][text] + position
    column = start[text] + position

    def by_row(values: np.ndarray, fill: int = 0) -> np.ndarray:
        grid = np.full((shape.rows, shape.columns), fill, dtype=np.int64)
        grid[row[text], column] = values
        return grid

    def by_text(values: np.ndarray, fill: int = 0) -> np.ndarray:
        grid = np.full((shape.texts, shape.tokens), fill, dtype=values.dtype)
        grid[text, position] = values
        return grid

    return Batch(
        ids=by_row(tokens.ids[source], pad_id),
        types=by_row(tokens.types[source]),
        positions=by_row(position),
        segments=by_row(text + 1),
        cells=by_text(row[text] * shape.columns + column),
        roles=by_text(tokens.roles[source], PADDING),
        focus=by_text(tokens.focus[source]),
    )


def _row_count(lengths: np.ndarray, layout: Layout) -> int:
    if layout != "packed":
        return len(lengths)
    # At least four texts to a row, or their lengths cannot even out.
    return max(1, min(round(int(lengths.sum()) / ROW_TOKENS), len(lengths) // 4))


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
