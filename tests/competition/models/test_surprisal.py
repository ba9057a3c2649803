import numpy as np
import pytest
import torch
import transformers

from competition.errors import FunnierError
from competition.models.encoders import TransformerEncoder
from competition.models.examples import Text
from competition.models.surprisal import (
    completed_share,
    language_model,
    save_language_model,
    token_surprisal,
)
from tests.tiny_models import save_tiny_model

TEXTS = [Text("cat wins the town lottery"), Text("mayor opens a bridge again today"), Text("")] * 2


def assert_equals_the_stock_model(ours, stock, texts=TEXTS):
    tokens, nats = token_surprisal(language_model(str(ours)), texts)
    model = transformers.AutoModelForCausalLM.from_pretrained(stock, attn_implementation="eager")
    for index in range(len(texts)):
        ids = torch.tensor(tokens.ids[tokens.of_text(index)]).long()
        logits = model.eval()(ids[None]).logits[0].detach()
        words = torch.nn.functional.cross_entropy(logits[:-2], ids[1:-1], reduction="none")
        np.testing.assert_allclose(nats[tokens.of_text(index)], [0, *words, 0], atol=1e-4)
    return tokens


@pytest.mark.parametrize(
    ("name", "config"),
    [
        ("gpt2", {}),
        ("gpt2", {"tie_word_embeddings": False}),
        ("llama", {}),
        ("gemma2", {"final_logit_softcapping": 0.5, "num_key_value_heads": 2, "head_dim": 16}),
    ],
)
def test_surprisal_comes_from_the_models_own_head(tmp_path, name, config):
    save_tiny_model(name, tmp_path / name, "AutoModelForCausalLM", **config)
    save_language_model(str(tmp_path / name), tmp_path / "saved")
    for folder in (name, "saved"):
        assert_equals_the_stock_model(tmp_path / folder, tmp_path / name)


def test_a_folder_without_the_head_serves_only_with_tied_embeddings(tmp_path):
    for name in ("tied", "untied"):
        tie = name == "tied"
        save_tiny_model("gpt2", tmp_path / name, "AutoModelForCausalLM", tie_word_embeddings=tie)
        TransformerEncoder.load(str(tmp_path / name)).save(tmp_path / f"{name}-base")
    assert_equals_the_stock_model(tmp_path / "tied-base", tmp_path / "tied")
    with pytest.raises(FunnierError, match="lm_head"):
        language_model(str(tmp_path / "untied-base"))


def test_a_long_text_is_scored_to_its_end(tiny):
    text = Text("the town council meets again " * 30 + "cheese")
    tokens = assert_equals_the_stock_model(tiny("gpt2"), tiny("gpt2"), [text])
    assert tokens.lengths[0] > 150 and tokens.offsets.max() == len(text.first)


def test_a_large_vocabulary_gets_small_batches_and_fp32(tmp_path):
    save_tiny_model("gpt2", tmp_path / "gpt2", vocab_size=100_000)
    model, seen = language_model(str(tmp_path / "gpt2")), []
    model.encoder.register_forward_hook(lambda *call: seen.append((call[2].nbytes, call[2].dtype)))
    token_surprisal(model, TEXTS * 20)
    assert {kind for _, kind in seen} == {torch.float32}
    assert max(seen)[0] < (10**8 if model.device.type == "cpu" else 10**9)


@pytest.mark.parametrize("name", ["bert", "distilbert", "xlnet"])
def test_a_model_that_reads_both_ways_is_refused(tiny, name):
    with pytest.raises(FunnierError, match="left-to-right"):
        language_model(tiny(name))


def test_a_real_model_completes_what_it_knows_by_heart():
    texts = ["The President of the United States", "The President of the United Pickles"]
    known, unknown = completed_share("distilbert/distilgpt2", texts, "fp32")
    assert known == pytest.approx(4 / 6) and unknown == 0
