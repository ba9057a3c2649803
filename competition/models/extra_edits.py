"""Edits beyond the graded ones: new ones for a student, and those in Unfun's pairs."""

import numpy as np
import pandas as pd

from competition.data.humicroedit import edit_keys
from competition.data.word_diff import changed_words

_PLACE = ["before", "word", "after", "headline"]
_MOST_WORDS = 3


def transfer_edits(edits: pd.DataFrame, count: int, seed: int) -> pd.DataFrame:
    """The given edits and up to `count` new ones, all without grades.

    A new edit puts one edit's word in another's place. Half of them take a word that replaced the
    same word elsewhere, and so fit as real edits do; the others take any word.
    """
    edits = _distinct(edits[[*_PLACE, "edit"]])
    rng = np.random.default_rng(seed)
    # More than are wanted, since many of the alike ones are repeats.
    places = rng.integers(len(edits), size=3 * count)
    replaced = pd.factorize(edits["word"].str.lower())[0]
    sizes = np.bincount(replaced)
    first = (sizes.cumsum() - sizes)[replaced[places]]
    alike = np.argsort(replaced, kind="stable")[first + rng.integers(sizes[replaced[places]])]
    donors = np.where(np.arange(len(places)) % 2, alike, rng.integers(len(edits), size=len(places)))
    new = edits.iloc[places].assign(edit=edits["edit"].to_numpy()[donors])
    both = pd.concat([edits, new], ignore_index=True)
    both = both[~edit_keys(both).duplicated()].head(len(edits) + count).reset_index(drop=True)
    return both.assign(id=both.index.astype(str))


def unfun_edits(pairs: pd.DataFrame) -> pd.DataFrame:
    """Each pair that differs in one short span, as two edits: `towards` is 1 to funny, -1 back."""
    rows = []
    for funny, serious in zip(pairs["funny"].tolist(), pairs["serious"].tolist(), strict=True):
        spans = changed_words(funny, serious)
        if all(0 < len(at) <= _MOST_WORDS and at[-1] - at[0] < len(at) for at in spans):
            funny_parts, serious_parts = map(_around, (funny, serious), spans)
            rows += [(*serious_parts, funny_parts[1], 1), (*funny_parts, serious_parts[1], -1)]
    edits = pd.DataFrame(rows, columns=["before", "word", "after", "edit", "towards"])
    return edits.assign(id="unfun " + edits.index.astype(str))


def _around(text: str, span: tuple[int, ...]) -> tuple[str, str, str]:
    words, start, end = text.split(), span[0], span[-1] + 1
    return " ".join([*words[:start], ""]), " ".join(words[start:end]), " ".join(["", *words[end:]])


def _distinct(edits: pd.DataFrame) -> pd.DataFrame:
    """Sorted, so that row order cannot matter."""
    return edits.drop_duplicates().sort_values(list(edits.columns), ignore_index=True)
