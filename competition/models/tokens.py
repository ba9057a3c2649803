"""Texts to token arrays, with truncation that keeps the focus."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from tokenizers import Encoding, Tokenizer

from competition.errors import FunnierError
from competition.models.examples import Text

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
    lengths: np.ndarray
    starts: np.ndarray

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
        distance = _distance_from_focus(roles[own], focus[own])
        if (distance == 0).sum() > max_length:
            raise FunnierError(
                f"The edit in {texts[index].first[:80]!r} does not fit in max_length={max_length} "
                "tokens. Raise that setting."
            )
        keep[own][np.argsort(distance, kind="stable")[max_length:]] = False
    lengths = np.minimum(lengths, max_length)
    starts = lengths.cumsum() - lengths
    return Tokens(ids[keep], types[keep], roles[keep], focus[keep], offsets[keep], lengths, starts)


def _encode(tokenizer: Tokenizer, texts: Sequence[Text]) -> tuple[np.ndarray, ...]:
    encodings: list[Encoding] = tokenizer.encode_batch(
        [(text.first, text.second) if text.second else text.first for text in texts]
    )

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


def _distance_from_focus(roles: np.ndarray, focus: np.ndarray) -> np.ndarray:
    """0 for tokens that must stay. A sentence without a focus is measured from its start."""
    distance = np.zeros(len(roles), dtype=np.int64)
    for role in (FIRST, SECOND):
        own = np.flatnonzero(roles == role)
        anchors = own[focus[own]] if focus[own].any() else own[:1] - 1
        if len(own):
            distance[own] = np.maximum(anchors[0] - own, own - anchors[-1]).clip(min=0)
    return distance
