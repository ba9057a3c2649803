"""What changes when a headline's words are masked or replaced."""

from dataclasses import replace

import numpy as np
import pandas as pd

from competition.analysis.attention import Head, word_attention
from competition.analysis.words import word_of_tokens
from competition.data.word_diff import changed_words
from competition.models.encoders import TransformerEncoder
from competition.models.examples import Text
from competition.models.network import Network
from competition.models.prediction import Progress, predict_tokens

_TEXTS_AT_ONCE = 64


def masking_flips(
    network: Network, pairs: pd.DataFrame, progress: Progress | None = None
) -> np.ndarray:
    """[pair, side, kind]: the share of edited, and of other, words whose mask flips the decision.

    The funny side comes first. NaN where a headline has no word of that kind.
    """
    texts = sorted({*pairs["funny"], *pairs["serious"]})
    flips: dict[str, np.ndarray] = {}
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        flips |= _flips(network, texts[start : start + _TEXTS_AT_ONCE])
        if progress:
            progress(len(flips), len(texts))
    shares = np.full((len(pairs), 2, 2), np.nan)
    for pair, sides in enumerate(zip(pairs["funny"], pairs["serious"], strict=True)):
        for side, changed in enumerate(changed_words(*sides)):
            flipped = flips[sides[side]]
            edited = np.isin(np.arange(len(flipped)), changed)
            for kind, words in enumerate((edited, ~edited)):
                if words.any():
                    shares[pair, side, kind] = flipped[words].mean()
    return shares


def _flips(network: Network, texts: list[str]) -> dict[str, np.ndarray]:
    encoder = network.encoder
    assert isinstance(encoder, TransformerEncoder)
    mask = encoder.hub_tokenizer.unk_token_id if encoder.mask_id is None else encoder.mask_id
    copies = [(text, word) for text in texts for word in (None, *range(len(text.split())))]
    tokens = network.tokenise([Text(text) for text, _ in copies])
    ids = tokens.ids.copy()
    for index, (text, word) in enumerate(copies):
        if word is not None:
            ids[tokens.of_text(index)][word_of_tokens(tokens, index, text) == word] = mask
    funny = predict_tokens(network, replace(tokens, ids=ids))[:, 0] > 0
    parts = np.split(funny, np.cumsum([len(text.split()) + 1 for text in texts])[:-1])
    return {text: part[1:] != part[0] for text, part in zip(texts, parts, strict=True)}


def replacement_attention(
    network: Network, pairs: pd.DataFrame, head: Head, seed: int, progress: Progress | None = None
) -> np.ndarray:
    """[pair, 2]: what the funny words receive from `head`, and what random ones in their place do.

    The random words come from the vocabulary of `pairs`. NaN where no funny word was edited.
    """
    rng = np.random.default_rng(seed)
    vocabulary = sorted(
        {word for text in [*pairs["funny"], *pairs["serious"]] for word in text.split()}
    )
    trials = {}
    for pair, (funny, serious) in enumerate(zip(pairs["funny"], pairs["serious"], strict=True)):
        if changed := list(changed_words(funny, serious)[0]):
            words = funny.split()
            for at in changed:
                words[at] = vocabulary[rng.integers(len(vocabulary))]
            trials[pair] = changed, (funny, " ".join(words))
    texts = [text for _, both in trials.values() for text in both]
    received = {text: own[head].copy() for text, own in word_attention(network, texts, progress)}
    found = np.full((len(pairs), 2), np.nan)
    for pair, (changed, both) in trials.items():
        found[pair] = [received[text][changed].mean() for text in both]
    return found
