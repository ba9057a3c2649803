"""Subtask 1: how funny is an edited headline? A score is a grade from 0 to 3."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from competition.data.grades import MAX_GRADE
from competition.data.humicroedit import edit_keys
from competition.metrics import edit_metrics
from competition.models.examples import Text
from competition.models.forms import edit_texts
from competition.tasks.task import Regression

_TEXT = ["before", "word", "after", "headline", "edit"]


class Edits(Regression):
    """Rows have `before`, `word`, `after` and `edit`; labelled ones `grade` and `grades`."""

    name, label = "edits", "grade"

    def texts(self, rows: pd.DataFrame) -> list[Text]:
        return edit_texts(rows, "replaced")

    def targets(self, rows: pd.DataFrame) -> np.ndarray:
        return rows["grade"].to_numpy(dtype=float) - shifts(rows)

    def taught(self, rows: pd.DataFrame, scores: np.ndarray) -> pd.DataFrame:
        return rows.assign(grade=self.bounded(scores), grades="")

    def recombined(self, rows: pd.DataFrame, count: int, seed: int) -> pd.DataFrame:
        """A new edit puts one edit's word in another's place.

        Half of them take a word that replaced the same word elsewhere, and so fit as real edits
        do; the others take any word.
        """
        edits = rows[_TEXT].drop_duplicates().sort_values(_TEXT, ignore_index=True)
        rng = np.random.default_rng(seed)
        # More than are wanted, since many of the alike ones are repeats.
        places = rng.integers(len(edits), size=3 * count)
        replaced = pd.factorize(edits["word"].str.lower())[0]
        sizes = np.bincount(replaced)
        first = (sizes.cumsum() - sizes)[replaced[places]]
        alike = np.argsort(replaced, kind="stable")[first + rng.integers(sizes[replaced[places]])]
        anyone = rng.integers(len(edits), size=len(places))
        donors = np.where(np.arange(len(places)) % 2, alike, anyone)
        new = edits.iloc[places].assign(edit=edits["edit"].to_numpy()[donors])
        both = pd.concat([edits, new], ignore_index=True)
        both = both[~edit_keys(both).duplicated()].head(len(edits) + count).reset_index(drop=True)
        return both.assign(id=both.index.astype(str))

    def bounded(self, scores: np.ndarray) -> np.ndarray:
        return scores.clip(0, MAX_GRADE)

    def metrics(self, rows: pd.DataFrame, values: np.ndarray) -> dict[str, Any]:
        return edit_metrics(rows["grade"], rows["pred"])

    def sort_keys(self, rows: pd.DataFrame) -> pd.Series:
        return edit_keys(rows)


class ScaledEdits(Edits):
    key = "scaled-edits"
    has_own_scale = True

    def bounded(self, scores: np.ndarray) -> np.ndarray:
        return scores


EDITS, SCALED_EDITS = Edits(), ScaledEdits()


def centred(sources: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Gives each source a `shift`: how much kinder its judges are than those of `main`."""
    means = {name: EDITS.constant(rows) for name, rows in sources.items() if len(rows)}
    return {name: sources[name].assign(shift=mean - means["main"]) for name, mean in means.items()}


def shifts(rows: pd.DataFrame) -> np.ndarray:
    return rows["shift"].fillna(0).to_numpy() if "shift" in rows else np.zeros(len(rows))
