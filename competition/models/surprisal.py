"""How surprising each token is to a left-to-right language model such as GPT-2."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor

from competition.errors import FunnierError
from competition.models.encoders import TransformerEncoder
from competition.models.examples import Text
from competition.models.hardware import autocast, fast_products
from competition.models.head import BaseHead
from competition.models.network import Network
from competition.models.packing import Batch
from competition.models.prediction import Progress, answer_batches
from competition.models.settings import ModelSettings, Precision
from competition.models.tokens import FIRST, Tokens

_UNFIT = "it is no left-to-right language model"
# Logits take more memory than all the rest, so a larger vocabulary gets smaller batches.
_VOCABULARY_OF_A_FULL_BATCH = 12_000
_TOKENS_IN_CACHE = 32


class _Logits(TransformerEncoder):
    """The model with its own language-model head: a token's state is the next one's logits."""

    def __init__(self, model: Any, hub_tokenizer: Any) -> None:
        super().__init__(model, hub_tokenizer)
        if not self.causal:
            raise FunnierError(_UNFIT)

    @staticmethod
    def _auto_class(config: Any) -> Any:
        if (
            config.is_encoder_decoder
            or type(config) not in transformers.MODEL_FOR_CAUSAL_LM_MAPPING
        ):
            raise FunnierError(_UNFIT)
        return transformers.AutoModelForCausalLM

    def forward(self, batch: Batch[Tensor]) -> Tensor:
        return self.model(**self.inputs(batch)).logits


class _Surprisal(Network):
    def forward(self, batch: Batch[Tensor]) -> Tensor:
        """[text, token]: minus the log-probability of each word token, and 0 elsewhere."""
        how = self.device, self.settings.precision
        with autocast(*how), fast_products(*how):
            logits = self.encoder(batch).flatten(0, 1)
        totals = torch.cat([self.total(part.float()) for part in logits.split(_TOKENS_IN_CACHE)])
        before, ids = batch.cells.roll(1, 1), batch.ids.flatten()[batch.cells]
        return torch.where(batch.roles >= FIRST, totals[before] - logits[before, ids], 0)

    def total(self, logits: Tensor) -> Tensor:
        return logits.logsumexp(1)


class _Shortfall(_Surprisal):
    """How far a token's logit lies below the top one: 0 where the model would write it."""

    def total(self, logits: Tensor) -> Tensor:
        return logits.amax(1)


def language_model(name: str, precision: Precision = "fp32", kind: type = _Surprisal) -> Network:
    encoder = _Logits.load(name, frozen=True)
    settings = ModelSettings(encoder=name, precision=precision, max_length=512)
    model = kind(encoder, settings, BaseHead(encoder.width, settings))
    model.batch_share = min(1.0, _VOCABULARY_OF_A_FULL_BATCH / encoder.width)
    return model


def save_language_model(name: str, folder: Path) -> None:
    """`language_model` takes the folder as a name."""
    _Logits.load(name).save(folder)


def token_surprisal(
    model: Network, texts: Sequence[Text], progress: Progress | None = None
) -> tuple[Tokens, np.ndarray]:
    """The tokens, and each one's surprisal in nats. Special tokens get 0."""
    tokens = model.tokenise(texts)
    nats = np.zeros(len(tokens.ids), dtype=np.float32)
    for chosen, answers in answer_batches(model, tokens, progress=progress):
        for text, row in zip(chosen, answers.cpu().numpy(), strict=True):
            nats[tokens.of_text(text)] = row[: tokens.lengths[text]]
    return tokens, nats


def completed_share(
    name: str, texts: Sequence[str], precision: Precision, progress: Progress | None = None
) -> np.ndarray:
    """Of each text, the longest ending that the model writes by itself, as a share of its words."""
    model = language_model(name, precision, _Shortfall)
    tokens, shortfall = token_surprisal(model, list(map(Text, texts)), progress)
    shares = []
    for index, text in enumerate(texts):
        own = tokens.of_text(index)
        given = tokens.offsets[own, 1][shortfall[own] > 0].max(initial=0)
        shares.append(1 - len(text[:given].split()) / len(text.split()))
    return np.array(shares)
