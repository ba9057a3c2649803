"""Which words have the part of speech, and the inflection, that a place asks for."""

import re

import numpy as np

from competition.suggesting.lexicon import TAGS, tags

_OF_A_NAME = ("NN", "NNS", "JJ")
_USUAL_SHARE, _EXPECTED_SHARE = 0.3, 0.3
_VOWEL_SOUND = re.compile(
    r"[ai]|o(?!n(?:ce|es?)$)|e(?!u|we)|u(?!ni[^mn]|[brstk][aeiou])|hour|hon[eo][sru]|heir"
)


def article(word: str) -> str:
    return "an" if _VOWEL_SOUND.match(word) else "a"


def tag_shares(words: list[str], vectors: np.ndarray) -> np.ndarray:
    """[word, tag]: how much a word is used as each.

    The lexicon has "cat" as a verb too. The tags of the words around it say that this is rare.
    """
    can = np.array([[tag in own for tag in TAGS] for own in map(tags, words)], dtype=np.float32)
    traits = np.column_stack([vectors, np.ones(len(words), np.float32)])
    weights = np.linalg.lstsq(traits.T @ traits, traits.T @ _as_shares(can))[0]
    return _as_shares((traits @ weights).clip(min=0.01) * can)


def fitting(word: str, chances: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Which words can stand in for `word`, given a language model's chance of each in its place."""
    expected = np.ones(len(TAGS), np.float32)
    for _ in range(5):  # EM: the words of one tag say how those of several are used here
        expected = _as_shares(chances @ _as_shares(shares * expected)) + 1e-9
    chance = dict(zip(TAGS, expected, strict=True))
    allowed = {max(tags(word.split()[-1].lower()) or _OF_A_NAME, key=chance.__getitem__)}
    if allowed <= set(_OF_A_NAME):
        # Many places take either number, or an adjective as well as a noun.
        allowed |= {tag for tag in _OF_A_NAME if chance[tag] > _EXPECTED_SHARE}
    return shares @ np.isin(TAGS, list(allowed)) > _USUAL_SHARE


def _as_shares(values: np.ndarray) -> np.ndarray:
    return values / values.sum(-1, keepdims=True)
