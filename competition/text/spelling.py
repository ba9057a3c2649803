"""Cautious spelling correction. Left to itself, SymSpell turns Brexit into credit."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import Any

_FREQUENT = 3
# Nearly every shorter string is one letter away from some word.
_SHORTEST = 5


class Speller:
    """Corrects a rare, unknown, lower-case word to the commonest word one edit away.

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
        suggestions = _dictionary().lookup(word, Verbosity.TOP)
        return suggestions[0].term if suggestions else word


@cache
def _dictionary() -> Any:
    from symspellpy import SymSpell

    dictionary = SymSpell(max_dictionary_edit_distance=1)
    path = files("symspellpy") / "frequency_dictionary_en_82_765.txt"
    dictionary.load_dictionary(str(path), term_index=0, count_index=1, encoding="utf-8")
    return dictionary
