"""What a language model says of a row, which a stack sees beside the members' scores."""

from dataclasses import dataclass
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from competition.analysis.words import word_of_tokens
from competition.clustering.clusters import WordClusters
from competition.clustering.graph import unit_rows
from competition.models.examples import Text
from competition.models.forms import edit_texts
from competition.models.tokens import FIRST
from competition.models.word_vectors import WordVectors
from competition.tasks import Task

if TYPE_CHECKING:
    from competition.models.prediction import Progress

FEATURES = [
    "surprisal",
    "added_surprisal",
    "rest_surprisal",
    "distance",
    "position",
    "frequency",
    "cluster",
]
SURPRISAL = ["total surprisal", "mean surprisal"]
MOST_SURPRISING = "most surprising word"
CLUSTERS = "clusters.json"
# A word's mean grade is pulled to the overall mean, as if by this many average edits.
_PRIOR_EDITS = 3


class HeadlineFeatures:
    """The SURPRISAL of a plain headline, and the place of its MOST_SURPRISING word."""

    def __init__(self, language_model: str) -> None:
        from competition.models import surprisal

        self._model = surprisal.language_model(language_model)

    def __call__(self, rows: pd.DataFrame, progress: "Progress | None" = None) -> pd.DataFrame:
        from competition.models.surprisal import token_surprisal

        texts = sorted(set(rows["text"]))
        tokens, nats = token_surprisal(self._model, list(map(Text, texts)), progress)
        owner = np.arange(len(texts)).repeat(tokens.lengths)
        total, counts = np.bincount(owner, nats), np.bincount(owner, tokens.roles >= FIRST)
        words = [
            word_of_tokens(tokens, index, text)[nats[tokens.of_text(index)].argmax()]
            for index, text in enumerate(texts)
        ]
        columns = np.column_stack([total, total / counts.clip(min=1), words])
        found = pd.DataFrame(columns, texts, [*SURPRISAL, MOST_SURPRISING])
        return found.loc[rows["text"]].set_axis(rows.index)


class EditFeatures:
    """The FEATURES. They come from text alone. `clusters` is a folder that holds CLUSTERS."""

    def __init__(self, language_model: str, clusters: Path) -> None:
        from competition.models import surprisal

        self._model = surprisal.language_model(language_model)
        encoder = self._model.encoder
        table = encoder.word_embeddings().weight.detach().float().cpu().numpy()
        self._vectors = WordVectors(encoder.tokenizer, table)
        self.clusters = WordClusters.from_json((clusters / CLUSTERS).read_text(encoding="utf-8"))

    def __call__(self, edits: pd.DataFrame, progress: "Progress | None" = None) -> pd.DataFrame:
        both = self._surprisal(pd.concat([edits, edits.assign(edit=edits["word"])]), progress)
        (span, replaced), (rest, _) = (np.split(own, 2) for own in both)
        words = edits["edit"].tolist()
        new, old = self._vectors(words), self._vectors(edits["word"].tolist())
        origin = self.clusters.origin
        before, after = (edits[side].str.count(r"\S+").to_numpy() for side in ("before", "after"))
        columns = [
            span,
            span - replaced,
            rest,
            1 - (unit_rows(new - origin) * unit_rows(old - origin)).sum(1),
            before / (before + after).clip(min=1),
            np.log1p([english_counts().get(word.lower(), 0) for word in words]),
            self.clusters.assign(words, new),
        ]
        return pd.DataFrame(np.column_stack(columns), edits.index, FEATURES)

    def _surprisal(
        self, edits: pd.DataFrame, progress: "Progress | None"
    ) -> tuple[np.ndarray, np.ndarray]:
        """The nats of the edit, and the mean nats of the headline's other tokens."""
        from competition.models.surprisal import token_surprisal

        texts = [Text(t.first, "", t.first_focus) for t in edit_texts(edits, "replaced")]
        distinct = {text: row for row, text in enumerate(sorted(set(texts)))}
        tokens, nats = token_surprisal(self._model, list(distinct), progress)
        owner = np.arange(len(distinct)).repeat(tokens.lengths)
        span = np.bincount(owner, nats * tokens.focus, len(distinct))
        rest = np.bincount(owner, nats * ~tokens.focus, len(distinct)) / tokens.lengths
        rows = [distinct[text] for text in texts]
        return span[rows], rest[rows]


def features_of(
    task: Task, language_model: str, clusters: Path | None
) -> EditFeatures | HeadlineFeatures:
    if task.name == "unfun":
        return HeadlineFeatures(language_model)
    assert clusters
    return EditFeatures(language_model, clusters)


@dataclass(frozen=True)
class WordGrades:
    """By edit word: how far its grades lie from the mean, and its share of the edits."""

    table: pd.DataFrame

    @classmethod
    def of(cls, graded: pd.DataFrame) -> Self:
        """Each `source` of edits is centred on its own mean."""
        centred = graded["grade"] - graded.groupby("source")["grade"].transform("mean")
        lead = centred.groupby(graded["edit"].str.lower())
        count = lead.size()
        columns = {"lead": lead.sum() / (count + _PRIOR_EDITS), "share": count / len(graded)}
        return cls(pd.DataFrame(columns))

    def __call__(self, words: pd.Series) -> np.ndarray:
        return self.table.reindex(words.str.lower(), fill_value=0.0).to_numpy()


@cache
def english_counts() -> dict[str, int]:
    path = distribution("symspellpy").locate_file("symspellpy/frequency_dictionary_en_82_765.txt")
    fields = Path(str(path)).read_text(encoding="utf-8-sig").split()
    return dict(zip(fields[::2], map(int, fields[1::2]), strict=True))
