"""XSYSIGMA's text cleaning. The parts of an edit are cleaned apart, so its span survives."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache, partial

import numpy as np
import pandas as pd
from pydantic import Field

from competition.settings import Settings
from competition.text.contractions import expand_contractions
from competition.text.spelling import Speller

_PARTS = ("before", "word", "after", "edit")
# A run of letters that is no part of a number, abbreviation, compound, handle or contraction.
_WORD = re.compile(r"(?<![\w'’./@#-])[^\W\d_]+(?![\w'’/-]|\.\w)")
_CLITIC = re.compile(r"['’](s|re|ve|ll|m|d)", re.IGNORECASE)
_SYMBOL_WORDS = {"&": "and", "%": "percent"}


class CleaningSettings(Settings):
    contractions: bool = Field(default=False, description="Write out `wo n't` as `will not`.")
    spelling: bool = Field(default=False, description="Correct rare, unknown, lower-case words.")
    stems: bool = Field(default=False, description="Reduce words to their Snowball stems.")
    lemmas: bool = Field(default=False, description="Reduce words to their dictionary forms.")
    lowercase: bool = Field(default=False, description="Put all text in lower case.")
    symbols: bool = Field(default=False, description="Remove punctuation around words.")


class Cleaner:
    """Applies contractions, symbols, spelling, lemmas, stems and lower case, in that order.

    `corpus_texts` are unedited headlines in their own case; only spelling reads them.
    """

    def __init__(self, settings: CleaningSettings, corpus_texts: Iterable[str]) -> None:
        self.settings = settings
        self._speller = Speller(corpus_texts) if settings.spelling else None
        self._reducers = _reducers(settings)
        self._token = cache(self._clean_token)

    def clean_edits(self, edits: pd.DataFrame) -> pd.DataFrame:
        return self._clean_sides(edits, [""])

    def clean_pairs(self, pairs: pd.DataFrame) -> pd.DataFrame:
        return self._clean_sides(pairs, ["1", "2"])

    def _clean_sides(self, frame: pd.DataFrame, suffixes: list[str]) -> pd.DataFrame:
        cleaned = frame.copy()
        if any(self.settings.model_dump().values()):
            for part in _PARTS:
                clean = cache(partial(self._clean_part, part))
                for suffix in suffixes:
                    cleaned[part + suffix] = frame[part + suffix].map(clean)
        return cleaned

    def _clean_part(self, part: str, text: str) -> str:
        in_span = part in ("word", "edit")
        if self.settings.contractions:
            text = expand_contractions(text)
        cleaned = " ".join(filter(None, (self._token(token, in_span) for token in text.split())))
        if in_span or not cleaned:
            return cleaned or (text if in_span else "")
        # A removed symbol may have been all that kept this text apart from the edit.
        border = text[-1] if part == "before" else text[0]
        gap = " " if border.isspace() or (self.settings.symbols and _is_symbol(border)) else ""
        return cleaned + gap if part == "before" else gap + cleaned

    def _clean_token(self, token: str, in_span: bool) -> str:
        if self.settings.symbols:
            token = _without_symbols(token)
        token = _WORD.sub(lambda match: self._clean_word(match[0], in_span), token)
        return token.lower() if self.settings.lowercase else token

    def _clean_word(self, word: str, in_span: bool) -> str:
        if self._speller and not in_span:
            word = self._speller.correct(word)
        # Acronyms and the like have no stem: US is not a form of "we".
        if not self._reducers or not word[1:].islower():
            return word
        reduced = word.lower()
        for reduce in self._reducers:
            reduced = reduce(reduced).lower()
        return reduced.capitalize() if word[0].isupper() else reduced


def drop_conflicts(pairs: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    """Training pairs without those that read the same but have different labels, and how many.

    The order of the sides does not count, so two equal sides with a winner are a conflict too.
    """
    sides = [zip(*(pairs[part + n].tolist() for part in _PARTS), strict=True) for n in "12"]
    codes = pd.factorize(pd.Series([*sides[0], *sides[1]], dtype=object))[0]
    first, second = np.split(codes, 2)
    labels = pairs["label"].to_numpy(dtype=float)
    winner = np.select([labels == 0, labels == 1, labels == 2], [-1, first, second], np.nan)
    same_text = pd.Series(winner).groupby([np.minimum(first, second), np.maximum(first, second)])
    disputed = (same_text.transform("nunique").to_numpy() > 1) & ~np.isnan(labels)
    dropped = disputed | ((first == second) & (labels > 0))
    return pairs[~dropped].reset_index(drop=True), int(dropped.sum())


def _reducers(settings: CleaningSettings) -> list[Callable[[str], str]]:
    reducers: list[Callable[[str], str]] = []
    if settings.lemmas:
        from simplemma import lemmatize

        reducers.append(partial(lemmatize, lang="en"))
    if settings.stems:
        from nltk.stem.snowball import EnglishStemmer

        reducers.append(EnglishStemmer().stem)
    return reducers


def _is_symbol(character: str) -> bool:
    category = unicodedata.category(character)
    return category[0] in "PS" and category != "Sc"  # currency signs carry meaning


def _without_symbols(token: str) -> str:
    if _CLITIC.fullmatch(token):
        return token
    return _SYMBOL_WORDS.get(token) or token.strip("".join(filter(_is_symbol, token)))
