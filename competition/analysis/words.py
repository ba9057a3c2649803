"""From sub-word pieces to the words of `text.split()`, by their offsets."""

import re

import numpy as np

from competition.models.tokens import FIRST, Tokens

_WORD = re.compile(r"\S+")


def word_of_tokens(tokens: Tokens, index: int, text: str) -> np.ndarray:
    """The word of each token of text `index`, and -1 for special tokens."""
    own = tokens.of_text(index)
    ends = [word.end() for word in _WORD.finditer(text)]
    # By its end, since a piece can start with the space before its word.
    words = np.searchsorted(ends, tokens.offsets[own, 1]).clip(max=len(ends) - 1)
    return np.where(tokens.roles[own] >= FIRST, words, -1)


def sum_by_word(values: np.ndarray, words: np.ndarray, text: str) -> np.ndarray:
    """[..., token] to [..., word]."""
    return values @ (words[:, None] == np.arange(len(text.split()))).astype(values.dtype)
