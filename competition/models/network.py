"""An encoder with a head: the unit that trains, predicts and is saved."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import torch
from pydantic import ValidationError
from safetensors import SafetensorError
from safetensors.torch import load_model, save_model
from torch import Tensor, nn

from competition.errors import FunnierError
from competition.files import read_json, write_json
from competition.models.encoders import Encoder, TransformerEncoder
from competition.models.examples import Text
from competition.models.hardware import autocast, best_device, fast_products, fuses_attention
from competition.models.head import BaseHead, Encoded
from competition.models.heads import head_class
from competition.models.packing import Batch, Shape, collate
from competition.models.settings import ModelSettings, Precision
from competition.models.sharing import graft, left_to_right
from competition.models.sources import load_base, save_base
from competition.models.tokens import PADDING, Tokens, count_cut, tokenise

_RETIRED = {"averaging", "backward_share"}  # training settings that older saved models hold


class Network(nn.Module):
    batch_share = 1.0  # of the tokens that the device usually predicts at once
    _save_adapters: Callable[..., None]

    def __init__(
        self, encoder: Encoder, settings: ModelSettings, head: BaseHead | None = None
    ) -> None:
        super().__init__()
        self.encoder, self.settings = encoder, settings
        self.head: BaseHead = head or head_class(settings.head)(encoder.width, settings)
        self.device = best_device()
        self.to(self.device).eval()
        self.set_precision(settings.precision)

    @classmethod
    def create(cls, settings: ModelSettings, seed: int = 0) -> Self:
        torch.manual_seed(seed)
        encoder = TransformerEncoder.load(
            settings.encoder,
            pretrained=settings.pretrained,
            dropout=settings.dropout,
            frozen=bool(settings.lora_rank),
            depth=settings.depth,
        )
        network = cls(encoder, settings)
        if settings.lora_rank:
            from competition.models.adapters import add_adapters, save_adapters

            network._save_adapters = partial(save_adapters, add_adapters(encoder, settings))
        return network

    @classmethod
    def load(cls, folder: Path, *, eager: bool = False) -> Self:
        try:
            stored = read_json(folder / "settings.json")
            settings = ModelSettings(**{key: stored[key] for key in stored if key not in _RETIRED})
            if settings.lora_rank:
                from competition.models.adapters import load_adapters

                base = load_base(folder)
                encoder = TransformerEncoder.load(
                    base, eager=eager, frozen=True, depth=settings.depth
                )
                load_adapters(encoder, folder)
            else:
                encoder = TransformerEncoder.load(str(folder), eager=eager)
            network = cls(encoder, settings)
            load_model(network.head, folder / "head.safetensors")
        except (OSError, ValueError, RuntimeError, SafetensorError) as error:
            cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
            raise FunnierError(f"Cannot load the saved model in {folder}: {cause}") from error
        return network

    def save(self, folder: Path, *, half: bool = False) -> None:
        """The folder is also a transformers checkpoint of the encoder, or holds a peft adapter."""
        assert isinstance(self.encoder, TransformerEncoder)
        if self.settings.lora_rank:
            save_base(self.settings.encoder, folder)
            self._save_adapters(folder, half=half)
        else:
            self.encoder.save(folder, half=half)
        save_model(self.head, str(folder / "head.safetensors"))
        write_json(folder / "settings.json", self.settings.for_model().model_dump())

    def set_precision(self, precision: Precision) -> None:
        self.settings = self.settings.model_copy(update={"precision": precision})
        self.encoder.fuse_attention(fuses_attention(self.device, precision))

    @property
    def max_length(self) -> int:
        """The setting, unless the encoder has fewer positions."""
        return min(self.settings.max_length, self.encoder.most_tokens or self.settings.max_length)

    def tokenise(self, texts: Sequence[Text]) -> Tokens:
        tokens = tokenise(self.encoder.tokenizer, texts, self.max_length)
        if self.encoder.layout != "packed":
            return tokens
        if self.encoder.causal:
            return left_to_right(tokens)
        # In a stem, the first token would never see the edit.
        return tokens if self.settings.pooling == "first" else graft(tokens, texts)

    def count_cut(self, texts: Sequence[Text]) -> int:
        """How many of the texts lose tokens to `max_length`."""
        return count_cut(self.encoder.tokenizer, texts, self.max_length)

    def batch(self, tokens: Tokens, texts: np.ndarray, shape: Shape | None = None) -> Batch[Tensor]:
        arrays = collate(tokens, texts, self.encoder.layout, self.encoder.pad_id, shape)
        return Batch(*map(self.to_device, arrays))

    def to_device(self, array: np.ndarray) -> Tensor:
        tensor = torch.from_numpy(array)
        if self.device.type == "cuda":
            # From pinned memory the host does not wait, and prepares the next step meanwhile.
            return tensor.pin_memory().to(self.device, non_blocking=True)
        return tensor.to(self.device)

    def forward(self, batch: Batch[Tensor]) -> Tensor:
        return self.head(self.encode(batch))

    def encode(self, batch: Batch[Tensor]) -> Encoded:
        ids = batch.ids.flatten()[batch.cells]
        traits = self.encoder.causal, self.encoder.summary_is_last
        encoded = Encoded(torch.empty(0), batch.roles, batch.focus, ids, *traits)
        how = self.device, self.settings.precision
        with self._skipping_unread(batch, encoded), autocast(*how), fast_products(*how):
            rows = self.encoder(batch)
        # Heads stay in fp32: bf16 would round a score to steps of 1/128.
        hidden = nn.functional.embedding(batch.cells, rows.flatten(0, 1)).float()
        return replace(encoded, hidden=hidden)

    def _skipping_unread(self, batch: Batch[Tensor], encoded: Encoded) -> AbstractContextManager:
        pooling = self.head.reads()
        # A GPU would lose more than it gains: the selection's size changes from step to step.
        if pooling is None or self.device.type != "cpu":
            return nullcontext()
        read = (encoded.shares(pooling) > 0) & (batch.roles != PADDING)
        return self.encoder.only_for(batch.cells[read])
