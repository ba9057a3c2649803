"""XSYSIGMA's fusion: admit the members that validate well, then sum their logits by family."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from pydantic import Field, PositiveFloat

from competition.errors import CollapsedError, FunnierError
from competition.settings import Settings

# A member is near-constant if it gives one answer for this share of the pairs (judged only on
# enough pairs to tell), or if its margin between the sides hardly moves.
_ONE_SIDED_SHARE = 0.95
_ENOUGH_PAIRS = 20
_FLAT_MARGIN = 1e-3


class FusionSettings(Settings):
    enabled: bool = Field(default=True, description="Select members and weight them by family.")
    threshold: float = Field(
        default=0.64, ge=0, le=1, description="A member's validation accuracy must be above this."
    )
    weights: dict[str, PositiveFloat] = Field(
        default={"bert": 3.0, "xlnet": 4.0, "roberta": 3.0},
        description="Each family's share; a family that is not named gets the mean of these.",
    )


class Member(NamedTuple):
    name: str
    family: str
    accuracy: float | None
    """On its own validation fold; None if it trained on all the data."""
    logits: np.ndarray
    """[pairs, 3] on any pairs. No labels are needed: they only show a collapse."""


class Admission(NamedTuple):
    weights: dict[str, float]
    """For each admitted member; they sum to 1."""
    left_out: dict[str, str]
    """The reason for each of the others."""
    fallback: bool = False
    """No member was above the threshold, so it was waived."""
    collapsed: frozenset[str] = frozenset()
    """Those of `left_out` whose logits are near-constant or not finite."""


def admit(
    members: Sequence[Member], settings: FusionSettings, barely_trained: bool = False
) -> Admission:
    """Decide once who joins and with what weight; `fuse` then applies that to any pairs.

    - A member with near-constant or non-finite logits never joins, unless all are like that
      for being `barely_trained`.
    - A member without a validation fold is judged by the mean accuracy of its family's fold
      members, the collapsed ones too, since that is what its training is expected to give.
    - A family's weight is split evenly among its members. A family with none drops out.
    - If no member is above the threshold, the threshold is waived and `fallback` says so.
    - With fusion off, every usable member joins with the same weight.
    """
    repeated = [name for name, count in Counter(m.name for m in members).items() if count > 1]
    if repeated:
        raise FunnierError(f"Two members of the fusion are both named {repeated[0]!r}.")
    left_out = {m.name: fault for m in members if (fault := _fault(m.logits))}
    if barely_trained and len(left_out) == len(members):
        left_out = {}
    usable, collapsed = [m for m in members if m.name not in left_out], frozenset(left_out)
    if not usable:
        reasons = "; ".join(f"{name}: {reason}" for name, reason in left_out.items())
        raise CollapsedError(
            f"No member can be fused ({reasons or 'none was trained'}). "
            "Train for more epochs or change the learning rate."
        )
    if not settings.enabled:
        return Admission({m.name: 1 / len(usable) for m in usable}, left_out, False, collapsed)
    weak = {m.name: why for m in usable if (why := _shortfall(m, members, settings.threshold))}
    if len(weak) == len(usable):
        return Admission(_weights(usable, settings.weights), left_out, True, collapsed)
    strong = [m for m in usable if m.name not in weak]
    return Admission(_weights(strong, settings.weights), left_out | weak, False, collapsed)


def fuse(logits_by_name: Mapping[str, np.ndarray], weights: Mapping[str, float]) -> np.ndarray:
    """The weighted mean of the logits of the members that `weights` names.

    A head that rules out class 0 with a very negative logit rules it out of the mean too. The
    choice between 1 and 2 does not depend on that column.
    """
    names = sorted(weights)
    for name in names:
        if name not in logits_by_name or not np.isfinite(logits_by_name[name]).all():
            raise FunnierError(f"The member {name!r} has missing or non-finite predictions.")
    logits = np.array([logits_by_name[name] for name in names], dtype=np.float64)
    return np.average(logits, axis=0, weights=[weights[name] for name in names])


def _fault(logits: np.ndarray) -> str | None:
    if not np.isfinite(logits).all():
        return "its logits are not finite"
    # Class 0 never scores, and some heads hold it constant, so the margin leaves it out.
    margin = logits[:, 1].astype(np.float64) - logits[:, 2]
    if len(margin) > 1 and margin.std() < _FLAT_MARGIN:
        return "near-constant: its logits hardly vary"
    if len(margin) >= _ENOUGH_PAIRS:
        share = max(np.mean(margin >= 0), np.mean(margin <= 0), np.mean(logits.argmax(1) == 0))
        if share >= _ONE_SIDED_SHARE:
            return f"near-constant: it gives the same answer for {share:.0%} of the pairs"
    return None


def _shortfall(member: Member, members: Sequence[Member], threshold: float) -> str | None:
    accuracy, measure = member.accuracy, "its validation accuracy"
    if accuracy is None:
        kin = [m.accuracy for m in members if m.family == member.family and m.accuracy is not None]
        if not kin:
            return "neither it nor any member of its family has a validation fold"
        accuracy, measure = float(np.mean(kin)), "its family's mean validation accuracy"
    return None if accuracy > threshold else f"{measure}, {accuracy:.4f}, is not above {threshold}"


def _weights(members: Sequence[Member], named: Mapping[str, float]) -> dict[str, float]:
    sizes = Counter(m.family for m in members)
    default = sum(named.values()) / len(named) if named else 1.0
    shares = {family: named.get(family, default) for family in sorted(sizes)}
    total = sum(shares.values())
    return {m.name: shares[m.family] / total / sizes[m.family] for m in members}
