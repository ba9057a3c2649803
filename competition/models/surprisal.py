"""How surprising each token is to a left-to-right language model such as GPT-2."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from competition.errors import FunnierError
from competition.models.encoders import TransformerEncoder
from competition.models.examples import Text
from competition.models.head import BaseHead, Encoded
from competition.models.network import Network
from competition.models.prediction import Progress, answer_batches
from competition.models.settings import ModelSettings
from competition.models.tokens import Tokens

# A batch's logits for the whole vocabulary would take gigabytes on a GPU, and miss a CPU's cache.
_WORDS_AT_ONCE = 1024


class _NextToken(BaseHead):
    def __init__(self, encoder: TransformerEncoder, settings: ModelSettings) -> None:
        super().__init__(encoder.width, settings)
        self.embeddings = encoder.word_embeddings()

    def forward(self, encoded: Encoded) -> Tensor:
        """[text, token]: minus the log-probability of each word token, and 0 elsewhere."""
        scored = encoded.words[:, 1:]
        states, table = encoded.hidden[:, :-1][scored], self.embeddings.weight
        parts = [(states @ words.T).logsumexp(1) for words in table.split(_WORDS_AT_ONCE)]
        actual = (states * table[encoded.ids[:, 1:][scored]]).sum(1)
        nats = torch.zeros_like(encoded.ids, dtype=torch.float32)
        nats[:, 1:][scored] = torch.stack(parts).logsumexp(0) - actual
        return nats


def language_model(name: str) -> Network:
    """`network.encoder.save(folder)` leaves a folder that this takes as a name."""
    encoder = TransformerEncoder.load(name)
    if not (encoder.causal and encoder.model.config.tie_word_embeddings):
        raise FunnierError(f"{name} is no left-to-right language model with tied embeddings.")
    settings = ModelSettings(encoder=name)
    return Network(encoder, settings, _NextToken(encoder, settings))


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
