"""Encoders: rows of tokens in, one vector for each token out."""

import re
from contextlib import AbstractContextManager, ExitStack, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
import transformers
from tokenizers import Tokenizer, processors
from torch import Tensor, nn

from competition.errors import FunnierError
from competition.models.examples import Text
from competition.models.loading import embed_added_tokens, position_count, read_model
from competition.models.packing import Batch, Layout, collate
from competition.models.sources import ModelUnavailableError, read_from
from competition.models.tokens import tokenise

# The families tested to score a packed text as they score it alone, each with the first and the
# last module of its top feed-forward block.
_BERT_BLOCK = ("encoder.layer.{}.intermediate.dense", "encoder.layer.{}.output.dense")
PACKING_FAMILIES = {
    "bert": _BERT_BLOCK,
    "roberta": _BERT_BLOCK,
    "xlm-roberta": _BERT_BLOCK,
    "distilbert": ("transformer.layer.{}.ffn.lin1", "transformer.layer.{}.ffn.lin2"),
    "modernbert": ("layers.{}.mlp.Wi", "layers.{}.mlp.Wo"),
    "gpt2": ("h.{}.mlp.c_fc", "h.{}.mlp.c_proj"),
    **dict.fromkeys(
        ("llama", "mistral", "qwen2", "qwen3", "smollm3"), ("layers.{}.mlp", "layers.{}.mlp")
    ),
}
_POSITIONS_AFTER_PADDING = {"roberta", "xlm-roberta"}
_LAYER_NUMBER = re.compile(r"(?:^|\.)(?:layers?|h|blocks?)\.(\d+)\.")
_TRIAL = [Text("cat wins"), Text("mayor opens a new bridge to the public", "cheese")]


class Encoder(nn.Module):
    """What the trainer asks of any encoder. `forward` maps a batch to [row, column, width]."""

    tokenizer: Tokenizer
    width: int
    pad_id: int = 0
    layout: Layout = "right-padded"
    causal: bool = False
    summary_is_last: bool = False
    graph_safe: bool = False  # whether a pass never waits for the device
    sees_padding: bool = False  # whether padding changes the states, in spite of the mask
    most_tokens: int | None = None

    def word_embeddings(self) -> nn.Embedding:
        raise NotImplementedError

    def depths(self) -> dict[str, int]:
        """Each parameter's height: 0 for embeddings, then 1 for the lowest layer, and so on."""
        return {name: 0 for name, _ in self.named_parameters()}

    def only_for(self, cells: Tensor) -> AbstractContextManager:
        """While this holds, the output needs to be right at these flattened cells only."""
        return nullcontext()

    def fuse_attention(self, fused: bool) -> None:
        """Whether attention may use a fused kernel, or takes plain matrix products."""


class TransformerEncoder(Encoder):
    """A stock transformers model."""

    def __init__(self, model: Any, hub_tokenizer: Any) -> None:
        super().__init__()
        self.model, self.hub_tokenizer = model, hub_tokenizer
        config = model.config
        self.most_tokens = position_count(model)
        self.pad_id = hub_tokenizer.pad_token_id or 0
        self.mask_id: int | None = hub_tokenizer.mask_token_id
        self.causal = any(getattr(module, "is_causal", False) for module in model.modules())
        self.tokenizer = plain_tokenizer(hub_tokenizer, self.causal)
        self.summary_is_last = self.causal or config.model_type == "xlnet"
        self.graph_safe = config.model_type in PACKING_FAMILIES
        self.layout = "packed" if self.graph_safe else "right-padded"
        if config.model_type == "xlnet":
            self.layout = "left-padded"
        self._loaded_attention = config._attn_implementation
        self.has_types = getattr(config, "type_vocab_size", 0) > 1 or config.model_type == "xlnet"

    @classmethod
    def load(
        cls,
        name: str,
        *,
        pretrained: bool = True,
        dropout: float = 0.0,
        eager: bool = False,
        frozen: bool = False,
        depth: int | None = None,
    ) -> Self:
        """`eager` picks the attention implementation that can return its weights. `frozen` weights
        keep the precision that they are stored in. Layers above `depth` are not loaded."""
        options: dict[str, Any] = {"pretrained": pretrained, "dropout": dropout, "eager": eager}
        options |= {"frozen": frozen, "depth": depth}
        try:
            read = partial(read_model, auto_class=cls._auto_class, **options)
            model, tokenizer, absent = read_from(name, read)
            if getattr(model, "pooler", None) is not None:
                model.pooler = None
            encoder = cls(model, tokenizer)
            if absent:
                raise FunnierError(
                    f"its checkpoint lacks {len(absent)} weights of the shapes that config.json "
                    f"gives, such as {absent[0]}"
                )
            encoder._try_out()
            return encoder
        except ModelUnavailableError:
            raise
        except Exception as error:  # transformers raises many unrelated types
            raise ModelUnavailableError(name, error) from error

    @staticmethod
    def _auto_class(config: Any) -> Any:
        if config.model_type in ("t5", "mt5", "umt5"):
            return transformers.AutoModelForTextEncoding
        if config.is_encoder_decoder:
            raise FunnierError(
                f"{config.model_type} is an encoder-decoder model, and of those only T5's encoder "
                "can be used alone. Choose an encoder such as RoBERTa."
            )
        return transformers.AutoModel

    def _try_out(self) -> None:
        """Read two texts, so that an unfit model fails now and not in the middle of a run."""
        tokens = tokenise(self.tokenizer, _TRIAL, 16)

        @torch.no_grad()
        def states_of_first(count: int) -> Tensor:
            arrays = collate(tokens, np.arange(count), self.layout, self.pad_id)
            batch = Batch(*map(torch.from_numpy, arrays))
            return self.eval()(batch).flatten(0, 1)[batch.cells[0, : tokens.lengths[0]]]

        try:
            embed_added_tokens(self.model, self.hub_tokenizer)
            states = states_of_first(2)
            if self.layout != "packed":
                self.sees_padding = not torch.allclose(states, states_of_first(1), 1e-4, 1e-4)
        except FunnierError:
            raise
        except Exception as error:
            family = self.model.config.model_type
            raise FunnierError(f"a {family} model gives no states for a text ({error})") from error
        if not states.isfinite().all():
            raise FunnierError("its weights give states that are not finite")
        self.width = states.shape[1]

    def save(self, folder: Path, *, half: bool = False) -> None:
        """`half` stores the weights in fp16. They load as fp32."""
        weights = self.model.state_dict()
        if half:
            weights = {k: w.half() if w.is_floating_point() else w for k, w in weights.items()}
        # With no labels, a classifier that transformers puts on top fails, and cannot guess.
        self.model.config.id2label, self.model.config.label2id = {}, {}
        self.model.save_pretrained(folder, state_dict=weights)
        self.hub_tokenizer.save_pretrained(folder)

    def forward(self, batch: Batch[Tensor]) -> Tensor:
        return self.model(**self.inputs(batch)).last_hidden_state

    def inputs(self, batch: Batch[Tensor]) -> dict[str, Any]:
        """The keyword arguments of the transformers model."""
        inputs: dict[str, Any] = {"input_ids": batch.ids}
        if self.has_types:
            inputs["token_type_ids"] = batch.types
        if self.layout != "packed":
            return inputs | {"attention_mask": (batch.segments > 0).long()}

        config = self.model.config
        allowed = batch.sees[:, None]
        mask: Any = _additive(allowed.tril() if self.causal else allowed)
        if config.model_type == "modernbert":
            apart = batch.positions[:, None, :, None] - batch.positions[:, None, None, :]
            near = allowed & (apart.abs() <= config.sliding_window)
            mask = {"full_attention": mask, "sliding_attention": _additive(near)}
        first = config.pad_token_id + 1 if config.model_type in _POSITIONS_AFTER_PADDING else 0
        return inputs | {"attention_mask": mask, "position_ids": batch.positions + first}

    def only_for(self, cells: Tensor) -> AbstractContextManager:
        """The top feed-forward block treats each token alone, so it can skip the unread ones."""
        config, hooks = self.model.config, ExitStack()
        shape: list[int] = []
        if self.layout != "packed":
            return hooks

        def select(_: nn.Module, inputs: tuple[Tensor]) -> Tensor:
            shape[:] = inputs[0].shape[:2]
            return inputs[0].flatten(0, 1)[cells]

        def put_back(_: nn.Module, __: Any, output: Tensor) -> Tensor:
            blank = output.new_zeros(shape[0] * shape[1], output.shape[1])
            return blank.index_copy(0, cells, output).view(*shape, -1)

        first, last = (
            self.model.get_submodule(name.format(config.num_hidden_layers - 1))
            for name in PACKING_FAMILIES[config.model_type]
        )
        hooks.enter_context(first.register_forward_pre_hook(select))
        hooks.enter_context(last.register_forward_hook(put_back))
        return hooks

    def fuse_attention(self, fused: bool) -> None:
        self.model.set_attn_implementation(self._loaded_attention if fused else "eager")

    def word_embeddings(self) -> nn.Embedding:
        return self.model.get_input_embeddings()

    def depths(self) -> dict[str, int]:
        depths = {}
        for name, _ in self.named_parameters():
            if number := _LAYER_NUMBER.search(name):
                depths[name] = int(number[1]) + 1
            else:
                below = re.search(r"emb|wte|wpe|shared", name)
                depths[name] = 0 if below else self.model.config.num_hidden_layers
        return depths


def plain_tokenizer(hub_tokenizer: Any, causal: bool = False) -> Tokenizer:
    tokenizer = Tokenizer.from_str(hub_tokenizer.backend_tokenizer.to_str())
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.encode_special_tokens = True  # "[SEP]" in a headline is text
    if causal:
        # A start token gives the first word a context, and an end token has read everything.
        if (end := hub_tokenizer.eos_token_id) is None:
            raise FunnierError("it reads left to right, and its tokenizer has no end token")
        start = end if hub_tokenizer.bos_token_id is None else hub_tokenizer.bos_token_id
        tokenizer.post_processor = processors.TemplateProcessing(
            single="START $A END",
            pair="START $A END $B END",
            special_tokens=[("START", start), ("END", end)],
        )
    return tokenizer


def _additive(allowed: Tensor) -> Tensor:
    # The lowest fp32 number would round to -inf in bf16.
    return torch.where(allowed, 0.0, -1e30)
