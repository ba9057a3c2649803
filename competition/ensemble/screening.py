"""Which models may join an ensemble, and the mean of a member's models."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from competition.errors import CollapsedError, DivergedError
from competition.members import BaseMember

Outputs = Mapping[str, pd.DataFrame]
"""One model's [id, output], by split. A fold's model has the split `oof`."""

ENOUGH_TO_LEARN = 1000
"""On fewer training rows, a model that answers alike may merely not have learned yet."""
_FLAT_SPREAD = 0.01
_SHRUNK = 5  # times less spread than before training
_FAR_OFF = 10  # times a constant's loss
_ENOUGH_TO_JUDGE = 8
_ENOUGH_SIBLINGS = 3
_OUTLYING = 1.5


class Screened(NamedTuple):
    outputs: dict[str, dict[str, pd.DataFrame]]
    """By split and member, on the rows that all members scored."""
    left_out: dict[str, str]
    """The reason, by `member` or by `member/model`."""

    def scores(self, split: str) -> pd.DataFrame:
        return pd.DataFrame({name: found[0] for name, found in self.outputs[split].items()})


def check_fit(member: BaseMember, rows: pd.DataFrame) -> None:
    """Raise if a fitted model diverged or collapsed. Its own training rows show that."""
    task, sample = member.task, member.sample(rows)
    scores, targets, before = member.quietly(sample)[:, 0], task.targets(sample), member.untrained
    if not np.isfinite(scores).all():
        raise DivergedError("It diverged: its predictions are not finite. Try a lower `lr`.")
    if len(sample) < _ENOUGH_TO_JUDGE or not np.ptp(targets):
        return
    at_first = 0.0 if before is None else task.loss(before, targets)
    if task.loss(scores, targets) > max(_FAR_OFF * task.constant_loss(targets), 2 * at_first):
        span = f"{scores.min():.3g} to {scores.max():.3g}"
        raise DivergedError(f"It diverged: its scores run from {span}. Try a lower `lr`.")
    flat = _FLAT_SPREAD * (targets.std() if task.has_own_scale else 1)
    if len(rows) < ENOUGH_TO_LEARN:
        flat = 0.0 if before is None else min(flat, before.std() / _SHRUNK)
    if (answers := task.bounded(scores)).std() <= flat:
        span = f"{answers.min():.3f} to {answers.max():.3f}"
        raise CollapsedError(f"It collapsed: it scores every row from {span}. Try a lower `lr`.")


def screen(members: Mapping[str, Mapping[str, Outputs]]) -> Screened:
    """Average each member's models. No label is read.

    A model that lies far from its siblings is left out of the averages, but keeps its fold: that
    is what the member's training can give.
    """
    left_out, means = dict[str, str](), {}
    for name, models in members.items():
        outliers = _outliers(models)
        left_out |= {f"{name}/{model}": reason for model, reason in outliers.items()}
        parts: dict[str, list[pd.DataFrame]] = {}
        for model, outputs in models.items():
            for split, values in outputs.items():
                if split == "oof" or model not in outliers:
                    parts.setdefault(split, []).append(values)
        means[name] = {split: pd.concat(p).groupby(level=0).mean() for split, p in parts.items()}
    splits = max(means.values(), key=len)
    for name in [name for name, found in means.items() if splits.keys() - found.keys()]:
        left_out[name] = "too few of its models are usable"
        del means[name]
    shared = {}
    for split in splits:
        ids = pd.concat([found[split] for found in means.values()], axis=1, join="inner").index
        shared[split] = {name: found[split].loc[ids] for name, found in means.items()}
    return Screened(shared, left_out)


def _outliers(models: Mapping[str, Outputs]) -> dict[str, str]:
    """Models that lie much further from the folds' models than those do from each other."""
    folds = [model for model, outputs in models.items() if "oof" in outputs]
    shared = [split for split in ("test", "dev") if all(split in s for s in models.values())]
    if len(folds) < _ENOUGH_SIBLINGS or not shared:
        return {}
    table = pd.DataFrame({model: outputs[shared[0]][0] for model, outputs in models.items()})
    distance = {}
    for model in models:
        gaps = table[[fold for fold in folds if fold != model]].sub(table[model], axis=0)
        distance[model] = float(((gaps**2).mean() ** 0.5).median())
    usual = float(np.median([distance[fold] for fold in folds]))
    return {
        model: f"its scores are {far:.3f} from its siblings', where {usual:.3f} is usual"
        for model, far in distance.items()
        if far > _OUTLYING * usual + 1e-9
    }
