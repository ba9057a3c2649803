"""From thousands of candidates to a few, with only some hundreds scored."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge

from competition.suggesting.proposer import Proposer
from competition.suggesting.words import Place, in_case_of

Score = Callable[[pd.DataFrame], np.ndarray]
MOST = 40
_ROUNDS, _PER_ROUND = 3, 100
# In nats. A word that is likelier than this is no more grammatical, only less of a surprise.
_GOOD_FIT = -10.0
# A word that scores well in these owes nothing to the headline.
_ANYWHERE = [
    ("Officials discuss ", "report", " at meeting"),
    ("What the ", "decision", " means for next year"),
]
# In standard deviations of the scores: the weight of a word's score anywhere, the cost of a nat of
# misfit, and of being like a suggestion that is already made, in meaning or in place.
_ANYWHERE_WEIGHT, _PER_NAT, _ALIKE, _SAME_PLACE = 0.75, 0.3, 2.0, 0.25


def pool(proposer: Proposer, places: list[Place], offensive: bool) -> pd.DataFrame:
    """Every candidate as an edit, with its `place`, and its `row` in the proposer's words."""
    found = []
    for number, words in enumerate(proposer.candidates(places, offensive)):
        (before, word, after), own = places[number], words.reset_index(names="row")
        edits = in_case_of(before, word, after, own["edit"].tolist())
        found.append(own.assign(before=before, word=word, after=after, edit=edits, place=number))
    return pd.concat(found, ignore_index=True)


def scored(candidates: pd.DataFrame, vectors: np.ndarray, score: Score) -> pd.DataFrame:
    """A spread of those that fit, and then those that a ridge on the scores expects most of."""
    misfit, scores = _misfit(candidates), np.full(len(candidates), np.nan)
    places = pd.get_dummies(candidates["place"])
    traits = np.column_stack([vectors[candidates["row"]], places, candidates["fit"] / -_GOOD_FIT])
    weights = np.exp(-misfit).cumsum()
    asked = np.unique(np.searchsorted(weights, np.linspace(0, weights[-1], _PER_ROUND)))
    scores[asked] = score(candidates.iloc[asked])
    unit = scores[asked].std() or 1.0
    for _ in range(_ROUNDS - 1):
        if not len(rest := np.flatnonzero(is_new := np.isnan(scores))):
            break
        expected = Ridge().fit(traits[~is_new], scores[~is_new]).predict(traits[rest])
        asked = rest[np.argsort(misfit[rest] - expected / unit)[:_PER_ROUND]]
        scores[asked] = score(candidates.iloc[asked])
    return candidates.assign(score=scores).dropna(subset="score")


def best(found: pd.DataFrame, vectors: np.ndarray, score: Score, top: int) -> pd.DataFrame:
    """Funny here, fitting, and unlike each other."""
    unit = found["score"].std() or 1.0
    found = found.assign(worth=found["score"] / unit - _misfit(found))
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


def _misfit(candidates: pd.DataFrame) -> np.ndarray:
    return _PER_NAT * (_GOOD_FIT - candidates["fit"].to_numpy(dtype=float)).clip(min=0)
