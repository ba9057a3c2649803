"""Edits that are no joke. People never write them, so a model has to be shown some."""

from string import ascii_lowercase

import numpy as np
import pandas as pd

_PLACE = ["before", "word", "after", "headline"]
_ALPHABETS = (ascii_lowercase, "bcdfghjklmnpqrstvwxyz", "asdfghjkl", "qwertyuiop", "zxcvbnm123")
_SHORTEST, _LONGEST = 4, 10  # shorter strings are often words


def with_nonsense(rows: pd.DataFrame, count: int, seed: int) -> pd.DataFrame:
    """Training edits, and `count` more of the lowest grade: gibberish, or the replaced word."""
    places, rng = rows[_PLACE].drop_duplicates().sort_values(_PLACE), np.random.default_rng(seed)
    new = places.iloc[np.resize(rng.permutation(len(places)), count)].reset_index(drop=True)

    def edit(word: str) -> str:
        if rng.random() < 0.5:
            return word if rng.random() < 0.5 else word.lower()
        letters = list(_ALPHABETS[rng.integers(len(_ALPHABETS))])
        return "".join(rng.choice(letters, rng.integers(_SHORTEST, _LONGEST + 1)))

    new = new.assign(id="nonsense " + new.index.astype(str), edit=list(map(edit, new["word"])))
    new = new.assign(grade=rows["grade"].min(), grades="", source="nonsense", weight=1.0)
    return pd.concat([rows, new], ignore_index=True)
