import numpy as np
import pandas as pd
import pytest

from competition.errors import FunnierError
from competition.models.examples import Examples, Text
from competition.models.forms import contrasted, edit_texts
from competition.models.network import Network
from competition.models.prediction import predict
from competition.models.settings import ModelSettings
from competition.models.tokens import FIRST, SECOND
from tests.tiny_models import save_tiny_model

FILLER = "the town council meets again " * 20


def network_of(encoder, max_length=32):
    return Network.create(ModelSettings(encoder=encoder, max_length=max_length, precision="fp32"))


def what_is_read(network, text):
    """The first sentence, the second, and the pooled part, all without spaces."""
    tokens = network.tokenise([text])
    assert tokens.lengths.tolist() == [len(tokens.ids)] == [network.max_length]
    parts = tokens.roles == FIRST, tokens.roles == SECOND, tokens.focus
    decode = network.encoder.tokenizer.decode
    return [decode(tokens.ids[part].tolist()).replace(" ", "") for part in parts]


def edit_text(form, before=FILLER, word="budget", after=" " + FILLER, edit="cheese"):
    row = {"before": before, "word": word, "after": after, "edit": edit}
    return edit_texts(pd.DataFrame([row]), form)[0]


@pytest.mark.parametrize("form", ["replaced", "original", "arrow"])
def test_the_edit_the_replaced_word_and_their_neighbours_stay(tiny, family, form):
    network = network_of(tiny(family))
    for before, after in [(FILLER, ""), (FILLER, " " + FILLER), ("", " " + FILLER)]:
        first, second, pooled = what_is_read(network, edit_text(form, before, after=after))
        assert pooled == "cheese" * (2 if form == "arrow" else 1)
        around = before[-6:].strip() + "{}" + after[:4].strip()
        assert around.format("cheese") in first
        assert (around.format("budget") if form == "original" else "budget") in second


@pytest.mark.parametrize("form", ["replaced", "original", "arrow"])
def test_a_replaced_phrase_stays_whole(tiny, form):
    text = edit_text(form, word="the " * 16 + "budget")
    assert "the" * 16 + "budget" in what_is_read(network_of(tiny("bert")), text)[1]


def test_an_edit_without_tokens_keeps_its_place(tiny):
    text = edit_text("replaced", before=FILLER + "cat ", edit="\u200b")
    assert "catthe" in what_is_read(network_of(tiny("bert")), text)[0]


def test_kept_spans_stay_on_both_sides_and_are_not_pooled(tiny, family):
    side = f"cat {FILLER}we replaced dog with cat"
    tail = ((side.index("we replaced"), len(side)),)
    text = Text(side, side, (0, 3), (0, 3), tail, tail)
    first, second, pooled = what_is_read(network_of(tiny(family), 48), text)
    assert pooled == "catcat"
    for read in (first, second):
        assert read.startswith("catthe") and read.endswith("wereplaceddogwithcat")


def test_kept_spans_that_cannot_fit_share_the_room(tiny):
    first, second, pooled = what_is_read(
        network_of(tiny("bert")),
        Text(FILLER + "cat", FILLER, (len(FILLER), len(FILLER) + 3), (0, 0), *[((0, 500),)] * 2),
    )
    assert pooled == "cat" and first.startswith("thetown") and second.startswith("thetown")


def test_an_edit_that_cannot_fit_names_the_setting(tiny):
    with pytest.raises(FunnierError, match="max_length=8"):
        network_of(tiny("bert"), max_length=8).tokenise([Text("a b " * 20, "", (0, 80))])


def test_a_pair_of_headlines_keeps_every_difference(tiny, family):
    network = network_of(tiny(family))
    pair = contrasted(f"{FILLER}cat {FILLER}moon", f"{FILLER}dog {FILLER}city")
    funny, serious = (what_is_read(network, text) for text in pair)
    assert "cat" in funny[0] and "moon" in funny[0] and funny[2] == ""
    assert "dog" in serious[0] and "city" in serious[0]
    longer, shorter = contrasted(f"{FILLER}city cat wins", f"{FILLER}city wins")
    assert "citycatwins" in what_is_read(network, longer)[0]
    assert "citywins" in what_is_read(network, shorter)[0]


def test_kept_spans_change_nothing_for_texts_that_fit(tiny):
    pairs = [("cat wins", "cat loses"), ("cat wins", "ant wins"), ("cat wins", "dog wins")]
    plain = [Text(text) for pair in pairs for text in pair]
    marked = [text for pair in pairs for text in contrasted(*pair)]
    orders = [Examples.of("abc", both, arity=2).in_content_order().ids for both in (plain, marked)]
    assert orders[0] == orders[1]
    network = network_of(tiny("bert"))
    np.testing.assert_equal(vars(network.tokenise(marked)), vars(network.tokenise(plain)))


def test_the_texts_that_are_cut_are_counted(tiny, family):
    texts = [Text("x" + "~" * n, second) for n in range(40) for second in ("", "ʘ" * 9, "a")]
    lengths = network_of(tiny(family), 512).tokenise(texts).lengths
    for limit in (8, 16, 32, 512):
        assert network_of(tiny(family), limit).count_cut(texts) == (lengths > limit).sum()


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
@pytest.mark.parametrize(
    ("name", "room"), [("bert", 24), ("distilbert", 24), ("roberta", 22), ("gpt2", 24)]
)
def test_an_encoder_with_few_positions_cuts_there(tmp_path, name, room, precision):
    save_tiny_model(name, tmp_path / name, max_position_embeddings=24)
    network = network_of(str(tmp_path / name), 96)
    network.set_precision(precision)
    texts = [edit_text("replaced", edit=word) for word in ("cat", "dog", "moon", "cheese")]
    assert (network.max_length, network.count_cut(texts)) == (room, 4)
    assert len(set(predict(network, texts)[:, 0])) == 4
