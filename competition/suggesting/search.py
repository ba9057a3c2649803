"""From thousands of candidates to a few, with only some hundreds scored."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge

from competition.suggesting.proposer import Proposer
from competition.suggesting.words import in_case_of

Score = Callable[[pd.DataFrame], np.ndarray]
MOST = 40
_FIRST_ROUND, _SECOND_ROUND = 240, 240
# A word that scores well in these owes nothing to the headline.
_ANYWHERE = [
    ("Officials discuss ", "report", " at meeting"),
    ("What the ", "decision", " means for next year"),
]
# In standard deviations of the scores: the weight of a word's score anywhere, the cost of a nat of
# misfit, and of being like a suggestion that is already made, in meaning or in place.
_ANYWHERE_WEIGHT, _PER_NAT, _ALIKE, _SAME_PLACE = 0.5, 0.12, 2.0, 0.25


def pool(proposer: Proposer, places: list[tuple[str, str, str]], offensive: bool) -> pd.DataFrame:
    """Every candidate as an edit, with its `place`, and its `row` in the proposer's words."""
    found = []
    for number, (before, word, after) in enumerate(places):
        own = proposer.candidates(before, word, after, offensive).reset_index(names="row")
        edits = [in_case_of(before, word, after, edit) for edit in own["edit"].tolist()]
        found.append(own.assign(before=before, word=word, after=after, edit=edits, place=number))
    return pd.concat(found, ignore_index=True)


def scored(candidates: pd.DataFrame, vectors: np.ndarray, score: Score) -> pd.DataFrame:
    """An even spread, and then those that a ridge on its scores expects most of."""
    count = min(_FIRST_ROUND, len(candidates))
    first = candidates.iloc[np.linspace(0, len(candidates) - 1, count).astype(int)]
    first = first.assign(score=score(first))
    if (rest := candidates.drop(first.index)).empty:
        return first
    traits = np.column_stack([vectors[candidates["row"]], pd.get_dummies(candidates["place"])])
    expected = Ridge().fit(traits[first.index], first["score"]).predict(traits[rest.index])
    promise = expected / (first["score"].std() or 1) + _PER_NAT * rest["fit"]
    second = rest.loc[promise.nlargest(_SECOND_ROUND).index]
    return pd.concat([first, second.assign(score=score(second))])


def best(found: pd.DataFrame, vectors: np.ndarray, score: Score, top: int) -> pd.DataFrame:
    """Funny here, fitting, and unlike each other."""
    unit = found["score"].std() or 1.0
    found = found.assign(worth=found["score"] / unit + _PER_NAT * found["fit"])
    final = found.sort_values("worth", ascending=False).drop_duplicates("lemma").head(MOST + top)
    words = final["edit"].str.lower()
    elsewhere = [final.assign(before=b, word=w, after=a, edit=words) for b, w, a in _ANYWHERE]
    anywhere = score(pd.concat(elsewhere)).reshape(len(_ANYWHERE), -1).mean(0)
    worth = final["worth"].to_numpy() - _ANYWHERE_WEIGHT * anywhere / unit
    own, place = vectors[final["row"]], final["place"].to_numpy()
    chosen, likeness = list[int](), np.zeros(len(final))
    for _ in range(min(top, len(final))):
        chosen.append(at := int((worth - _ALIKE * likeness).argmax()))
        worth -= _SAME_PLACE * (place == place[at])
        worth[at], likeness = -np.inf, np.maximum(likeness, own @ own[at])
    return final.iloc[chosen].sort_values("score", ascending=False)
