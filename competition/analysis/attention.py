"""Where a network looks, in funny headlines and in their serious versions.

Networks must be loaded with `eager=True`. Attention matrices live for one batch only. What a word
*receives* is the attention to its pieces, averaged over all the tokens that attend.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from competition.analysis.words import sum_by_word, word_of_tokens
from competition.data.word_diff import changed_words
from competition.models.encoders import TransformerEncoder
from competition.models.examples import Text
from competition.models.network import Network
from competition.models.packing import Batch, collate
from competition.models.prediction import Progress
from competition.models.tokens import Tokens

Head = tuple[int, int]
_TOKENS_PER_BATCH = 1024


def attention_weights(network: Network, tokens: Tokens, texts: np.ndarray) -> Tensor:
    """[text, layer, head, query, key], for texts of one length."""
    encoder = network.encoder
    assert isinstance(encoder, TransformerEncoder)
    batch = Batch(*map(network.to_device, collate(tokens, texts, "right-padded", encoder.pad_id)))
    with torch.inference_mode():
        layers = encoder.model(**encoder.inputs(batch), output_attentions=True).attentions
    return torch.stack(layers, 1)


def jensen_shannon(p: Tensor, q: Tensor) -> np.ndarray:
    """[..., query, key] to [2, ...], averaged over the queries.

    The first is scipy's distance, which the authors' code takes. The second is the divergence in
    bits, which the paper's equation names.
    """
    entropy = torch.special.entr
    nats = (entropy((p + q) / 2) - (entropy(p) + entropy(q)) / 2).sum(-1).clamp(min=0)
    return torch.stack([nats.sqrt(), nats / np.log(2)]).mean(-1).cpu().numpy()


def word_attention(
    network: Network, texts: Sequence[str], progress: Progress | None = None
) -> Iterator[tuple[str, np.ndarray]]:
    """Each distinct text, and what its words receive: [layer, head, word]."""
    texts = sorted(set(texts))
    tokens = network.tokenise(list(map(Text, texts)))
    for groups in _batches([[index] for index in range(len(texts))], tokens.lengths, progress):
        chosen = np.concatenate(groups)
        received = attention_weights(network, tokens, chosen).mean(3).cpu().numpy()
        for index, values in zip(chosen, received, strict=True):
            text = texts[index]
            yield text, sum_by_word(values, word_of_tokens(tokens, index, text), text)


def edit_finding_rates(
    network: Network, pairs: pd.DataFrame, progress: Progress | None = None
) -> np.ndarray:
    """[layer, head]: how often the word that receives most is one that was edited away."""
    edits: dict[str, list[tuple[int, ...]]] = defaultdict(list)
    for funny, serious in zip(pairs["funny"], pairs["serious"], strict=True):
        edits[funny] += filter(None, changed_words(funny, serious)[:1])
    found = sum(
        np.sum([np.isin(received.argmax(2), edit) for edit in [*edits[text], ()]], axis=0)
        for text, received in word_attention(network, list(edits), progress)
    )
    return np.asarray(found) / max(sum(map(len, edits.values())), 1)


def survey(
    networks: Mapping[str, Network],
    pairs: pd.DataFrame,
    texts: Sequence[str],
    head: Head,
    reference: str | None = None,
    progress: Progress | None = None,
) -> dict[str, dict[str, np.ndarray]]:
    """One pass of networks that share a tokenizer over `texts`, the distinct headlines of `pairs`.

    For each network:
    `drift` [text, layer] and `drift by head`: the distance from the `reference` network;
    `contrast` [pair, layer] and `contrast by head`: that between sides of equal length, else NaN;
    `drift divergence` and `contrast divergence`: the same by layer, as divergences;
    `positions` [text, 5]: the share of the first, the last and one other word, and of the opening
    and the closing tokens;
    `chunks` [4, layer, head]: what an edited and another word receives, in funny, then in serious;
    `head` [word]: what each word of each text in turn receives from `head`;
    `top` [text]: the word of the token that receives most from it, or -1 for a special token.
    """
    tokens = next(iter(networks.values())).tokenise(list(map(Text, texts)))
    number = {text: index for index, text in enumerate(texts)}
    edits, partners = defaultdict(list), defaultdict(list)
    for pair, sides in enumerate(zip(pairs["funny"], pairs["serious"], strict=True)):
        funny, serious = (number[text] for text in sides)
        for side, changed in enumerate(changed_words(*sides)):
            edits[number[sides[side]]].append((side, changed))
        if tokens.lengths[funny] == tokens.lengths[serious]:
            partners[funny].append((pair, serious))
    together = [[funny, *(serious for _, serious in own)] for funny, own in partners.items()]
    alone = sorted(set(range(len(texts))) - {index for group in together for index in group})

    tallies = {name: _Tally(net, len(texts), len(pairs)) for name, net in networks.items()}
    seen: set[int] = set()
    for groups in _batches(together + [[index] for index in alone], tokens.lengths, progress):
        chosen = np.unique(np.concatenate(groups))
        row = {index: at for at, index in enumerate(chosen.tolist())}
        new = [index for index in row if index not in seen]
        seen.update(new)
        rows = [row[index] for index in new]
        compared = [(p, row[g[0]], row[s]) for g in groups if g[1:] for p, s in partners[g[0]]]
        weights = {name: attention_weights(net, tokens, chosen) for name, net in networks.items()}
        for name, own in weights.items():
            tally = tallies[name]
            if reference in weights and name != reference:
                tally.add("drift", new, jensen_shannon(own[rows], weights[str(reference)][rows]))
            if compared:
                numbers, first, second = map(list, zip(*compared, strict=True))
                tally.add("contrast", numbers, jensen_shannon(own[first], own[second]))
            for index, received in zip(new, own[rows].mean(3).cpu().numpy(), strict=True):
                words = word_of_tokens(tokens, index, texts[index])
                tally.add_text(index, texts[index], received, words, edits[index], head)
    return {name: tally.result() for name, tally in tallies.items()}


class _Tally:
    def __init__(self, network: Network, texts: int, pairs: int) -> None:
        assert isinstance(network.encoder, TransformerEncoder)
        config = network.encoder.model.config
        layers, heads = config.num_hidden_layers, config.num_attention_heads
        self.by_layer = {
            "drift": np.full((2, texts, layers), np.nan, np.float32),
            "contrast": np.full((2, pairs, layers), np.nan, np.float32),
        }
        self.by_head = {name: np.zeros((layers, heads)) for name in self.by_layer}
        self.positions = np.zeros((texts, 5), np.float32)
        self.top = np.zeros(texts, np.int16)
        self.chunks, self.chunk_counts = np.zeros((4, layers, heads)), np.zeros(4)
        self.head = [np.zeros(0)] * texts

    def add(self, name: str, rows: list[int], distances: np.ndarray) -> None:
        self.by_layer[name][:, rows] = distances.mean(3)
        self.by_head[name] += distances[0].sum(0)

    def add_text(
        self,
        index: int,
        text: str,
        received: np.ndarray,
        words: np.ndarray,
        edits: list[tuple[int, tuple[int, ...]]],
        head: Head,
    ) -> None:
        by_word = sum_by_word(received, words, text)
        self.head[index] = by_word[head].copy()
        self.top[index] = words[received[head].argmax()]
        opening, last = (words >= 0).cumsum() == 0, words.max()
        another = ((words > 0) & (words < last)) / (last - 1 if last > 1 else np.nan)
        places = [words == 0, words == last, another, opening, (words < 0) & ~opening]
        self.positions[index] = np.stack(places) @ received.mean((0, 1))
        for side, changed in edits:
            edited = np.isin(np.arange(by_word.shape[2]), changed)
            for chunk, members in enumerate((edited, ~edited), 2 * side):
                if members.any():
                    self.chunks[chunk] += by_word[..., members].mean(2)
                    self.chunk_counts[chunk] += 1

    def result(self) -> dict[str, np.ndarray]:
        found = {
            "positions": self.positions,
            "chunks": self.chunks / self.chunk_counts.clip(min=1)[:, None, None],
            "head": np.concatenate(self.head).astype(np.float32),
            "top": self.top,
        }
        for name, (distances, divergences) in self.by_layer.items():
            if count := np.isfinite(distances[:, 0]).sum():
                found |= {name: distances, f"{name} by head": self.by_head[name] / count}
                found[f"{name} divergence"] = divergences
        return found


def _batches(
    groups: list[list[int]], lengths: np.ndarray, progress: Progress | None
) -> Iterator[list[list[int]]]:
    """Whole groups of texts of one length, so that nothing is padded."""
    batch: list[list[int]] = []
    size = 0
    for done, group in enumerate(sorted(groups, key=lambda group: lengths[group[0]])):
        if batch and (size >= _TOKENS_PER_BATCH or lengths[group[0]] != lengths[batch[0][0]]):
            yield batch
            batch, size = [], 0
            if progress:
                progress(done, len(groups))
        batch.append(group)
        size += lengths[group].sum()
    if batch:
        yield batch
