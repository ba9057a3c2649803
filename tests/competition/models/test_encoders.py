import json
import shutil

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file

from competition.errors import FunnierError
from competition.models.examples import Text
from competition.models.forms import edit_texts
from competition.models.network import Network
from competition.models.prediction import predict
from competition.models.settings import ModelSettings


def network_of(encoder, **settings):
    return Network.create(ModelSettings(encoder=encoder, **{"precision": "fp32"} | settings))


def stock_score(network, text):
    """The score from the transformers model alone, with no mask, positions or skipping of ours."""
    tokens = network.tokenise([text])
    inputs = {"input_ids": torch.tensor(tokens.ids)[None].long()}
    if network.encoder.model.config.model_type in ("bert", "xlnet"):
        inputs["token_type_ids"] = torch.tensor(tokens.types)[None].long()
    with torch.no_grad():
        hidden = network.encoder.model(**{k: v.to(network.device) for k, v in inputs.items()})[0][0]
        span = hidden[torch.tensor(tokens.focus)].mean(0)
        return float(
            network.head.linear((span + hidden[-1]) / 2 if network.encoder.causal else span)
        )


def assert_scores_ignore_neighbours(network, texts):
    long = Text("a much longer headline , " * 12, "word", (2, 6))
    together = predict(network, [*texts, long])[:-1, 0]
    assert together.std() > 1e-3
    np.testing.assert_allclose(together, [stock_score(network, t) for t in texts], atol=1e-4)
    np.testing.assert_allclose(together[0], predict(network, texts[:1])[0], atol=1e-4)


def test_a_score_is_the_same_alone_packed_or_beside_a_longer_text(tiny, family, sample):
    network = network_of(tiny(family))
    assert network.encoder.layout == ("left-padded" if family == "xlnet" else "packed")
    assert_scores_ignore_neighbours(network, edit_texts(sample.edits["dev"][:30], "replaced"))


def test_bf16_scores_like_fp32_and_can_be_undone(tiny, family, sample):
    network, texts = network_of(tiny(family)), edit_texts(sample.edits["dev"][:30], "replaced")
    exact = predict(network, texts)
    network.set_precision("bf16")
    assert (
        network.device.type != "cpu" or network.encoder.model.config._attn_implementation == "eager"
    )
    assert 0 < np.abs(predict(network, texts) - exact).max() < 0.1 * exact.std()
    network.set_precision("fp32")
    np.testing.assert_array_equal(predict(network, texts), exact)


def test_gpt2_gives_the_states_of_the_stock_model(tiny):
    ours, stock = (
        network_of(tiny("gpt2")).cpu(),
        transformers.AutoModel.from_pretrained(tiny("gpt2")),
    )
    assert ours.encoder.model.config.activation_function != stock.config.activation_function
    ids = torch.arange(20)[None]
    torch.testing.assert_close(ours.encoder.model(ids)[0], stock.eval()(ids)[0])


def test_a_real_encoder_scores_the_same_when_packed(sample):
    network = network_of("distilbert/distilbert-base-uncased")
    assert_scores_ignore_neighbours(network, edit_texts(sample.edits["dev"][:9], "replaced"))


def test_an_unknown_family_takes_the_padded_path(tiny, tmp_path, sample):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny("bert"))
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.MPNetConfig(vocab_size=len(tokenizer), intermediate_size=32, **sizes)
    transformers.AutoModel.from_config(config).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    network = network_of(str(tmp_path))
    assert network.encoder.layout == "right-padded"
    assert_scores_ignore_neighbours(network, edit_texts(sample.edits["dev"][:9], "replaced"))


def test_no_kernels_are_taken_from_the_hub(tiny, family):
    assert not Network.create(ModelSettings(encoder=tiny(family))).encoder.model.use_kernels


def test_special_tokens_in_a_headline_stay_text(tiny):
    network = network_of(tiny("bert"))
    ids = network.tokenise([Text("cats [SEP] dogs")]).ids
    assert (ids == network.encoder.hub_tokenizer.sep_token_id).sum() == 1


def test_a_half_precision_checkpoint_loads_in_fp32(tiny, tmp_path):
    shutil.copytree(tiny("bert"), tmp_path, dirs_exist_ok=True)
    transformers.AutoModel.from_pretrained(tiny("bert")).half().save_pretrained(tmp_path)
    assert {weight.dtype for weight in network_of(str(tmp_path)).parameters()} == {torch.float32}


def test_a_saved_network_predicts_the_same(tiny, family, tmp_path, sample):
    network, texts = network_of(tiny(family)), edit_texts(sample.edits["dev"], "replaced")
    network.save(tmp_path)
    assert {path.suffix for path in tmp_path.iterdir()} == {".json", ".safetensors"}
    np.testing.assert_array_equal(predict(Network.load(tmp_path), texts), predict(network, texts))


def test_a_saved_network_with_retired_settings_opens(tiny, tmp_path):
    network = network_of(tiny("bert"))
    network.save(tmp_path)
    stored = network.settings.model_dump() | {"averaging": 0.5, "backward_share": 0.25}
    (tmp_path / "settings.json").write_text(json.dumps(stored))
    assert Network.load(tmp_path).settings == network.settings


def test_a_network_saved_in_half_precision_is_half_the_size(tiny, tmp_path, sample):
    network, texts = network_of(tiny("bert")), edit_texts(sample.edits["dev"], "replaced")
    network.save(tmp_path, half=True)
    assert {w.dtype for w in load_file(tmp_path / "model.safetensors").values()} == {torch.float16}
    halved = predict(Network.load(tmp_path), texts)
    np.testing.assert_allclose(halved, predict(network, texts), atol=5e-3)


def test_a_missing_head_says_where_heads_are_found(tiny, tmp_path):
    network_of(tiny("bert")).save(tmp_path)
    (tmp_path / "settings.json").write_text(json.dumps({"encoder": "any", "head": "mine"}))
    with pytest.raises(FunnierError, match=r"FUNNIER_HEADS.*mine\.py"):
        Network.load(tmp_path)


@pytest.mark.parametrize("head", ["score", "grades", "pair", "ei", "ei_fast", "siamese"])
def test_in_fp32_a_row_scores_the_same_in_any_company(tiny, family, head, sample):
    network = network_of(tiny(family), head=head)
    texts = edit_texts(sample.edits["dev"][:6], "arrow")
    alone = np.concatenate([predict(network, [text]) for text in texts])
    assert np.ptp(alone, axis=0).max() > 1e-3
    crowds = edit_texts(sample.edits["train"], "original"), [Text("long " * 200)], [Text("a")]
    for others in crowds:
        np.testing.assert_allclose(predict(network, texts + others)[:6], alone, atol=1e-4, rtol=0)


@pytest.mark.skipif(
    torch.backends.cpu.get_cpu_capability() != "AVX512", reason="needs a CPU with AVX-512"
)
@pytest.mark.parametrize("name", ["roberta", "modernbert", "gpt2"])
def test_onednn_gives_the_same_scores_and_gradients(tiny, name, sample, monkeypatch):
    monkeypatch.setattr("competition.models.network.best_device", lambda: torch.device("cpu"))
    network = network_of(tiny(name))
    tokens = network.tokenise(edit_texts(sample.edits["dev"][:9], "replaced"))

    def one_pass():
        with torch.profiler.profile() as profile:
            scores = network(network.batch(tokens, np.arange(9)))
        gradients = torch.autograd.grad(scores.sum(), network.parameters())
        return (scores, gradients), "aten::mkldnn_linear" in {e.name for e in profile.events()}

    fast, used = one_pass()
    monkeypatch.setattr("competition.models.network.fast_products", lambda *_: torch.enable_grad())
    plain, still_used = one_pass()
    assert (used, still_used) == (True, False)
    torch.testing.assert_close(fast, plain, atol=1e-4, rtol=1e-4)
