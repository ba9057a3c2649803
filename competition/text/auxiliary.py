"""The three input forms of XSYSIGMA (its Figure 1), for one side of a pair."""

from collections.abc import Mapping
from typing import Literal

import pandas as pd

from competition.errors import FunnierError

InputKind = Literal[1, 2, 3]


def auxiliary_sentences(
    edits: pd.DataFrame, kind: InputKind, clusters: Mapping[str, int] | None = None
) -> list[tuple[str, tuple[int, int]]]:
    """Each edit's text, and the character span of the edit word in the headline that opens it.

    Input1 is the edited headline. Input2 adds "We replaced X with Y". Input3 also names the
    cluster of Y, which `clusters` gives for each string of the `edit` column.
    """
    if kind not in (1, 2, 3):
        raise FunnierError(f"The input form must be 1, 2 or 3, not {kind!r}.")
    clusters = clusters or {}
    sentences = []
    columns = (edits[name].tolist() for name in ("before", "word", "after", "edit"))
    for before, word, after, edit in zip(*columns, strict=True):
        text = before + edit + after
        if kind >= 2:
            stop = "" if after.rstrip().endswith((".", "?", "!")) else " ."
            text += f"{stop} We replaced {word} with {edit}"
        if kind == 3:
            if edit not in clusters:
                raise FunnierError(f"Input3 needs the cluster of the replacement word {edit!r}.")
            text += f" , cluster {clusters[edit]}"
        sentences.append((text, (len(before), len(before) + len(edit))))
    return sentences
