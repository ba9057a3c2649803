"""A transformers model and its tokenizer from their files, or the reason why they are unfit."""

import re
from collections.abc import Callable
from typing import Any

import torch
import transformers
from torch import Tensor, nn
from torch.nn.utils import parametrize

from competition.errors import FunnierError

_DROPOUT_KEY = re.compile(r"dropout(_prob|_rate)?$|pdrop$")


def read_model(
    source: str,
    revision: str | None,
    *,
    auto_class: Callable[[Any], Any],
    pretrained: bool,
    dropout: float,
    eager: bool,
    frozen: bool,
    depth: int | None,
) -> tuple[Any, Any, list[str]]:
    """The model, its tokenizer, and the weights that the files do not supply."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    where = {"revision": revision, "trust_remote_code": False}
    how: dict[str, Any] = {"dtype": "auto" if frozen and pretrained else torch.float32}
    how |= {"attn_implementation": "eager"} if eager else {}
    config = transformers.AutoConfig.from_pretrained(source, **where)
    kind = auto_class(config)
    config.update({key: dropout for key in config.to_dict() if _DROPOUT_KEY.search(key)})
    config.use_cache = False
    if depth:
        _cut(config, depth)
    if getattr(config, "activation_function", None) == "gelu_new":
        config.activation_function = "gelu_pytorch_tanh"  # the same, in one pass
    tokenizer = transformers.AutoTokenizer.from_pretrained(source, **where)
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise FunnierError(
            f"its {type(tokenizer).__name__} is no fast tokenizer, so it cannot say which tokens "
            "are the edit"
        )
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise OSError("its tokenizer files are missing")
    if not pretrained:
        return kind.from_config(config, trust_remote_code=False, **how), tokenizer, []
    how |= {"weights_only": True, "output_loading_info": True, "ignore_mismatched_sizes": True}
    # Or on a GPU transformers downloads code from the hub, each time that training starts.
    how |= {"use_kernels": False}
    model, report = kind.from_pretrained(source, config=config, **where, **how)
    if model.dtype != torch.float32:
        _compute_in_fp32(model)
    # transformers fills these with random weights, and only logs it.
    absent = [*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])]
    return model, tokenizer, sorted(key for key in absent if "pooler" not in key)


def _cut(config: Any, depth: int) -> None:
    if depth > (count := config.num_hidden_layers):
        raise FunnierError(f"it has {count} layers, so layer {depth} cannot be read")
    config.num_hidden_layers = depth
    for name in ("layer_types", "no_rope_layers"):
        if by_layer := getattr(config, name, None):
            setattr(config, name, by_layer[:depth])


class _Widened(nn.Module):
    def forward(self, weight: Tensor) -> Tensor:
        return weight if torch.is_autocast_enabled(weight.device.type) else weight.float()


def _compute_in_fp32(model: nn.Module) -> None:
    """The matrices stay in half precision, as stored, and each is widened only while it is used."""
    for module in list(model.modules()):
        is_matrix = isinstance(module, nn.Linear | nn.Embedding | transformers.Conv1D)
        for name, weight in module.named_parameters(recurse=False):
            if not (is_matrix and name == "weight"):
                weight.data = weight.data.float()
        if isinstance(module, nn.Embedding):
            module.register_forward_hook(lambda _, __, output: output.float())
        elif is_matrix:
            parametrize.register_parametrization(module, "weight", _Widened(), unsafe=True)


def embed_added_tokens(model: Any, tokenizer: Any) -> None:
    """A token that was added to the tokenizer alone gets the mean of the embeddings."""
    rows, backend = model.get_input_embeddings().num_embeddings, tokenizer.backend_tokenizer
    if (own := backend.get_vocab_size(with_added_tokens=False)) > rows:
        raise FunnierError(
            f"its tokenizer has {own} tokens for {rows} embeddings, so it is another model's"
        )
    if (needed := max(backend.get_added_tokens_decoder(), default=0) + 1) > rows:
        # transformers adds a little noise, which must be the same at every load.
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            model.resize_token_embeddings(needed)


def position_count(model: Any) -> int | None:
    """The most tokens that one text may have. None where positions are only relative."""
    count = getattr(model.config, "max_position_embeddings", None) or 0
    table = getattr(getattr(model, "embeddings", None), "position_embeddings", None)
    # RoBERTa and its kin count from after the padding token's id.
    if (padding := getattr(table, "padding_idx", None)) is not None:
        count -= padding + 1
    return count if count > 0 else None
