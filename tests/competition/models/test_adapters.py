import shutil

import numpy as np
import peft
import pytest
import torch
import transformers

from competition.errors import FunnierError
from competition.files import read_json
from competition.models.forms import edit_examples
from competition.models.network import Network
from competition.models.prediction import predict
from competition.models.settings import ModelSettings
from competition.models.training import train


def trained(encoder, sample, **changes):
    own = {"lora_rank": 4, "lr": 1e-2, "precision": "fp32"} | changes
    examples = edit_examples(sample.edits["train"][:64], "replaced")
    network = train(lambda: Network.create(ModelSettings(encoder=encoder, **own)), examples).network
    return network, examples.texts


def test_only_adapters_train_and_only_they_are_saved(tiny, family, sample, tmp_path):
    network, texts = trained(tiny(family), sample, frozen_layers=1)
    weights = dict(network.encoder.named_parameters())
    moved = [name for name, weight in weights.items() if weight.requires_grad]
    assert moved and all("lora_" in name and ".1." in name for name in moved)
    assert all(weights[name].any() for name in moved)
    network.save(tmp_path)
    stored = sum(path.stat().st_size for path in tmp_path.rglob("*.*"))
    assert stored < sum(weight.numel() for weight in weights.values()) * 4 / 10
    loaded = Network.load(tmp_path)
    assert not any("lora_" in name for name, _ in loaded.named_parameters())
    np.testing.assert_allclose(predict(loaded, texts), predict(network, texts), atol=1e-4)


def test_peft_alone_opens_the_adapter(tiny, sample, tmp_path):
    network, _ = trained(tiny("roberta"), sample)
    network.save(tmp_path)
    base = read_json(tmp_path / "adapter/adapter_config.json")["base_model_name_or_path"]
    theirs = peft.PeftModel.from_pretrained(
        transformers.AutoModel.from_pretrained(base), tmp_path / "adapter"
    )
    ids = torch.arange(5, 15)[None]
    torch.testing.assert_close(theirs(input_ids=ids)[0], network.cpu().encoder.model(ids)[0])


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_a_base_of_half_precision_stays_so(tiny, sample, tmp_path, precision):
    half, wide = (shutil.copytree(tiny("llama"), tmp_path / name) for name in ("half", "wide"))
    model = transformers.AutoModel.from_pretrained(half, dtype=torch.bfloat16)
    model.save_pretrained(half)
    model.float().save_pretrained(wide)
    network, texts = trained(str(half), sample, precision=precision)
    sizes = [w.numel() * (w.dtype == torch.bfloat16 or -1) for w in network.parameters()]
    assert sum(sizes) > 0.8 * sum(map(abs, sizes))
    scores = predict(network, texts)
    np.testing.assert_allclose(
        scores, predict(trained(str(wide), sample, precision=precision)[0], texts), atol=1e-3
    )
    network.save(tmp_path / "saved")
    np.testing.assert_allclose(predict(Network.load(tmp_path / "saved"), texts), scores, atol=1e-5)


def test_a_base_that_has_changed_is_refused(tiny, sample, tmp_path):
    base = shutil.copytree(tiny("bert"), tmp_path / "base")
    trained(str(base), sample)[0].save(tmp_path / "saved")
    (base / "config.json").write_text((base / "config.json").read_text() + "\n")
    with pytest.raises(FunnierError, match="gone or has changed"):
        Network.load(tmp_path / "saved")


def test_a_hub_model_is_pinned_by_name_and_revision(sample, tmp_path):
    name = "sentence-transformers/all-MiniLM-L6-v2"
    network = Network.create(ModelSettings(encoder=name, lora_rank=2, depth=2))
    network.save(tmp_path)
    base, config = (
        read_json(tmp_path / f"{file}.json") for file in ("base", "adapter/adapter_config")
    )
    assert base["name"] == config["base_model_name_or_path"] == name
    assert base["revision"] == config["revision"] and len(base["revision"]) == 40
    assert len(Network.load(tmp_path).encoder.model.encoder.layer) == 2
