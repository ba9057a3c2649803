"""Where a funny headline and its serious version differ."""

import re
from difflib import SequenceMatcher
from itertools import takewhile
from operator import eq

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


def differing_span(original: list[str], edited: list[str]) -> tuple[str, str, str, str]:
    """The text before, the replaced words, the text after, and the words in their place.

    Where words were only added or taken out, both spans take in a neighbour.
    """
    most = min(len(original), len(edited))
    start = sum(takewhile(bool, map(eq, original, edited)))
    end = min(sum(takewhile(bool, map(eq, original[::-1], edited[::-1]))), most - start)
    if start + end == most:
        start, end = (start, end - 1) if end else (start - 1, end)
    word, edit = (" ".join(words[start : len(words) - end]) for words in (original, edited))
    before = "".join(f"{own} " for own in original[:start])
    after = "".join(f" {own}" for own in original[len(original) - end :])
    # Punctuation that both spans end in is no part of the edit.
    marks = word[len(word.rstrip(".,:;!?")) :]
    if marks and edit.endswith(marks) and marks not in (word, edit):
        return before, word.removesuffix(marks), marks + after, edit.removesuffix(marks)
    return before, word, after, edit


def jaccard_distance(funny: str, serious: str) -> float:
    """0 for the same set of words, 1 when they share none."""
    first, second = set(_bare(funny).split()), set(_bare(serious).split())
    return len(first ^ second) / max(len(first | second), 1)


def _words(text: str) -> dict[int, str]:
    return {at: word for at, token in enumerate(text.split()) if (word := _bare(token))}


def _bare(text: str) -> str:
    return _PUNCTUATION.sub("", text.casefold())
