import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from competition.errors import FunnierError
from competition.models.examples import Text
from competition.models.forms import edit_texts
from competition.models.network import Network
from competition.models.prediction import predict
from competition.models.settings import ModelSettings
from competition.models.surprisal import language_model, token_surprisal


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


@pytest.mark.parametrize("form", ["replaced", "original", "arrow"])
def test_truncation_keeps_the_edit(tiny, family, form, sample):
    network = network_of(tiny(family), max_length=24)
    edits = sample.edits["dev"][:3].assign(edit="cheese")
    filler = "the town council meets again " * 20
    edits["before"], edits["after"] = [filler, filler, ""], ["", " " + filler, " " + filler]
    tokens = network.tokenise(edit_texts(edits, form))
    assert tokens.lengths.tolist() == [24] * 3
    for index in range(3):
        own = tokens.of_text(index)
        kept = network.encoder.tokenizer.decode(tokens.ids[own][tokens.focus[own]].tolist())
        assert kept.replace(" ", "") == "cheese" * (2 if form == "arrow" else 1)


def test_an_edit_that_cannot_fit_names_the_setting(tiny):
    with pytest.raises(FunnierError, match="max_length=8"):
        network_of(tiny("bert"), max_length=8).tokenise([Text("a b " * 20, "", (0, 80))])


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


@pytest.mark.parametrize("fault", ["no tokenizer", "missing weights", "cut short"])
def test_a_broken_checkpoint_is_refused(tiny, tmp_path, fault):
    shutil.copytree(tiny("bert"), tmp_path, dirs_exist_ok=True)
    weights = tmp_path / "model.safetensors"
    if fault == "no tokenizer":
        (tmp_path / "tokenizer.json").unlink()
    elif fault == "missing weights":
        kept = {k: v.clone() for k, v in load_file(weights).items() if "layer.1" not in k}
        save_file(kept, weights)
    else:
        weights.write_bytes(weights.read_bytes()[:2000])
    with pytest.raises(FunnierError, match="Cannot load the model"):
        network_of(str(tmp_path))


def test_loading_runs_no_code_from_the_folder(tiny, tmp_path):
    shutil.copytree(tiny("bert"), tmp_path, dirs_exist_ok=True)
    marker = tmp_path / "ran"
    (tmp_path / "custom.py").write_text(f"open({str(marker)!r}, 'w')")
    config = json.loads(Path(tmp_path, "config.json").read_text())
    config |= {"model_type": "custom", "auto_map": {"AutoConfig": "custom.Config"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(FunnierError):
        network_of(str(tmp_path))
    assert not marker.exists()


@pytest.mark.parametrize("words_at_once", [7, 100_000])
def test_surprisal_equals_the_language_model_loss(tiny, monkeypatch, words_at_once):
    monkeypatch.setattr("competition.models.surprisal._WORDS_AT_ONCE", words_at_once)
    texts = [Text("cat wins the town lottery"), Text("mayor opens a bridge again today")] * 3
    model = language_model(tiny("gpt2"))
    tokens, nats = token_surprisal(model, texts)
    stock = transformers.AutoModelForCausalLM.from_pretrained(tiny("gpt2")).eval()
    for index in (0, 5):
        ids = torch.tensor(tokens.ids[tokens.of_text(index)][:-1])[None].long()
        expected = stock(ids, labels=ids).loss.item() * (ids.shape[1] - 1)
        assert nats[tokens.of_text(index)].sum() == pytest.approx(expected, rel=1e-2)
    with pytest.raises(FunnierError, match="left-to-right"):
        language_model(tiny("bert"))
