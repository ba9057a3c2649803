from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch

from competition.models import network as network_module
from competition.models.encoders import PACKING_FAMILIES
from competition.models.forms import edit_examples, edit_texts
from competition.models.network import Network
from competition.models.prediction import predict
from competition.models.settings import ModelSettings
from competition.models.training import train
from tests.tiny_models import save_tiny_model

CAUSAL = ["gpt2", "llama", "mistral", "qwen2", "qwen3", "smollm3"]


def network_of(encoder, **settings):
    return Network.create(ModelSettings(encoder=str(encoder), precision="fp32", **settings))


def texts_for(edits, before="the mayor opens a ", word="bridge", after=" in the town"):
    frame = pd.DataFrame({"before": before, "word": word, "after": after, "edit": edits})
    return edit_texts(frame, "shared")


def cells_used(network, texts):
    sizes = []
    with network.encoder.register_forward_pre_hook(lambda _, b: sizes.append(b[0].ids.numel())):
        predict(network, texts)
    return sum(sizes)


@pytest.fixture
def candidates(sample):
    words = sorted(set(sample.edits["train"]["edit"]))[:30]
    return [f"{first} {second}" for first in words[:10] for second in words]


@pytest.fixture(params=CAUSAL)
def causal(request, tmp_path):
    sizes = {"num_key_value_heads": 1, "head_dim": 16} if request.param != "gpt2" else {}
    save_tiny_model(request.param, tmp_path / "causal", "AutoModelForCausalLM", **sizes)
    assert request.param in PACKING_FAMILIES
    return tmp_path / "causal"


@pytest.mark.parametrize("pooling", ["span", "mean", "first"])
def test_a_score_never_depends_on_the_other_edits(tiny, family, pooling, sample, candidates):
    network = network_of(tiny(family), pooling=pooling, max_length=40)
    texts = [
        *texts_for(["cat", "cheese", "flying moon"]),
        *texts_for(["cat", "dog"], "the ", "mayor", " opens a bridge in the town"),
        *texts_for(["cat", "flying moon"], "the town council meets again " * 20),
        *edit_texts(sample.edits["dev"][:6], "shared"),
        *edit_texts(sample.edits["dev"][:2], "replaced"),
    ]
    alone = np.concatenate([predict(network, [text]) for text in texts])
    assert np.ptp(alone[:3]) > 1e-4
    for others in ([], texts_for(candidates)):
        np.testing.assert_allclose(predict(network, texts + others)[: len(texts)], alone, atol=2e-5)


def test_an_edit_sits_in_its_slot_and_sees_the_rest_of_the_headline(tiny):
    """The mask and the positions, written out by hand for the stock model."""
    network = network_of(tiny("bert")).cpu()
    words = [
        "[CLS]",
        "the",
        "mayor",
        "opens",
        "a",
        "bridge",
        "[SEP]",
        "mayor",
        "town",
        "cat",
        "opens",
    ]
    ids = [network.encoder.tokenizer.token_to_id(word) for word in words]
    sees = torch.zeros(11, 11, dtype=torch.bool)
    sees[:, :7] = sees[7:, 7:] = True
    sees[7:, 2:4] = False
    states = network.encoder.model(
        input_ids=torch.tensor([ids]),
        token_type_ids=torch.tensor([[0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0]]),
        position_ids=torch.tensor([[0, 1, 2, 3, 4, 5, 6, 7, 2, 3, 4]]),
        attention_mask=torch.where(sees, 0.0, -1e30)[None, None],
    ).last_hidden_state
    expected = network.head.linear(states[0, 8:10].mean(0)).item()
    texts = texts_for(["town cat", "dog"], "the ", "mayor", " opens a bridge")
    assert predict(network.to(network.device), texts)[0, 0] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    "parts",
    [
        ("", "mayor", " opens a bridge"),
        ("the mayor opens a ", "bridge", ""),
        ("", "mayor", ""),
        ("the ", "town council", "'s bridge"),
        ("the ", "\u200b", " bridge"),
    ],
)
def test_a_slot_may_be_anywhere(tiny, family, parts):
    scores = predict(network_of(tiny(family)), texts_for(["cat", "dog", "\u200b"], *parts))
    assert np.isfinite(scores).all() and len(set(scores[:, 0])) == 3


def test_the_place_of_a_repeated_word_matters(tiny):
    texts = texts_for(["dog"], "a ", "cat", " bites a cat") + texts_for(
        ["dog"], "a cat bites a ", "cat", ""
    )
    first, second = predict(network_of(tiny("roberta")), texts)
    assert abs(first - second) > 1e-3


@pytest.mark.parametrize("name", ["bert", "roberta", "modernbert", "gpt2"])
def test_many_candidates_cost_little_more_than_their_own_tokens(tiny, name, candidates):
    network, texts = network_of(tiny(name)), texts_for(candidates)
    own = network.tokenise(texts).focus.sum() + 2 * len(texts)
    assert cells_used(network, texts) < 1.4 * own


@pytest.mark.parametrize("form", ["arrow", "shared"])
def test_a_causal_model_predicts_as_the_stock_model_does(causal, form, sample):
    network, texts = network_of(causal), edit_texts(sample.edits["dev"], form)
    tokens, expected = network.tokenise(texts), []
    for index in range(len(texts)):
        own = tokens.of_text(index)
        ids = torch.tensor(tokens.ids[own], device=network.device).long()
        states = network.encoder.model(ids[None]).last_hidden_state[0]
        pooled = (states[torch.tensor(tokens.focus[own])].mean(0) + states[-1]) / 2
        expected.append(network.head.linear(pooled).item())
    np.testing.assert_allclose(predict(network, texts)[:, 0], expected, atol=2e-5)
    assert cells_used(network, texts) < {"arrow": 0.95, "shared": 0.65}[form] * len(tokens.ids)


def test_a_causal_model_trains_as_it_does_without_sharing(causal, sample, monkeypatch):
    examples = edit_examples(sample.edits["train"][:60], "shared")
    create = partial(network_of, causal, lr=1e-3, batch_size=16)
    shared = train(create, examples)
    cells = cells_used(shared.network, examples.texts)
    monkeypatch.setattr(network_module, "left_to_right", lambda tokens: tokens)
    plain = train(create, examples)
    assert cells < 0.85 * cells_used(plain.network, examples.texts)
    np.testing.assert_allclose(shared.curve, plain.curve, atol=1e-5)
    np.testing.assert_allclose(
        *(predict(t.network, examples.texts) for t in (shared, plain)), 0, 1e-3
    )


def test_the_shared_form_learns_from_fewer_tokens(tiny, family, sample):
    def fitted(form, epochs):
        network, sizes = network_of(tiny(family), lr=3e-3, batch_size=16, epochs=epochs), []
        examples = edit_examples(sample.edits["train"][:70], form)
        with network.encoder.register_forward_pre_hook(lambda _, b: sizes.append(b[0].ids.numel())):
            train(lambda: network, examples)
        errors = predict(network, examples.texts)[:, 0] - examples.targets[:, 0]
        return sum(sizes) / epochs, errors.std() / examples.targets[:, 0].std()

    cells, error = fitted("shared", 20)
    assert error < 0.6
    whole = fitted("arrow" if family == "gpt2" else "replaced", 1)[0]
    assert family == "xlnet" or cells < 0.85 * whole
