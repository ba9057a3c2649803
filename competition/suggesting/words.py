"""Which words may be suggested, and in which places."""

import re
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from lemminflect import getAllInflections, getAllLemmas
from simplemma import lemmatize
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from competition.features import english_counts
from competition.files import read_json

_LIST = "glin_profanity/data/dictionaries/english.json"
# Stems that the list lacks. A group of people, or a crime against one, is no punch line either.
_ALSO_LEFT_OUT = re.compile(
    r"masturbat|whore|prostitut|erection|foreskin|sperm|horny|crotch|breast|testic|scrot|vagin|"
    r"ejaculat|genital|condom|brothel|stripper|molest|p(a)?edophil|piss|(homo|trans|bi)?sexual|"
    r"(gay|lesbian|queer|black|white|jew|muslim|immigrant|refugee|midget|dwarf|slave)s?$|"
    r"transgender|virgin|homo$|cripple|gyps|autis|genocid|holocaust|lynch|suicid"
)
_SAME_FORM = {"VBP": "VB", "VBN": "VBD"}
_WORD = re.compile(r"(?<![\w'’-])[A-Za-z]{3,}(?![\w-]|['’]t)")


def is_suggestible(word: str) -> bool:
    return (
        bool(_WORD.fullmatch(word)) and word in english_counts() and word not in ENGLISH_STOP_WORDS
    )


def is_offensive(word: str) -> bool:
    listed = not _listed().isdisjoint((word, lemmatize(word, "en")))
    return listed or bool(_ALSO_LEFT_OUT.match(word))


def tags(word: str) -> frozenset[str]:
    """The Penn tags that a word can have. An unknown one is taken for a noun."""
    found = {
        tag
        for kind, lemmas in getAllLemmas(word).items()
        for lemma in lemmas
        for tag, forms in getAllInflections(lemma, kind).items()
        if word in forms
    }
    # The lexicon lists the singular of most nouns as a plural too.
    found -= {"NNS"} if "NN" in found else set()
    return frozenset(_SAME_FORM.get(tag, tag) for tag in found) or frozenset({"NN"})


def places(headline: str) -> list[tuple[str, str, str]]:
    """Each word that carries meaning, between the text before and after it."""
    found = (word for word in _WORD.finditer(headline) if word[0].lower() not in ENGLISH_STOP_WORDS)
    return [(headline[: word.start()], word[0], headline[word.end() :]) for word in found]


def in_case_of(before: str, word: str, after: str, edit: str) -> str:
    """A name's capital does not pass on; that of a first word, or of a style, does."""
    if (before + word + after).isupper():
        return edit.upper()
    long = [own for own in (before + after).split() if len(own) > 3 and own[0].isalpha()]
    is_title = bool(long) and all(own[0].isupper() for own in long)
    return edit.capitalize() if word[0].isupper() and (is_title or not before.strip()) else edit


@cache
def _listed() -> frozenset[str]:
    return frozenset(
        read_json(Path(str(distribution("glin-profanity").locate_file(_LIST))))["words"]
    )
