"""Tokens that several texts have in common, so that the encoder computes them once.

A text's *stem* is its leading tokens that do not see the rest, and the rest is its *branch*. Texts
with one stem make a *tree*. A text's states are the same in any tree, or alone.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from operator import eq
from typing import NamedTuple

import numpy as np

from competition.models.examples import NO_SPAN, Text
from competition.models.tokens import FIRST, SECOND, SPECIAL, Tokens

# A tree fills one row, and attention costs the square of its width. A larger one repeats its stem.
_BRANCH_TOKENS = 160
# Joining texts for their first word would only make the rows harder to fill.
_FEWEST_SHARED = 3


class Forest(NamedTuple):
    """Texts in an order where each takes its first tokens from the one before."""

    order: np.ndarray
    borrowed: np.ndarray  # how many; 0 starts a tree
    tree: np.ndarray  # each text's, counted from 0
    sizes: np.ndarray  # each tree's tokens


def plant(tokens: Tokens, texts: np.ndarray) -> Forest:
    """`order` counts within `texts`."""
    starts, lengths = tokens.starts[texts], tokens.lengths[texts]
    ends = starts + tokens.stems[texts]
    stems = [tokens.ids[start:end].tolist() for start, end in zip(starts, ends, strict=True)]
    order = np.array(sorted(range(len(texts)), key=stems.__getitem__), dtype=np.int64)
    borrowed, grown = np.zeros_like(order), 0
    previous: list[int] = []
    for place, text in enumerate(order.tolist()):
        stem = stems[text]
        count = len(stem) * (stem == previous)
        if tokens.causal:
            count = sum(takewhile(bool, map(eq, stem, previous)))
        grown += lengths[text] - count
        if count >= _FEWEST_SHARED and grown <= _BRANCH_TOKENS:
            borrowed[place] = count
        else:
            grown = 0
        previous = stem
    tree = (borrowed == 0).cumsum() - 1
    sizes = np.bincount(tree, lengths[order] - borrowed).astype(np.int64)
    return Forest(order, borrowed, tree, sizes)


def left_to_right(tokens: Tokens) -> Tokens:
    """No token sees a later one, so any common beginning can be shared."""
    return replace(tokens, stems=tokens.lengths, causal=True)


def graft(tokens: Tokens, texts: Sequence[Text]) -> Tokens:
    """Move each edit to the positions of its text's `slot`, for an encoder that reads both ways.

    The original headline is the stem. The branch is the replaced word, the edit, and a copy of the
    token after the slot. It sees all of the stem but the slot and that token.
    """
    if all(text.slot == NO_SPAN for text in texts):
        return tokens
    owner = np.arange(len(texts)).repeat(tokens.lengths)

    def total(chosen: np.ndarray) -> np.ndarray:
        return np.bincount(owner[chosen], minlength=len(texts))

    def so_far(chosen: np.ndarray) -> np.ndarray:
        counts = total(chosen)
        return chosen.cumsum() - (counts.cumsum() - counts)[owner]

    spans = [(*text.slot, (text.second_keep or [NO_SPAN])[0][1]) for text in texts]
    slot_start, slot_end, word_end = np.array(spans, dtype=np.int32)[owner].T
    (start, end), slotted = tokens.offsets.T, slot_end > 0
    first, second, special = (slotted & (tokens.roles == r) for r in (FIRST, SECOND, SPECIAL))
    doubled = special & np.roll(special, 1) & (tokens.positions > 0)
    stem = slotted & (so_far(second) == 0) & ~doubled
    edit, word = second & tokens.focus, second & (start < word_end)
    after = first & (start >= slot_end)
    neighbour = after & (so_far(after) == 1)
    hidden = first & (end > slot_start) & ~after | neighbour
    slot = total(stem & (so_far(first & (end > slot_start)) == 0))[owner]

    kept, copied = np.flatnonzero(~slotted | stem | word | edit), np.flatnonzero(neighbour)
    order = np.argsort(owner[np.r_[kept, copied]], kind="stable")
    source, is_copy = np.r_[kept, copied][order], order >= len(kept)
    moved = edit[source] | is_copy
    in_slot = slot[source] + np.where(is_copy, total(edit)[owner[source]], so_far(edit)[source] - 1)
    lengths = np.bincount(owner[source], minlength=len(texts))
    return Tokens(
        ids=tokens.ids[source],
        types=np.where(moved, 0, tokens.types[source]),
        roles=tokens.roles[source],
        focus=tokens.focus[source],
        offsets=tokens.offsets[source],
        positions=np.where(moved, in_slot, tokens.positions[source]).astype(np.int32),
        hidden=hidden[source] & ~is_copy,
        lengths=lengths,
        starts=lengths.cumsum() - lengths,
        stems=total(stem),
    )
