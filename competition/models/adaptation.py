"""More pretraining, on headlines: masked words, or the next word for a left-to-right model."""

from collections.abc import Iterable
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from competition.errors import FunnierError
from competition.models.encoders import TransformerEncoder
from competition.models.examples import Examples, Text
from competition.models.hardware import autocast
from competition.models.head import BaseHead
from competition.models.network import Network
from competition.models.packing import Batch
from competition.models.prediction import Progress
from competition.models.settings import ModelSettings
from competition.models.sources import locate
from competition.models.tokens import FIRST
from competition.models.training import Trained, train

_MASKED_SHARE = 0.15


class _Predicting(TransformerEncoder):
    """A language model up to its projection on the vocabulary, which few tokens need."""

    def __init__(self, model: Any, hub_tokenizer: Any) -> None:
        super().__init__(model, hub_tokenizer)
        self.graph_safe = False  # the number of predicted tokens changes from step to step
        self.vocabulary = model.get_output_embeddings()
        name = next(name for name, module in model.named_modules() if module is self.vocabulary)
        model.set_submodule(name, nn.Identity())

    def forward(self, batch: Batch[Tensor]) -> Tensor:
        return self.model(**self.inputs(batch)).logits


class _GivenLoss(BaseHead):
    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return outputs


class _LanguageNetwork(Network):
    encoder: _Predicting

    def forward(self, batch: Batch[Tensor]) -> Tensor:
        """Each text's mean loss on its predicted tokens."""
        encoder, chosen = self.encoder, batch.roles >= FIRST
        if not encoder.causal:
            chosen &= torch.rand(chosen.shape, device=self.device) < _MASKED_SHARE
        cells, ids = batch.cells[chosen], batch.ids.flatten()
        if encoder.mask_id is not None and not encoder.causal:
            batch = batch._replace(ids=ids.index_fill(0, cells, encoder.mask_id).view_as(batch.ids))
        with autocast(self.device, self.settings.precision):
            states = encoder(batch).flatten(0, 1)[cells - int(encoder.causal)]
            logits = encoder.vocabulary(states)
        nats = torch.zeros(chosen.shape, device=self.device)
        nats[chosen] = nn.functional.cross_entropy(logits.float(), ids[cells], reduction="none")
        return nats.sum(1) / chosen.sum(1).clamp(min=1)


def adapt(
    settings: ModelSettings,
    headlines: Iterable[str],
    epochs: int,
    seed: int,
    progress: Progress | None = None,
) -> Trained:
    """Train the encoder as a language model, at the rates of its settings."""
    texts = sorted(set(headlines))
    settings = settings.model_copy(update={"epochs": epochs, "averaging": 0.0})
    examples = Examples.of(texts, [Text(text) for text in texts])
    return train(lambda: _language_network(settings, seed), examples, seed, progress=progress)


def adapted_weights(trained: Trained) -> dict[str, Tensor]:
    """For `network.encoder.model.load_state_dict`. They are on the CPU, to free the card."""
    encoder = trained.network.encoder
    assert isinstance(encoder, _Predicting)
    return {name: weight.cpu() for name, weight in encoder.model.base_model.state_dict().items()}


def _language_network(settings: ModelSettings, seed: int) -> Network:
    torch.manual_seed(seed)
    plain = TransformerEncoder.load(
        settings.encoder, pretrained=settings.pretrained, dropout=settings.dropout
    )
    config = plain.model.config
    if not plain.causal and type(config) not in transformers.MODEL_FOR_MASKED_LM_MAPPING:
        raise FunnierError(f"{settings.encoder} has no masked-LM form. Set its `adapt_epochs=0`.")
    kind = transformers.AutoModelForCausalLM if plain.causal else transformers.AutoModelForMaskedLM
    if settings.pretrained:
        source, revision = locate(settings.encoder)
        safely = {"weights_only": True, "trust_remote_code": False}
        model = kind.from_pretrained(
            source, revision=revision, config=config, dtype=torch.float32, **safely
        )
    else:
        model = kind.from_config(config, dtype=torch.float32, trust_remote_code=False)
    encoder = _Predicting(model, plain.hub_tokenizer)
    return _LanguageNetwork(encoder, settings, _GivenLoss(encoder.width, settings))
