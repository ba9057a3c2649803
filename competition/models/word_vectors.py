"""Word vectors from a pretrained encoder's input embeddings. Saved, they need no torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from safetensors.numpy import load_file, save_file
from tokenizers import Tokenizer


@dataclass(frozen=True)
class WordVectors:
    tokenizer: Tokenizer
    table: np.ndarray

    @classmethod
    def from_encoder(cls, name: str, halved: bool = True) -> Self:
        from competition.models.encoders import TransformerEncoder

        encoder = TransformerEncoder.load(name)
        table = encoder.word_embeddings().weight.detach()
        return cls(encoder.tokenizer, (table.half() if halved else table).numpy())

    @classmethod
    def load(cls, folder: Path) -> Self:
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        tokenizer.encode_special_tokens = True
        return cls(tokenizer, load_file(folder / "vectors.safetensors")["table"])

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "tokenizer.json").write_text(self.tokenizer.to_str(), encoding="utf-8")
        save_file({"table": self.table}, folder / "vectors.safetensors")

    def __call__(self, words: Sequence[str]) -> np.ndarray:
        """[word, width]: the mean of each word's pieces, as it stands inside a sentence."""
        spaced = [f" {word}" for word in words]
        vectors = np.zeros((len(words), self.table.shape[1]), dtype=np.float32)
        for row, pieces in enumerate(self.tokenizer.encode_batch(spaced, add_special_tokens=False)):
            if len(pieces):
                vectors[row] = self.table[pieces.ids].mean(0, dtype=np.float32)
        return vectors
