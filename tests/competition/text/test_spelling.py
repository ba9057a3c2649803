import re

import pytest

from competition.data.corpus import load_corpus
from competition.text.spelling import Speller

PARTS = ("before", "after")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("goverment", "government"), ("untill", "until"), ("recieve", "receive")],
)
def test_slips_are_corrected(typed, meant):
    assert Speller([]).correct(typed) == meant


@pytest.mark.parametrize("word", ["hitman", "sonblock", "walkin", "grifters", "podcasts", "selfie"])
def test_coined_clipped_and_inflected_words_stay(word):
    assert Speller([]).correct(word) == word


def test_every_change_in_the_real_headlines_is_right(real_data):
    parts = (rows[part] for rows in load_corpus(real_data).edits.values() for part in PARTS)
    words = {word for texts in parts for word in re.findall(r"\w+", " ".join(texts))}
    corrected = set(map(Speller([]).correct, words))
    assert len(words - corrected) == 4
    meant = {Speller([]).correct(word) for word in words - corrected}
    assert meant == {"developing", "missile", "official", "possession"}
