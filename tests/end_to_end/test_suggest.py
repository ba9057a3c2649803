import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest

from competition import load
from competition.errors import FunnierError
from competition.suggesting import search
from competition.suggesting.grammar import article
from competition.suggesting.lexicon import tags
from competition.suggesting.offence import is_offensive
from competition.suggesting.proposer import Proposer
from competition.suggesting.words import in_case_of, in_sentence_case, places
from pipelines.bench.suggestions import bench_suggestions, repeat_rate

PROPOSER = "distilbert/distilbert-base-uncased"


@pytest.fixture(scope="module")
def proposer():
    return Proposer(PROPOSER)


def words_for(proposer, marked, offensive=False):
    [found] = proposer.candidates([tuple(re.split("<|/>", marked))], offensive)
    return set(found["edit"])


@pytest.mark.parametrize(
    ("marked", "usual", "unfit"),
    [
        ("The bank <raises/> its rates", "lowers", "raises lower lowered prices"),
        ("The bank raises its <rates/> again", "prices", "rate rates eats"),
        ("He wants to <vote/> today", "eat", "cat dog eats voting"),
        ("<Zelensky/> visits Paris", "king", "eat quickly"),
        ("He ate an <apple/> today", "egg", "cat unit"),
        ("The mayor has <taken/> a bribe", "eaten", "ate took"),
        ("Mayor Wants To <Ban/> Cars From The Centre", "steal", "banned steals"),
    ],
)
def test_candidates_fit_the_grammar_of_their_place(proposer, marked, usual, unfit):
    words = words_for(proposer, marked)
    assert usual in words and words.isdisjoint(unfit.split())


def test_only_whole_words_are_known(proposer):
    known = set(proposer.words["edit"])
    assert {"cat", "pizza", "sang"} <= known and known.isdisjoint(["adam", "jun", "the", "ing"])
    assert tags("took") == {"VBD": "take"} and set(tags("jumped")) == {"VBD", "VBN"}


def test_a_place_gets_the_same_fit_alone_and_among_others(proposer):
    short, long = ("Man bites ", "dog", ""), ("The old bank raises its ", "rates", " once again")
    together, alone = (proposer.candidates(own, False)[0] for own in ([short, long], [short]))
    np.testing.assert_allclose(together["fit"][:50], alone["fit"][:50], atol=1e-3)


def test_the_article_follows_the_sound():
    assert set(map(article, ["egg", "hour", "onion", "uncle", "unimportant", "ugly"])) == {"an"}
    assert set(map(article, ["cat", "house", "honey", "unit", "user", "euro", "one"])) == {"a"}


def test_offensive_words_are_left_out_unless_asked_for(proposer):
    polite, every = (words_for(proposer, "He is a real <idiot/>.", flag) for flag in (False, True))
    assert {"bitch", "bastard"} <= every - polite
    assert all(map(is_offensive, ["raped", "gays", "masturbation", "bastards"]))
    assert not any(map(is_offensive, ["class", "blackboard", "jewel", "cocktail", "rapid"]))


def test_no_child_goes_into_a_headline_about_sex(proposer):
    children = {"children", "girls", "kids"}
    assert children <= words_for(proposer, "Mayor denies lunch with <voters/>")
    assert not children & words_for(proposer, "Mayor denies sex with <voters/>", offensive=True)
    assert not any(map(is_offensive, words_for(proposer, "The boy is a real <idiot/>.", True)))


def test_a_word_that_is_funny_everywhere_loses_to_one_that_is_funny_here(proposer):
    candidates = search.pool(proposer, [("Man bites ", "dog", "")], False)[:100].assign(fit=0.0)
    everywhere, here = candidates["edit"][[10, 20]]

    def score(edits):
        in_place = (edits["edit"] == here) & (edits["word"] == "dog")
        return np.asarray(1.1 * (edits["edit"] == everywhere) + in_place)

    found = search.best(
        search.scored(candidates, proposer.vectors, score), proposer.vectors, score, 1
    )
    assert found["edit"].tolist() == [here]


def test_later_rounds_follow_the_first(proposer):
    candidates = search.pool(proposer, [("Man bites ", "dog", "")], False).assign(fit=0.0)
    liking = proposer.vectors @ proposer.vectors[candidates["row"][0]]
    found = search.scored(candidates, proposer.vectors, lambda edits: liking[edits["row"]])
    favourites = candidates["edit"][np.argsort(-liking[candidates["row"]])[:20]]
    assert len(found) < len(candidates) / 2 and favourites.isin(found["edit"]).all()


def test_places_and_case():
    assert [word for _, word, _ in places("Mayor's cat isn't in the well-known U.S. zoo")] == [
        "Mayor",
        "cat",
        "zoo",
    ]
    named = places("Mayor wo n't let Angela Merkel see the White House")
    assert [word for _, word, _ in named] == ["Mayor", "let", "White", "House"]
    assert len(places("Angela Merkel")) == 2
    assert in_case_of("Man meets ", "Obama", " today", ["eel"]) == ["eel"]
    assert in_case_of("", "Obama", " meets a man", ["eel"]) == ["Eel"]
    assert in_case_of("Area Man Bites ", "Dog", "", ["eel"]) == ["Eel"]
    assert in_sentence_case("Man Meets ", "Dog", " With Merkel") == ("man meets ", " with Merkel")


def test_a_repeat_counts_only_across_headlines():
    words, headlines = pd.Series(["cat", "cat", "cat", "dog"]), pd.Series([1, 1, 2, 2])
    assert repeat_rate(words, headlines) == 2 / 4


def test_the_command_gives_what_predict_reads(quick, funnier, data):
    quick()
    headline, model = "Central bank raises interest rates", load("runs/quick")
    found = json.loads(
        funnier("suggest", "runs/quick", headline, "--top", 5, "--json", "--proposer", PROPOSER)
    )
    assert len({row["edit"].lower() for row in found}) == 5
    for row in found:
        assert re.sub("<|/>", "", row["original"]) == headline
        assert model.score(row["original"], row["edit"]) == pytest.approx(row["score"], abs=1e-4)
    own = model.suggest("Man bites <dog/> again", 3, proposer=PROPOSER)
    assert own["headline"].str.fullmatch(r"Man bites \w+ again").all() and len(own) == 3
    for bad, message in (("it is", "no word to replace"), ("word " * 99, "needs its word marked")):
        with pytest.raises(FunnierError, match=message):
            model.suggest(bad)
    with pytest.raises(FunnierError, match="another model"):
        bench_suggestions("runs/quick", "runs/quick/model", data, 2, PROPOSER)
    judge = shutil.copytree("runs/quick/model", "judge")
    result = bench_suggestions("runs/quick", judge, data, 2, PROPOSER)["contenders"]
    assert result["suggestions"]["edits"] == 20
    assert result["suggestions"]["judges_score"] > result["random candidates"]["judges_score"]
