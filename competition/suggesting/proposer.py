"""Real words that fit a place in a headline."""

from typing import Any

import numpy as np
import pandas as pd
import torch
import transformers
from simplemma import lemmatize

from competition.clustering.graph import unit_rows
from competition.errors import FunnierError
from competition.models.encoders import TransformerEncoder
from competition.suggesting.words import is_offensive, is_suggestible, tags

PROPOSER = "FacebookAI/roberta-base"
_WORDS_PER_PLACE = 1500
_CONTEXT_CHARACTERS = 150
_DIMENSIONS = 64


class _Masked(TransformerEncoder):
    @staticmethod
    def _auto_class(config: Any) -> Any:
        if type(config) not in transformers.MODEL_FOR_MASKED_LM_MAPPING:
            raise FunnierError("it is no masked language model")
        return transformers.AutoModelForMaskedLM

    def forward(self, batch: Any) -> torch.Tensor:
        return self.model(**self.inputs(batch)).logits


class Proposer:
    """Its vocabulary is the English words that are one token of a masked language model."""

    def __init__(self, name: str = PROPOSER) -> None:
        self._encoder = encoder = _Masked.load(name, frozen=True).eval()
        tokens = {token.lstrip("Ġ▁") for token in encoder.tokenizer.get_vocab()}
        words = sorted(filter(is_suggestible, tokens))
        pieces = encoder.tokenizer.encode_batch_fast(
            [f" {w}" for w in words], add_special_tokens=False
        )
        ids = {word: own.ids[0] for word, own in zip(words, pieces, strict=True) if len(own) == 1}
        self.words = pd.DataFrame({"edit": list(ids), "token": list(ids.values())})
        self.words["offensive"] = self.words["edit"].map(is_offensive)
        self._tags = pd.Series(["|".join(tags(word)) for word in ids]).str.get_dummies()
        self.words["lemma"] = [lemmatize(word, "en") for word in ids]
        table = encoder.word_embeddings().weight.detach()[list(ids.values())].float().numpy()
        table = table - table.mean(0)
        axes = np.linalg.eigh(table.T @ table)[1][:, -_DIMENSIONS:]
        self.vectors = unit_rows(table @ axes)
        """A row for each of `words`. Near ones mean alike."""

    def candidates(self, before: str, word: str, after: str, offensive: bool) -> pd.DataFrame:
        """The likeliest `words` of the tag that `word` has here. `fit` is in nats."""
        words = self.words.assign(fit=self._log_chances(before, after))
        # Of the word's tags, the one whose part of speech the model expects here.
        expected = np.exp(words["fit"]) @ self._tags.div(self._tags.sum(axis=1), axis=0)
        expected += expected.groupby(expected.index.str[:2]).transform("sum")
        own = expected.filter(sorted(tags(word.split()[-1].lower())))
        fits = self._tags[(own if len(own) else expected).idxmax()] == 1
        fits &= words["lemma"] != lemmatize(word.lower(), "en").lower()
        fits &= offensive | ~words["offensive"]
        if (article := ["", *before.lower().split()][-1]) in ("a", "an"):
            fits &= words["edit"].str.match("[aeio]|un(?!i)") == (article == "an")
        return words[fits].nlargest(_WORDS_PER_PLACE, "fit")

    @torch.inference_mode()
    def _log_chances(self, before: str, after: str) -> np.ndarray:
        tokenizer = self._encoder.hub_tokenizer
        # As text, so that a mask in the headline itself is not taken for ours.
        start, end = (
            self._encoder.tokenizer.encode(text, add_special_tokens=False).ids
            for text in (f" {before[-_CONTEXT_CHARACTERS:]}".rstrip(), after[:_CONTEXT_CHARACTERS])
        )
        ids = [
            tokenizer.cls_token_id,
            *start,
            tokenizer.mask_token_id,
            *end,
            tokenizer.sep_token_id,
        ]
        logits = self._encoder.model(torch.tensor([ids])).logits[0, len(start) + 1]
        return logits.log_softmax(0).numpy()[self.words["token"]]
