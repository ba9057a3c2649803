"""Real words that fit a place in a headline."""

from typing import Any

import numpy as np
import pandas as pd
import torch
import transformers

from competition.clustering.graph import unit_rows
from competition.errors import FunnierError
from competition.models.encoders import TransformerEncoder
from competition.models.forms import edited
from competition.models.hardware import fast_products
from competition.models.sources import fetched
from competition.suggesting import grammar
from competition.suggesting.lexicon import lemmas
from competition.suggesting.offence import is_offensive, names_children, unfit_beside
from competition.suggesting.words import Place, in_sentence_case, is_suggestible

# The base of the shipped model, so that one download serves both.
PROPOSER = "FacebookAI/roberta-base@e2da8e2f811d1448a5b465c236feacd80ffbac7b"
# It makes people's edits likelier, and a headline's first word is then read like any other.
_PROMPT = "Funny headline: "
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
        self._encoder = encoder = _Masked.load(fetched(name), frozen=True).eval()
        tokens = {token.lstrip("Ġ▁") for token in encoder.tokenizer.get_vocab()}
        words = sorted(filter(is_suggestible, tokens))
        pieces = encoder.tokenizer.encode_batch_fast(
            [f" {w}" for w in words], add_special_tokens=False
        )
        ids = {word: own.ids[0] for word, own in zip(words, pieces, strict=True) if len(own) == 1}
        self.words = pd.DataFrame({"edit": list(ids), "token": list(ids.values())})
        self.words["offensive"] = [is_offensive(word) for word in ids]
        self.words["lemma"] = [min(sorted(lemmas(word)), key=len) for word in ids]
        self.words["article"] = [grammar.article(word) for word in ids]
        table = encoder.word_embeddings().weight.detach()[list(ids.values())].float().numpy()
        table = table - table.mean(0)
        table = table @ np.linalg.eigh(table.T @ table)[1][:, -_DIMENSIONS:]
        self._tag_shares = grammar.tag_shares(list(ids), table)
        self.vectors = unit_rows(table)
        """A row for each of `words`. Near ones mean alike."""

    def candidates(self, places: list[Place], offensive: bool) -> list[pd.DataFrame]:
        """For each place, the likeliest `words` that its grammar allows. `fit` is in nats."""
        found = []
        for (before, word, after), fit in zip(places, self._log_chances(places), strict=True):
            words = self.words.assign(fit=fit)
            fits = grammar.fitting(word, np.exp(fit), self._tag_shares)
            fits &= ~words["lemma"].isin(lemmas(word.lower())) & (words["edit"] != word.lower())
            fits &= (offensive and not names_children(f"{before} {after}")) | ~words["offensive"]
            fits &= ~words["lemma"].isin(unfit_beside(f"{before} {after}"))
            if (article := ["", *before.lower().rstrip(" '\"").split()][-1]) in ("a", "an"):
                fits &= words["article"] == article
            found.append(words[fits].nlargest(_WORDS_PER_PLACE, "fit"))
        return found

    @torch.inference_mode()
    def _log_chances(self, places: list[Place]) -> np.ndarray:
        """[place, word]"""
        model, rows = self._encoder.model, [torch.tensor(self._masked(*own)) for own in places]
        ids = torch.nn.utils.rnn.pad_sequence(rows, True, self._encoder.pad_id)
        is_mask = ids == self._encoder.mask_id
        # The last layer is as wide as the vocabulary, and is read at the masks only.
        only_masks = model.get_output_embeddings().register_forward_pre_hook(
            lambda _, inputs: inputs[0][is_mask]
        )
        with only_masks, fast_products(ids.device, "fp32"):
            logits = model(ids, attention_mask=ids != self._encoder.pad_id).logits
        return logits.log_softmax(1).numpy()[:, self.words["token"]]

    def _masked(self, before: str, word: str, after: str) -> list[int]:
        before, after = in_sentence_case(before, word, after)
        text, (at, _) = edited(before[-_CONTEXT_CHARACTERS:], "", after[:_CONTEXT_CHARACTERS])
        # As text, so that a mask in the headline itself is not taken for ours.
        start, end = (
            self._encoder.tokenizer.encode(own, add_special_tokens=False).ids
            for own in ((_PROMPT + text[:at]).rstrip(), text[at:])
        )
        hub = self._encoder.hub_tokenizer
        return [hub.cls_token_id, *start, hub.mask_token_id, *end, hub.sep_token_id]
