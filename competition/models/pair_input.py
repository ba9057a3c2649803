"""What stands between a pair and XSYSIGMA's classifier: cleaning, clusters, auxiliary sentences."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import pandas as pd

from competition.clustering.clusters import ClusterSettings, WordClusters, fit_clusters
from competition.data.humicroedit import SIDE_COLUMNS
from competition.files import read_json, write_json
from competition.models.word_vectors import WordVectors
from competition.text.auxiliary import InputKind, auxiliary_sentences
from competition.text.cleaning import Cleaner, CleaningSettings


@dataclass
class PairInput:
    cleaning: CleaningSettings
    headlines: list[str]
    """The unedited training headlines, from which spelling learns names and frequent words."""
    clusters: WordClusters | None = None
    vectors: WordVectors | None = None

    @classmethod
    def fit(cls, pairs: pd.DataFrame, cleaning: CleaningSettings) -> Self:
        """Reads text only, never a label."""
        headlines = pairs["before1"] + pairs["word1"] + pairs["after1"]
        return cls(cleaning, sorted(set(headlines)) if cleaning.spelling else [])

    def add_clusters(
        self, pairs: pd.DataFrame, vectors: WordVectors, settings: ClusterSettings
    ) -> None:
        words = _edit_words(self.clean(pairs))
        self.clusters, self.vectors = fit_clusters(words, vectors(words), settings), vectors

    @classmethod
    def load(cls, folder: Path) -> Self:
        stored = read_json(folder / "cleaning.json")
        loaded = cls(CleaningSettings(**stored["settings"]), stored["headlines"])
        if (clusters := folder / "clusters.json").exists():
            loaded.clusters = WordClusters.from_json(clusters.read_text(encoding="utf-8"))
            loaded.vectors = WordVectors.load(folder)
        return loaded

    def save(self, folder: Path) -> None:
        stored = {"settings": self.cleaning.model_dump(), "headlines": self.headlines}
        write_json(folder / "cleaning.json", stored)
        if self.clusters and self.vectors:
            (folder / "clusters.json").write_text(self.clusters.to_json(), encoding="utf-8")
            self.vectors.save(folder)

    @cached_property
    def _cleaner(self) -> Cleaner:
        return Cleaner(self.cleaning, self.headlines)

    def clean(self, pairs: pd.DataFrame) -> pd.DataFrame:
        return self._cleaner.clean_pairs(pairs)

    def describe(self, cleaned: pd.DataFrame, kind: InputKind) -> pd.DataFrame:
        """Adds `auxiliary1` and `auxiliary2`: the words that follow each edited headline."""
        clusters = self._clusters_of(_edit_words(cleaned))
        for number in (1, 2):
            edits = pd.DataFrame({name: cleaned[f"{name}{number}"] for name in SIDE_COLUMNS[:4]})
            headlines = edits["before"] + edits["edit"] + edits["after"]
            whole = zip(auxiliary_sentences(edits, kind, clusters), headlines, strict=True)
            tails = [text.removeprefix(headline) for (text, _), headline in whole]
            cleaned = cleaned.assign(**{f"auxiliary{number}": tails})
        return cleaned

    def _clusters_of(self, words: Sequence[str]) -> dict[str, int] | None:
        if not (self.clusters and self.vectors):
            return None
        clusters = self.clusters.assign(words, self.vectors(words))
        return dict(zip(words, clusters.tolist(), strict=True))


def _edit_words(pairs: pd.DataFrame) -> list[str]:
    return sorted({*pairs["edit1"].tolist(), *pairs["edit2"].tolist()})
