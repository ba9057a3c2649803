"""English words, with the Penn tags that each can have."""

import gzip
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

# Read as a file: lemminflect's own functions take a second for a vocabulary.
_FILE = "lemminflect/resources/infl_lu.csv.gz"
_TAGS_OF_COLUMNS = {
    "noun": ("NN", "NNS"),
    "verb": ("VB", "VBD", "VBN", "VBG", "VBZ"),
    "adj": ("JJ", "JJR", "JJS"),
    "adv": ("RB", "RBR", "RBS"),
}
TAGS = [tag for own in _TAGS_OF_COLUMNS.values() for tag in own]


def tags(word: str) -> dict[str, str]:
    """Each tag, with the word's lemma under it. Empty for a name, or another unknown word."""
    return _entries().get(word, {})


def lemmas(word: str) -> set[str]:
    return {word, *tags(word).values()}


@cache
def _entries() -> dict[str, dict[str, str]]:
    packed = Path(str(distribution("lemminflect").locate_file(_FILE))).read_bytes()
    found: dict[str, dict[str, str]] = {}
    for line in gzip.decompress(packed).decode().splitlines():
        lemma, kind, *forms = line.split(",")
        if kind == "verb":
            forms[1] = forms[1] or forms[0]  # a regular participle is not listed
        for tag, spellings in zip(_TAGS_OF_COLUMNS[kind], [lemma, *forms], strict=True):
            for word in filter(None, spellings.split("/")):
                # The singular of most nouns is listed as a plural too.
                if not (tag == "NNS" and word == lemma):
                    found.setdefault(word, {})[tag] = lemma
    return found
