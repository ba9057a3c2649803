"""Cautious spelling correction. Left to itself, SymSpell turns Brexit into credit."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import Any

_FREQUENT = 3
# Nearly every shorter string is one slip away from some word.
_SHORTEST = 6


class Speller:
    """Corrects a rare, unknown, lower-case word that is one slip away from exactly one word.

    The corpus shows which words to trust: those in three distinct texts, and those that it
    writes with a capital anywhere, which may be names.
    """

    def __init__(self, corpus_texts: Iterable[str]) -> None:
        counts = Counter(
            word for text in set(corpus_texts) for word in set(re.findall(r"[^\W\d_]+", text))
        )
        self._trusted = {
            word.lower() for word, n in counts.items() if n >= _FREQUENT or not word.islower()
        }

    def correct(self, word: str) -> str:
        plain = word.isascii() and word.isalpha() and word.islower()
        if not plain or len(word) < _SHORTEST or word in self._trusted:
            return word
        from simplemma import is_known
        from symspellpy import Verbosity

        # SymSpell's list lacks many inflected forms that the lemmatiser knows.
        if word in _dictionary().words or is_known(word, lang="en"):
            return word
        near = (match.term for match in _dictionary().lookup(word, Verbosity.ALL))
        meant = [term for term in near if _is_slip(word, term)]
        return meant[0] if len(meant) == 1 else word


def _is_slip(typed: str, meant: str) -> bool:
    """Whether one edit is a letter missed, doubled or swapped, inside the word.

    Other edits are how words are inflected, clipped and punned on, which no dictionary covers.
    """
    if (typed[0], typed[-1]) != (meant[0], meant[-1]):
        return False
    if len(typed) > len(meant):
        return any(typed == meant[: at + 1] + meant[at:] for at in range(len(meant)))
    return len(typed) < len(meant) or sorted(typed) == sorted(meant)


@cache
def _dictionary() -> Any:
    from symspellpy import SymSpell

    dictionary = SymSpell(max_dictionary_edit_distance=1)
    path = files("symspellpy") / "frequency_dictionary_en_82_765.txt"
    dictionary.load_dictionary(str(path), term_index=0, count_index=1, encoding="utf-8")
    return dictionary
