"""Texts to token arrays, with truncation that keeps the edit and its surroundings."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from tokenizers import Encoding, Tokenizer

from competition.errors import FunnierError
from competition.models.examples import NO_SPAN, Text

PADDING, SPECIAL, FIRST, SECOND = range(4)
_TEXTS_PER_CALL = 4096


@dataclass(frozen=True)
class Tokens:
    """The tokens of all texts, end to end. Text `i` is `starts[i] : starts[i] + lengths[i]`."""

    ids: np.ndarray
    types: np.ndarray
    roles: np.ndarray
    focus: np.ndarray
    offsets: np.ndarray
    positions: np.ndarray
    hidden: np.ndarray  # a token of a stem that the branch does not see
    lengths: np.ndarray
    starts: np.ndarray
    stems: np.ndarray  # how many of a text's first tokens do not see the rest
    causal: bool = False

    def of_text(self, index: int) -> slice:
        return slice(self.starts[index], self.starts[index] + self.lengths[index])


def tokenise(tokenizer: Tokenizer, texts: Sequence[Text], max_length: int) -> Tokens:
    chunks = [
        _encode(tokenizer, texts[at : at + _TEXTS_PER_CALL])
        for at in range(0, max(len(texts), 1), _TEXTS_PER_CALL)
    ]
    ids, types, roles, focus, offsets, lengths = map(np.concatenate, zip(*chunks, strict=True))
    keep = np.ones(len(ids), dtype=bool)
    ends = lengths.cumsum()
    for index in np.flatnonzero(lengths > max_length).tolist():
        own = slice(ends[index] - lengths[index], ends[index])
        rank = _rank(texts[index], roles[own], offsets[own])
        if not texts[index].cuts_focus:
            rank[focus[own]] = 0
        if (rank == 0).sum() > max_length:
            raise FunnierError(
                f"The edit in {texts[index].first[:80]!r} does not fit in max_length={max_length} "
                "tokens. Raise that setting."
            )
        keep[own][np.argsort(rank, kind="stable")[max_length:]] = False
    lengths = np.minimum(lengths, max_length)
    starts = lengths.cumsum() - lengths
    positions = (np.arange(lengths.sum()) - starts.repeat(lengths)).astype(np.int32)
    hidden, stems = np.zeros(len(positions), dtype=bool), np.zeros_like(lengths)
    ids, types, roles, focus, offsets = (part[keep] for part in (ids, types, roles, focus, offsets))
    return Tokens(ids, types, roles, focus, offsets, positions, hidden, lengths, starts, stems)


def count_cut(tokenizer: Tokenizer, texts: Sequence[Text], max_length: int) -> int:
    # An ASCII sentence has at most one token for each character, and one that marks its start.
    surely_fits = max_length - tokenizer.num_special_tokens_to_add(True) - 2
    doubtful = [
        text
        for text in texts
        if len(both := text.first + text.second) > surely_fits or not both.isascii()
    ]
    return sum(
        len(encoding) > max_length
        for at in range(0, len(doubtful), _TEXTS_PER_CALL)
        for encoding in tokenizer.encode_batch_fast(_sentences(doubtful[at : at + _TEXTS_PER_CALL]))
    )


def _sentences(texts: Sequence[Text]) -> list[str | tuple[str, str]]:
    return [(text.first, text.second) if text.second else text.first for text in texts]


def _encode(tokenizer: Tokenizer, texts: Sequence[Text]) -> tuple[np.ndarray, ...]:
    encodings: list[Encoding] = tokenizer.encode_batch(_sentences(texts))

    def column(name: str) -> list:
        return list(chain.from_iterable(getattr(encoding, name) for encoding in encodings))

    lengths = np.array([len(encoding) for encoding in encodings], dtype=np.int64)
    role_of = {None: SPECIAL, 0: FIRST, 1: SECOND}
    roles = np.array([role_of[sentence] for sentence in column("sequence_ids")], dtype=np.int8)
    offsets = np.fromiter(chain.from_iterable(column("offsets")), np.int32).reshape(-1, 2)
    spans = np.array([(text.first_focus, text.second_focus) for text in texts]).reshape(-1, 2, 2)
    span = spans[np.arange(len(texts)).repeat(lengths), (roles == SECOND).astype(int)]
    focus = (roles != SPECIAL) & (offsets[:, 0] < span[:, 1]) & (offsets[:, 1] > span[:, 0])
    ids, types = np.array(column("ids"), np.int32), np.array(column("type_ids"), np.int8)
    return ids, types, roles, focus, offsets, lengths


def _rank(text: Text, roles: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The highest goes first: 0 for special tokens, under 1 in a span, else the distance to one.

    A sentence without a span is measured from its start.
    """
    rank = np.zeros(len(roles))
    sentences = (text.first_focus, *text.first_keep), (text.second_focus, *text.second_keep)
    for role, spans in zip((FIRST, SECOND), sentences, strict=True):
        own = np.flatnonzero(roles == role)
        starts, ends = np.array([span for span in spans if span != NO_SPAN] or [NO_SPAN]).T
        first = np.searchsorted(offsets[own, 1], starts, side="right")
        last = np.searchsorted(offsets[own, 0], ends) - 1
        place = np.arange(len(own))[:, None]
        distance = np.maximum(first - place, place - last)
        # Spans that are too long all lose their ends, so that none is lost whole.
        rank[own] = np.where(distance > 0, distance, (place - first + 1) / len(roles)).min(1)
    return rank
