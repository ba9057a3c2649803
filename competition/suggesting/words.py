"""Which words may be suggested, in which places, and in which case."""

import re

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from competition.suggesting.lexicon import tags

Place = tuple[str, str, str]
"""The text before a word, the word, and the text after it."""

# The official files have "wo n't".
_WORD = re.compile(r"(?<![\w'’-])[A-Za-z]{3,}(?![\w-]|['’]t| n't)")
_CAPITALISED = re.compile(r"\b[A-Z][a-z]*\b")


def is_suggestible(word: str) -> bool:
    is_plain = word.islower() and bool(_WORD.fullmatch(word))
    return is_plain and bool(tags(word)) and word not in ENGLISH_STOP_WORDS


def places(headline: str) -> list[Place]:
    """Each word that carries meaning. Half of a name is left alone, if there is another word."""
    found = (word for word in _WORD.finditer(headline) if word[0].lower() not in ENGLISH_STOP_WORDS)
    every = [(headline[: word.start()], word[0], headline[word.end() :]) for word in found]
    return [place for place in every if not _is_part_of_a_name(*place)] or every


def in_case_of(before: str, word: str, after: str, edits: list[str]) -> list[str]:
    """A name's capital does not pass on; that of a first word, or of a style, does."""
    if (before + word + after).isupper():
        return [edit.upper() for edit in edits]
    if word[0].isupper() and (_is_title(before + after) or not before.strip(" '\"")):
        return [edit.capitalize() for edit in edits]
    return edits


def in_sentence_case(before: str, word: str, after: str) -> tuple[str, str]:
    """Among capitals, a language model expects no word in lower case."""
    if (before + word + after).isupper():
        return before.lower(), after.lower()
    if not _is_title(before + after):
        return before, after

    def lowered(found: re.Match[str]) -> str:
        return found[0] if _is_name(found[0]) else found[0].lower()

    return _CAPITALISED.sub(lowered, before), _CAPITALISED.sub(lowered, after)


def _is_title(text: str) -> bool:
    long = [own for own in text.split() if len(own) > 3 and own[0].isalpha()]
    return sum(own[0].isupper() for own in long) > 0.75 * len(long)


def _is_name(word: str) -> bool:
    plain = word.lower()
    return word.istitle() and not tags(plain) and plain not in ENGLISH_STOP_WORDS


def _is_part_of_a_name(before: str, word: str, after: str) -> bool:
    beside = re.findall(r"[A-Za-z]+(?= $)", before) + re.findall(r"(?<=^ )[A-Za-z]+", after)
    if _is_title(before + after):
        return _is_name(word) and any(map(_is_name, beside))
    # One of the two must be no common word: "White House" has jokes in it.
    return word.istitle() and any(
        own.istitle() and (_is_name(word) or _is_name(own)) for own in beside
    )
