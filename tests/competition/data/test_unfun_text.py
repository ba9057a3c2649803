import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from competition.data.unfun_text import normalise, verb_indices


@pytest.mark.parametrize(
    "text",
    [
        "Café’s Owl—Not Cat—Says: ‘Don’t’",
        "CAFÃ‰'S OWL--NOT CAT - SAYS:\"DON'T!\"",
        " caf&eacute;´s  owl–not cat–says : “do n't”. ",
        "Café's Owl-Not Cat-Says: 'Don't'Â\xa0",
        "Café's Owl-Not Cat-Says: 'Don't'Â",
    ],
)
def test_styles_become_one(text):
    assert normalise(text) == "café's owl-not cat-says: 'don't'"


def test_numbers_stay_whole():
    text = "u.s. owl bats .300, earns $1,000.50 at 9:30"
    assert normalise(text) == text


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text() | st.text("aÂÃ©İß '\"`.,:!-$&;ampnt1\n…´"))
def test_normalise_is_idempotent(text):
    normal = normalise(text)
    assert normalise(normal) == normal == " ".join(normal.split())


def test_verbs_are_aligned_by_letters():
    chunks = "[NP owl] [NP 's chick] , [NP mole] & [NP cat] [VP wo n't nap] [ADVP here]"
    assert verb_indices("owl's chick, mole & cat won't nap here", chunks) == (5, 6)
    assert verb_indices("owl", "[NP owl]") == ()
    assert verb_indices("another owl", chunks) is None
