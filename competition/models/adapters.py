"""LoRA: small matrices that train beside a frozen encoder, and are saved without it."""

from pathlib import Path
from typing import TYPE_CHECKING

import torch
from safetensors.torch import load_file, save_file
from torch import nn
from transformers.pytorch_utils import Conv1D

from competition.errors import FunnierError
from competition.files import read_json
from competition.models.encoders import TransformerEncoder
from competition.models.settings import ModelSettings
from competition.models.sources import revision

if TYPE_CHECKING:
    import peft

# One level down, or a transformers pipeline would take it up and add a random head.
_FOLDER = "adapter"
_WEIGHTS = f"{_FOLDER}/adapter_model.safetensors"
_CONFIG = f"{_FOLDER}/adapter_config.json"
_DOWN, _UP = ".lora_A.weight", ".lora_B.weight"


def add_adapters(encoder: TransformerEncoder, settings: ModelSettings) -> "peft.PeftModel":
    """To every linear layer above `frozen_layers`, in place."""
    import peft

    depths = {name.removeprefix("model."): depth for name, depth in encoder.depths().items()}
    layers = {
        name: module
        for name, module in encoder.model.named_modules()
        if isinstance(module, nn.Linear | Conv1D)
        and depths[next(module.named_parameters(name))[0]] > settings.frozen_layers
    }
    if not layers:
        raise FunnierError(f"frozen_layers={settings.frozen_layers} leaves no layer to adapt.")
    config = peft.LoraConfig(
        r=settings.lora_rank,
        lora_alpha=2 * settings.lora_rank,
        target_modules=list(layers),
        fan_in_fan_out=any(isinstance(module, Conv1D) for module in layers.values()),
    )
    adapted = peft.get_peft_model(encoder.model, config)
    # peft would name the folder in the download cache.
    config.base_model_name_or_path = settings.encoder.partition("@")[0]
    config.revision = None if Path(settings.encoder).is_dir() else revision(settings.encoder)
    return adapted


def save_adapters(adapted: "peft.PeftModel", folder: Path, *, half: bool = False) -> None:
    """In peft's own format."""
    import peft

    config = adapted.peft_config["default"]
    config.target_modules = sorted(config.target_modules)  # a set is written in any order
    config.save_pretrained(str(folder / _FOLDER))
    weights = peft.get_peft_model_state_dict(adapted, save_embedding_layers=False)
    save_file({name: w.half() if half else w for name, w in weights.items()}, folder / _WEIGHTS)


def load_adapters(encoder: TransformerEncoder, folder: Path) -> None:
    """They are merged into the encoder, unless its weights are too coarse to hold them."""
    if all(weight.dtype == torch.float32 for weight in encoder.parameters()):
        _merge(encoder.model, folder)
        return
    import peft

    config = peft.LoraConfig.from_pretrained(str(folder / _FOLDER))
    config.base_model_name_or_path = None  # or peft warns that the cache's folder is another name
    adapted = peft.get_peft_model(encoder.model, config)
    peft.set_peft_model_state_dict(adapted, load_file(folder / _WEIGHTS))


@torch.no_grad()
def _merge(model: nn.Module, folder: Path) -> None:
    """Without peft, which is slow to import and builds layers only to take them out again."""
    config, weights = read_json(folder / _CONFIG), load_file(folder / _WEIGHTS)
    for key in (key for key in weights if key.endswith(_DOWN)):
        name = key.removesuffix(_DOWN)
        down, up = weights[key].float(), weights[name + _UP].float()
        layer = model.get_submodule(name.removeprefix("base_model.model."))
        weight = layer.get_parameter("weight")
        factors = (down.T, up.T) if isinstance(layer, Conv1D) else (up, down)
        weight.addmm_(*factors, alpha=config["lora_alpha"] / config["r"])
