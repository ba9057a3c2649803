"""Where a funny headline and its serious version differ."""

import re
from difflib import SequenceMatcher

_PUNCTUATION = re.compile(r"[^\w\s]|_")


def changed_words(funny: str, serious: str) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The indices in `funny.split()` and in `serious.split()` of the words that were edited.

    Case and punctuation are no edit. A pure insertion or deletion leaves one side empty.
    """
    first, second = _words(funny), _words(serious)
    matcher = SequenceMatcher(None, list(first.values()), list(second.values()), autojunk=False)
    edits = [edit for edit in matcher.get_opcodes() if edit[0] != "equal"]
    in_funny, in_serious = list(first), list(second)
    return (
        tuple(at for _, start, end, _, _ in edits for at in in_funny[start:end]),
        tuple(at for _, _, _, start, end in edits for at in in_serious[start:end]),
    )


def jaccard_distance(funny: str, serious: str) -> float:
    """0 for the same set of words, 1 when they share none."""
    first, second = set(_bare(funny).split()), set(_bare(serious).split())
    return len(first ^ second) / max(len(first | second), 1)


def _words(text: str) -> dict[int, str]:
    return {at: word for at, token in enumerate(text.split()) if (word := _bare(token))}


def _bare(text: str) -> str:
    return _PUNCTUATION.sub("", text.casefold())
