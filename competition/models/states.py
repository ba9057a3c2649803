"""What a frozen encoder makes of a text, at several of its layers."""

from collections.abc import Sequence
from typing import Any, Self

import torch
from tokenizers import processors
from torch import Tensor

from competition.models.encoders import TransformerEncoder
from competition.models.head import BaseHead, Encoded
from competition.models.network import Network
from competition.models.packing import Batch
from competition.models.settings import ModelSettings

_LARGEST = torch.finfo(torch.float16).max


class _Layers(TransformerEncoder):
    """A token's state is those of `layers`, side by side."""

    layers: Sequence[int] = (-1,)

    def __init__(self, model: Any, hub_tokenizer: Any) -> None:
        super().__init__(model, hub_tokenizer)
        if self.causal:  # the prompt's own last token has read everything
            start = [("START", self.tokenizer.encode("").ids[0])]
            self.tokenizer.post_processor = processors.TemplateProcessing(
                single="START $A", pair="START $A $B", special_tokens=start
            )

    def forward(self, batch: Batch[Tensor]) -> Tensor:
        states = self.model(**self.inputs(batch), output_hidden_states=True).hidden_states
        return torch.cat([states[layer] for layer in self.layers], dim=2)

    def reading(self, layers: Sequence[int]) -> Self:
        self.layers = layers or (-1,)
        return self


class _Pooled(BaseHead):
    def __init__(self, settings: ModelSettings, layers: int, parts: Sequence[str]) -> None:
        super().__init__(0, settings)
        self.layers, self.parts = layers, parts

    def forward(self, encoded: Encoded) -> Tensor:
        """[text, layer, feature], in half precision."""
        focus = torch.where(encoded.focus.any(1, keepdim=True), encoded.focus, encoded.words)
        summary, after = encoded.shares("first"), focus.roll(1, 1) & ~focus & (encoded.roles > 0)
        after[:, 0] = False
        shares = {
            "span": focus / focus.sum(1, keepdim=True).clamp(min=1),
            "next": torch.where(after.any(1, keepdim=True), after, summary),
            "summary": summary,
        }
        pooled = torch.stack([shares[part] for part in self.parts], 1) @ encoded.hidden
        by_layer = pooled.unflatten(2, (self.layers, -1)).transpose(1, 2).flatten(2)
        return by_layer.clamp(-_LARGEST, _LARGEST).half()


def state_reader(settings: ModelSettings, layers: Sequence[int], parts: Sequence[str]) -> Network:
    """Its answers are [text, layer, feature]. With no `layers`, it reads the top one."""
    torch.manual_seed(0)  # random weights must be the same at every load
    depth = max(layers, default=None)
    encoder = _Layers.load(
        settings.encoder, pretrained=settings.pretrained, frozen=True, depth=depth
    ).reading(layers)
    return Network(encoder, settings, _Pooled(settings, len(encoder.layers), parts))
