import json
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from competition.errors import FunnierError
from competition.models.encoders import TransformerEncoder
from competition.models.examples import Text
from competition.models.forms import edit_examples
from competition.models.network import Network
from competition.models.prediction import predict
from competition.models.settings import ModelSettings
from competition.models.training import train
from tests.tiny_models import save_tiny_model

POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"


@pytest.fixture
def folder(tiny, tmp_path):
    return Path(shutil.copytree(tiny("bert"), tmp_path / "bert"))


def change(path, **values):
    path.write_text(json.dumps(json.loads(path.read_text()) | values))


def assert_refused(folder, cause):
    with pytest.raises(FunnierError, match=f"Cannot load the model .*{cause}"):
        TransformerEncoder.load(str(folder))


@pytest.mark.parametrize("name", ["t5", "convbert", "electra"])
def test_an_unpacked_family_trains_saves_and_ignores_company(tmp_path, sample, name):
    save_tiny_model(name, tmp_path / name)
    examples = edit_examples(sample.edits["train"][:32], "replaced")
    settings = ModelSettings(encoder=str(tmp_path / name), epochs=25, lr=3e-3, precision="fp32")
    trained = train(partial(Network.create, settings), examples)
    assert trained.curve[-1][1] < trained.curve[0][1] / 2
    assert trained.network.encoder.sees_padding == (name == "convbert")
    trained.network.save(tmp_path / "saved", half=True)
    saved = Network.load(tmp_path / "saved")
    together = predict(saved, examples.texts)
    np.testing.assert_allclose(together, predict(trained.network, examples.texts), atol=0.01)
    alone = np.concatenate([predict(saved, [text]) for text in examples.texts])
    np.testing.assert_allclose(together, alone, atol=1e-4)


@pytest.mark.parametrize("pretrained", [True, False])
def test_a_token_added_to_the_tokenizer_alone_gets_an_embedding(folder, tmp_path, pretrained):
    settings = ModelSettings(encoder=str(folder), precision="fp32", pretrained=pretrained)
    texts = [Text("cat wins"), Text("covfefe wins")]
    before = predict(Network.create(settings), texts)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    tokenizer.add_tokens(["covfefe"])
    tokenizer.save_pretrained(folder)
    network = Network.create(settings)
    after = predict(network, texts)
    assert after[0] == pytest.approx(before[0], abs=1e-5) and abs(after[1] - before[1]) > 1e-3
    np.testing.assert_array_equal(predict(Network.create(settings), texts), after)
    network.save(tmp_path / "saved")
    np.testing.assert_array_equal(predict(Network.load(tmp_path / "saved"), texts), after)


@pytest.mark.parametrize(
    ("name", "cause"), [("bart", "encoder-decoder"), ("vit", "vit model gives no states")]
)
def test_a_model_that_is_no_text_encoder_is_refused(tmp_path, name, cause):
    save_tiny_model(name, tmp_path / name)
    assert_refused(tmp_path / name, cause)


@pytest.mark.parametrize("file", ["model.safetensors", "pytorch_model.bin", "tokenizer.json"])
def test_a_git_lfs_pointer_is_named(folder, file):
    (folder / "model.safetensors").unlink()
    (folder / file).write_text(POINTER)
    assert_refused(folder, f"{file}.*git lfs pull")


def test_a_pointer_that_is_not_needed_does_no_harm(folder):
    (folder / "pytorch_model.bin").write_text(POINTER)
    assert TransformerEncoder.load(str(folder)).width == 32


def test_a_missing_slow_or_foreign_tokenizer_is_refused(folder):
    model = transformers.AutoModel.from_pretrained(folder)
    model.resize_token_embeddings(100)
    model.save_pretrained(folder)
    assert_refused(folder, "for 100 embeddings")
    (folder / "tokenizer.json").unlink()
    assert_refused(folder, "tokenizer files are missing")
    transformers.ByT5Tokenizer().save_pretrained(folder)
    assert_refused(folder, "no fast tokenizer")


def test_missing_misshapen_or_damaged_weights_are_refused(folder):
    path = folder / "model.safetensors"
    weights = {name: weight.clone() for name, weight in load_file(path).items()}
    save_file({name: weight for name, weight in weights.items() if "layer.1" not in name}, path)
    assert_refused(folder, "lacks 16 weights")
    save_file(weights | {"embeddings.LayerNorm.bias": torch.zeros(3)}, path)
    assert_refused(folder, "shapes.*embeddings.LayerNorm.bias")
    save_file(weights | {"embeddings.LayerNorm.bias": torch.full([32], torch.nan)}, path)
    assert_refused(folder, "not finite")
    path.write_bytes(path.read_bytes()[:2000])
    assert_refused(folder, "header")


def test_loading_runs_no_code_from_the_folder(folder):
    marker = folder / "ran"
    (folder / "custom.py").write_text(f"open({str(marker)!r}, 'w')")
    change(folder / "config.json", model_type="custom", auto_map={"AutoConfig": "custom.Config"})
    assert_refused(folder, "custom code")
    assert not marker.exists()
