"""Which of a member's models are sound, and their mean. No label is read."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

Scores = Mapping[str, pd.Series]
"""One model's scores, by split and id. A fold's model has the split `oof`."""

COLLAPSED = "it collapsed: its scores hardly vary"
_FLAT_SPREAD = 0.01
_ENOUGH_ROWS = 20
_ENOUGH_SIBLINGS = 3
_STRAY_FACTOR = 1.5


class Screened(NamedTuple):
    scores: dict[str, pd.DataFrame]
    """By split, a column for each member, on the rows that all of them scored."""
    left_out: dict[str, str]
    """The reason, by `member` or by `member/model`."""


def screen(members: Mapping[str, Mapping[str, Scores]]) -> Screened:
    """Average each member's sound models.

    A collapsed model is left out, unless all are. A model that strays from its siblings is left
    out of the averages, but keeps its fold: that is what the member's training can give.
    """
    left_out = {
        f"{name}/{model}": COLLAPSED
        for name, models in members.items()
        for model, scores in models.items()
        if is_flat(scores)
    }
    if len(left_out) == sum(map(len, members.values())):
        left_out = {}
    means = {}
    for name, models in members.items():
        sound = {model: s for model, s in models.items() if f"{name}/{model}" not in left_out}
        strays = _strays(sound)
        left_out |= {f"{name}/{model}": reason for model, reason in strays.items()}
        parts: dict[str, list[pd.Series]] = {}
        for model, scores in sound.items():
            for split, values in scores.items():
                if split == "oof" or model not in strays:
                    parts.setdefault(split, []).append(values.astype(float))
        means[name] = {split: pd.concat(p).groupby(level=0).mean() for split, p in parts.items()}
    splits = max(means.values(), key=len)
    for name in [name for name, found in means.items() if splits.keys() - found.keys()]:
        left_out[name] = "too few of its models are sound"
        del means[name]
    frames = {split: pd.DataFrame({n: m[split] for n, m in means.items()}) for split in splits}
    return Screened({split: frame.dropna() for split, frame in frames.items()}, left_out)


def is_flat(scores: Scores) -> bool:
    values = np.concatenate([np.zeros(0), *scores.values()])
    return len(values) >= _ENOUGH_ROWS and bool(values.std() < _FLAT_SPREAD)


def _strays(models: Mapping[str, Scores]) -> dict[str, str]:
    """Models that lie much further from the folds' models than those do from each other."""
    folds = [model for model, scores in models.items() if "oof" in scores]
    shared = [split for split in ("test", "dev") if all(split in s for s in models.values())]
    if len(folds) < _ENOUGH_SIBLINGS or not shared:
        return {}
    table = pd.DataFrame({model: scores[shared[0]] for model, scores in models.items()})
    distance = {}
    for model in models:
        gaps = table[[fold for fold in folds if fold != model]].sub(table[model], axis=0)
        distance[model] = float(((gaps**2).mean() ** 0.5).median())
    usual = float(np.median([distance[fold] for fold in folds]))
    return {
        model: f"its scores are {far:.3f} from its siblings', where {usual:.3f} is usual"
        for model, far in distance.items()
        if far > _STRAY_FACTOR * usual
    }
