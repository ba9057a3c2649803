"""Encoders with no pretraining but their word vectors: a bag, an LSTM and a small transformer."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from torch import Tensor, nn

from competition.errors import FunnierError
from competition.models.encoders import Encoder
from competition.models.network import Network
from competition.models.packing import Batch
from competition.models.settings import ModelSettings
from competition.models.word_vectors import WordVectors

_UNKNOWN = "<unknown word>"
_WIDTH_PER_HEAD = 32


def read_vectors(path: Path, texts: Iterable[str]) -> WordVectors:
    """The vectors of the words of `texts` in a fastText or GloVe text file. Others get zeros."""
    splitter = pre_tokenizers.Whitespace()
    wanted = {word for text in texts for word, _ in splitter.pre_tokenize_str(text)}
    found: dict[str, np.ndarray] = {}
    width = 0
    with path.open(encoding="utf-8-sig", errors="replace", newline="\n") as lines:
        for number, line in enumerate(lines, 1):
            word, _, rest = line.strip(" \r\n").partition(" ")
            is_header = number == 1 and rest.isdigit()
            if is_header or not rest:
                continue
            width = width or len(rest.split())
            key = word.casefold()
            # The lower-case entry wins over a cased one.
            if key not in wanted or (key in found and key != word):
                continue
            try:
                vector = np.array(rest.split(), dtype=np.float32)
            except ValueError:
                continue  # GloVe has a few entries of several words
            if len(vector) != width or not np.isfinite(vector).all():
                raise FunnierError(f"{path}, row {number}: expected a word and {width} numbers")
            found[key] = vector
    if not found:
        raise FunnierError(f"{path}: no word of the headlines has a vector in this file")
    vocabulary = {word: index for index, word in enumerate([_UNKNOWN, *found])}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, _UNKNOWN))
    tokenizer.pre_tokenizer = splitter
    return WordVectors(tokenizer, np.stack([np.zeros(width, np.float32), *found.values()]))


class BagOfVectors(Encoder):
    """Each token is its vector; the head takes their mean."""

    def __init__(self, vectors: WordVectors) -> None:
        super().__init__()
        table = torch.tensor(vectors.table, dtype=torch.float32)
        self.tokenizer, self.width = vectors.tokenizer, table.shape[1]
        # One scale, so that one learning rate suits vectors from any source.
        self.embeddings = nn.Embedding.from_pretrained(table / table.std(), freeze=False)

    def word_embeddings(self) -> nn.Embedding:
        return self.embeddings

    def forward(self, batch: Batch[Tensor]) -> Tensor:
        return self.embeddings(batch.ids)


class Lstm(BagOfVectors):
    def __init__(self, vectors: WordVectors, width: int, layers: int, dropout: float) -> None:
        super().__init__(vectors)
        self.dropout = nn.Dropout(dropout)
        self.lstm = nn.LSTM(self.width, width, layers, batch_first=True)
        self.width = width

    def forward(self, batch: Batch[Tensor]) -> Tensor:
        # Padding comes after the words, so it cannot reach their states.
        return self.lstm(self.dropout(super().forward(batch)))[0]


class ScratchTransformer(BagOfVectors):
    def __init__(
        self, vectors: WordVectors, width: int, layers: int, dropout: float, max_length: int
    ) -> None:
        super().__init__(vectors)
        self.project = nn.Linear(self.width, width)
        self.positions = nn.Embedding(max_length, width)
        nn.init.normal_(self.positions.weight, std=0.2)
        shape = width, width // _WIDTH_PER_HEAD, 4 * width
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(*shape, dropout, "gelu", batch_first=True, norm_first=True)
            for _ in range(layers)
        )
        self.norm = nn.LayerNorm(width)
        self.width = width

    def forward(self, batch: Batch[Tensor]) -> Tensor:
        hidden = self.project(super().forward(batch)) + self.positions(batch.positions)
        for layer in self.layers:
            hidden = layer(hidden, src_key_padding_mask=batch.segments == 0)
        return self.norm(hidden)


def baseline_network(
    kind: str, vectors: WordVectors, width: int, layers: int, settings: ModelSettings, seed: int
) -> Network:
    torch.manual_seed(seed)
    if kind == "bow":
        return Network(BagOfVectors(vectors), settings)
    if kind == "lstm":
        return Network(Lstm(vectors, width, layers, settings.dropout), settings)
    encoder = ScratchTransformer(vectors, width, layers, settings.dropout, settings.max_length)
    return Network(encoder, settings)
