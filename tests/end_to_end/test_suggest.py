import json
import re

import numpy as np
import pytest

from competition import load
from competition.errors import FunnierError
from competition.suggesting import search
from competition.suggesting.proposer import Proposer
from competition.suggesting.words import in_case_of, is_offensive, places, tags
from pipelines.bench.suggestions import bench_suggestions

PROPOSER = "distilbert/distilbert-base-uncased"


@pytest.fixture(scope="module")
def proposer():
    return Proposer(PROPOSER)


@pytest.mark.parametrize(
    ("place", "tag", "usual"),
    [
        (("The bank ", "raises", " its rates"), "VBZ", "lowers"),
        (("The bank raises its ", "rates", " again"), "NNS", "prices"),
        (("He wants to ", "vote", " today"), "VB", "eat"),
        (("", "Zelensky", " visits Paris"), "NN", "king"),
        (("He ate an ", "apple", " today"), "NN", "egg"),
    ],
)
def test_candidates_fit_the_grammar_of_their_place(proposer, place, tag, usual):
    words = proposer.candidates(*place, offensive=False)["edit"].tolist()
    assert (
        usual in words and place[1] not in words and "cat" not in words * place[0].endswith("an ")
    )
    assert all(tag in tags(word) for word in words)


def test_offensive_words_are_left_out_unless_asked_for(proposer):
    place = "He is a real ", "idiot", "."
    polite, every = (set(proposer.candidates(*place, flag)["edit"]) for flag in (False, True))
    assert {"bitch", "bastard"} <= every - polite
    assert all(map(is_offensive, ["raped", "gays", "masturbation"]))
    assert not any(map(is_offensive, ["class", "blackboard", "jewel", "cocktail"]))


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


def test_the_second_round_follows_the_first(proposer):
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
    assert in_case_of("Man meets ", "Obama", " today", "eel") == "eel"
    assert in_case_of("", "Obama", " meets a man", "eel") == "Eel"
    assert in_case_of("Area Man Bites ", "Dog", "", "eel") == "Eel"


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
    result = bench_suggestions("runs/quick", "runs/quick", data, 2, PROPOSER)["contenders"]
    assert result["suggestions"]["edits"] == 20
    assert result["suggestions"]["judges_score"] > result["random candidates"]["judges_score"]
