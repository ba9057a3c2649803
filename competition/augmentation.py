"""XSYSIGMA's threshold augmentation (its Figure 2): a funny edit beats its unedited headline."""

import numpy as np
import pandas as pd

from competition.data.humicroedit import SIDE_COLUMNS, edit_keys, side


def augment(pairs: pd.DataFrame, threshold: float = 0.8) -> pd.DataFrame:
    """One new pair for each distinct edit graded above `threshold`. Pass training rows only.

    The unedited side replaces the word with itself and has grade 0. It comes first in every
    other row, so the new rows hold labels 1 and 2 equally often.
    """
    edits = pd.concat([side(pairs, 1), side(pairs, 2)], ignore_index=True)
    edits["key"] = edit_keys(edits)
    changed = edits["edit"].str.lower() != edits["word"].str.lower()
    funny = edits[changed & (edits["grade"] > threshold)]
    funny = funny.sort_values(["key", *SIDE_COLUMNS]).drop_duplicates("key", ignore_index=True)
    unedited = funny.assign(edit=funny["word"], grades="", grade=0.0)

    edit_first = np.arange(len(funny)) % 2 == 0
    columns = {
        "id": [f"augmented-{row}" for row in range(len(funny))],
        "label": np.where(edit_first, 1.0, 2.0),
        "headline": funny["headline"],
    }
    for name in SIDE_COLUMNS:
        columns[f"{name}1"] = funny[name].where(edit_first, unedited[name])
        columns[f"{name}2"] = unedited[name].where(edit_first, funny[name])
    return pd.DataFrame(columns).reindex(columns=pairs.columns).astype({"id": str})
