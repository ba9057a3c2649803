import random

import pytest

from competition.data.humicroedit import headline_key
from competition.data.twins import twin_keys

HEADLINE = "Mayor opens the longest bridge in northern Ruritania"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (HEADLINE, HEADLINE + " - Reuters"),
        (HEADLINE + " | The Daily Evening Owl Post", HEADLINE + " — Ruritanian World News"),
        (HEADLINE, "BREAKING : " + HEADLINE.upper() + " !"),
        (HEADLINE, HEADLINE.replace("longest", "shortest")),
        (HEADLINE, "Mayor has opened longest bridge of northern Ruritania"),
        (HEADLINE + " - Reuters", HEADLINE.replace("opens", "closes") + " - Owl Evening Post"),
        ("Man bites dog", "Man bites dog - The Evening Owl"),
        ("Owls are n't wise , says vet", "Owls aren't so wise, says vet"),
    ],
)
def test_twins(first, second):
    keys = twin_keys([first, second])
    assert keys[first] == keys[second] == min(map(headline_key, keys))


def test_others_keep_their_own_keys():
    texts = [
        *("Man bites dog", "Man bites cat", "Man bites dog again", "", "- -"),
        *("Mayor opens new bridge plan", "Council opens new tariff plan"),
        *("Old Town pro-owl marchers fill main square", "Old Town pro-owl mayor quits in anger"),
    ]
    assert twin_keys(texts) == {text: headline_key(text) for text in texts}
    assert twin_keys([]) == {}


@pytest.mark.parametrize("count", [6, 5000])
def test_a_template_is_no_group_but_its_copies_are(count):
    texts = [f"Mayor number {n} opens the longest bridge" for n in range(count)]
    keys = twin_keys([*texts, texts[0] + " - Reuters"])
    assert len(set(keys.values())) == count
    assert keys[texts[0] + " - Reuters"] == keys[texts[0]]


@pytest.mark.parametrize("seed", range(5))
def test_any_one_word_change_is_found_in_any_order(seed):
    rng = random.Random(seed)
    source = {}
    for story in range(100):
        words = [f"w{rng.randrange(5000)}" for _ in range(rng.randrange(5, 40))]
        source[" ".join(words)] = story
        at = rng.randrange(len(words))
        words[at : at + 1] = rng.choice([[], ["other"], ["other", words[at]]])
        source[" ".join(words)] = story
    keys = twin_keys(source)
    assert len({(keys[text], story) for text, story in source.items()}) == 100
    assert len(set(keys.values())) == 100
    assert twin_keys(rng.sample(list(source), len(source))) == keys
