import re

import numpy as np
import pandas as pd
import pytest

from competition.text.cleaning import Cleaner, CleaningSettings, drop_conflicts

SWITCHES = list(CleaningSettings.model_fields)


def cleaned(headline, *switches, edit="cats", corpus=()):
    before, word, after = re.split("<|/>", headline)
    edits = pd.DataFrame([{"before": before, "word": word, "after": after, "edit": edit}])
    cleaner = Cleaner(CleaningSettings(**dict.fromkeys(switches, True)), corpus)
    row = cleaner.clean_edits(edits).iloc[0]
    return f"{row.before}<{row.word}/{row.edit}>{row.after}"


def pairs_of(*rows):
    frame = pd.DataFrame(rows, columns=["edit1", "edit2", "label"])
    shared = {"before": "Man bites ", "word": "Dog", "after": " !"}
    sides = {name + n: value for name, value in shared.items() for n in "12"}
    return frame.assign(id=[f"Row{n}" for n in frame.index], headline="Key", **sides)


@pytest.mark.parametrize(
    ("switch", "headline", "expected"),
    [
        ("contractions", "Wo n't U.S. <go/> ? We can't", "Will not U.S. <go/cats> ? We can not"),
        (
            "contractions",
            "It 's Bo 's <dog/> , we 're told",
            "It is Bo 's <dog/cats> , we are told",
        ),
        ("contractions", "<Do/>n't let's O'Malley", "<Do/cats> not let us O'Malley"),
        ("symbols", "' Tom & Bo 's <dog/> ' : $ 5 , 24/7 !", "Tom and Bo 's <dog/cats> $ 5 24/7"),
        ("symbols", "anti-<dog/>-law", "anti <dog/cats> law"),
        ("stems", "Running US <ponies/> jumped", "Run US <poni/cat> jump"),
        ("lemmas", "Mice were <ponies/> in US", "Mouse be <pony/cat> in US"),
        ("lowercase", "The <Dog/> IS", "the <dog/cats> is"),
        ("spelling", "The goverment <recieves/> it", "The government <recieves/cats> it"),
    ],
)
def test_each_switch(switch, headline, expected):
    assert cleaned(headline, switch) == expected


def test_spelling_leaves_names_numbers_corpus_words_and_the_edit():
    result = cleaned("Comey says <Brexit/> is n’t over , 24/7", "spelling", edit="goverment")
    assert result == "Comey says <Brexit/goverment> is n’t over , 24/7"
    corpus = ["Comey speaks", "a goverment", "the goverment", "no goverment"]
    assert cleaned("comey <x/> goverment", "spelling", corpus=corpus) == "comey <x/cats> goverment"
    assert cleaned("<x/> goverment", "spelling", corpus=corpus[1:2] * 5) == "<x/cats> government"


def test_the_span_survives_any_switches():
    random = np.random.default_rng(0)
    tokens = ["!", "n't", "'s", "Cats", "&", "24/7", "—", "é", "wo", "...", "😀"]
    texts = [" ".join(random.choice(tokens, random.integers(1, 4))) for _ in range(100)]
    pairs = pairs_of(*[(text, text[::-1], 1.0) for text in texts])
    for switches in random.random((20, len(SWITCHES))) < 0.5:
        settings = CleaningSettings(**dict(zip(SWITCHES, switches.tolist(), strict=True)))
        result = Cleaner(settings, texts).clean_pairs(pairs)
        assert all(edit and edit == edit.strip() for edit in [*result.edit1, *result.edit2])
        assert result[["id", "headline", "label"]].equals(pairs[["id", "headline", "label"]])
    assert Cleaner(CleaningSettings(), []).clean_pairs(pairs).equals(pairs)


def test_rows_that_become_equal_with_different_labels_are_dropped():
    pairs = pairs_of(
        ("a", "b", 1),
        ("B", "a", 1),
        ("c", "d", 1),
        ("d", "C", 2),
        ("c", "d", np.nan),
        ("e", "E", 2),
    )
    assert drop_conflicts(pairs)[1] == drop_conflicts(pairs[:0])[1] == 0
    lowered = Cleaner(CleaningSettings(lowercase=True), []).clean_pairs(pairs)
    kept, count = drop_conflicts(lowered)
    assert (kept["id"].tolist(), count) == (["Row2", "Row3", "Row4"], 3)
