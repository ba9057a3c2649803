"""Whether the head that was found on validation finds the edit in the test pairs."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from competition.analysis.errors import SIGNIFICANT, headline_t_test, mean_interval
from competition.data.word_diff import changed_words
from competition.tasks.unfun import SIDES, texts_of

PRETRAINED = "pretrained"
HEAD, BEFORE = "head", "the same head before fine-tuning"
BY_TOKEN, BEFORE_LAST = "head, over all positions", "word before the last"
BASELINES = (
    "random word",
    "last word",
    BEFORE_LAST,
    "first verb",
    "most surprising word",
    "word of most pieces",
)
_EXAMPLES = 8
# The paper's head is three times as good as its best baseline.
_AS_PUBLISHED = 2.0


class LaughingHead:
    def __init__(
        self,
        model: str,
        setup: str,
        head: list[int],
        survey: dict[str, dict[str, np.ndarray]],
        test: pd.DataFrame,
        choices: dict[str, pd.Series],
        scores: pd.Series,
    ) -> None:
        """`survey` is by network, and has `setup`. `choices` has baselines' words by text, and
        `scores` the model's."""
        self.setup, self.label = setup, f"{model} {setup}"
        self.head, self.name = head, "-".join(str(index + 1) for index in head)
        self.survey, self.test, self._choices = survey, test, choices
        self.sides = list(zip(test["funny"].tolist(), test["serious"].tolist(), strict=True))
        self.edits = [changed_words(*sides) for sides in self.sides]
        self.received, self.scores = self._received(setup), scores

    def subsets(self) -> dict[str, np.ndarray]:
        """The last is what the authors' code keeps: one word swapped, and the funny side right."""
        swapped = [len(funny) == len(serious) == 1 for funny, serious in self.edits]
        equal = [len(funny.split()) == len(serious.split()) for funny, serious in self.sides]
        is_right = self.scores[self.test["funny"]].to_numpy() > 0
        return {
            "all pairs": np.ones(len(self.test), dtype=bool),
            "one word edited": np.array([len(edit) == 1 for edit, _ in self.edits]),
            "HQ": self.test["hq"].to_numpy(),
            "the authors' pairs": np.logical_and(swapped, equal) & is_right,
        }

    def text_headlines(self) -> np.ndarray:
        """For each text of the survey, the satirical headline that it is resampled with."""
        owner = self.test.melt("headline", SIDES).groupby("value")["headline"].first()
        return owner[texts_of(self.test)].to_numpy()

    def _received(self, network: str) -> dict[str, np.ndarray]:
        texts = texts_of(self.test)
        ends = np.cumsum([len(text.split()) for text in texts])
        return dict(zip(texts, np.split(self.survey[network]["head"], ends[:-1]), strict=True))

    @cached_property
    def hits(self) -> pd.DataFrame:
        """[pair, predictor]: whether its word was edited away. NaN if none was, or it has none."""
        choices = {name: words.to_dict() for name, words in self._choices.items()}
        for name, network in ((HEAD, self.setup), (BEFORE, PRETRAINED)):
            if network in self.survey:
                choices[name] = {text: w.argmax() for text, w in self._received(network).items()}
        choices[BY_TOKEN] = dict(
            zip(texts_of(self.test), self.survey[self.setup]["top"], strict=True)
        )
        rows = []
        for (funny, _), (edit, _), verbs in zip(
            self.sides, self.edits, self.test["verbs"], strict=True
        ):
            count = len(funny.split())
            row = {name: float(words[funny] in edit) for name, words in choices.items()}
            row |= {"random word": len(edit) / count, "last word": float(count - 1 in edit)}
            row[BEFORE_LAST] = float(count - 2 in edit)
            if verbs is not None:
                row["first verb"] = float(bool(verbs) and verbs[0] in edit)
            rows.append(row if edit else {})
        return pd.DataFrame(
            rows, range(len(rows)), [HEAD, BY_TOKEN, BEFORE, *BASELINES], dtype=float
        )

    @cached_property
    def on_edits(self) -> np.ndarray:
        """[pair, side]: what an edited word receives from the head."""
        return np.array(
            [
                [
                    self.received[t][list(e)].mean() if e else np.nan
                    for t, e in zip(*pair, strict=True)
                ]
                for pair in zip(self.sides, self.edits, strict=True)
            ]
        )

    def rate(self, predictor: str, chosen: np.ndarray | slice = slice(None)) -> Any:
        headlines = self.test["headline"].to_numpy()
        return mean_interval(self.hits[predictor].to_numpy()[chosen], headlines[chosen])

    def lead_over(self, predictor: str) -> tuple[float, float]:
        return headline_t_test(self.hits[HEAD], self.hits[predictor], self.test["headline"])

    def funny_lead(self) -> tuple[float, float]:
        return headline_t_test(self.on_edits[:, 0], self.on_edits[:, 1], self.test["headline"])

    def best_baseline(self) -> str:
        return str(self.hits[list(BASELINES)].mean().fillna(-1).idxmax())

    def criteria(self) -> dict[str, bool]:
        """The paper's claims, each a significant lead. Those that were not run are left out."""
        run = self.hits.columns[self.hits.notna().any()]
        tests = {
            "beat every baseline": [self.lead_over(name) for name in BASELINES if name in run],
            "prefer the funny words to their serious replacements": [self.funny_lead()],
            "improve with fine-tuning": [self.lead_over(BEFORE)] if BEFORE in run else [],
        }
        return {
            claim: all(lead > 0 and p < SIGNIFICANT for lead, p in leads)
            for claim, leads in tests.items()
            if leads
        }

    def outcome(self) -> str:
        met = self.criteria()
        if not met.get("beat every baseline"):
            return "does not replicate"
        if not all(met.values()):
            return "replicates only in part"
        is_strong = self.hits[HEAD].mean() >= _AS_PUBLISHED * self.hits[self.best_baseline()].mean()
        return "replicates" if is_strong else "replicates, but more weakly than published"

    def verdict(self) -> str:
        if self.hits[HEAD].isna().all():
            return "The laughing head could not be tested: no funny test word was edited."
        best, met = self.best_baseline(), self.criteria()
        text = (
            f"The laughing head {self.outcome()}: head {self.name} of {self.label}, chosen on "
            f"validation, points at an edited word in {self.hits[HEAD].mean():.0%} of the test "
            f"pairs, against {self.hits[best].mean():.0%} for the best baseline, the {best} "
            "(the paper: head 10-6, 37% against 12%)."
        )
        for wanted, verb in ((True, "does"), (False, "is not shown to")):
            if claims := [claim for claim, holds in met.items() if holds == wanted]:
                joined = (" and " if wanted else " or to ").join(claims)
                text += f" At p < {SIGNIFICANT} it {verb} {joined}."
        return text

    def examples(self) -> list[dict[str, Any]]:
        """A fair draw of the funny test headlines in which the head is right, as in Figure 9."""
        found: dict[str, dict[str, Any]] = {}
        for (funny, _), (edit, _), hit in zip(self.sides, self.edits, self.hits[HEAD], strict=True):
            if hit == 1 and funny not in found and len(found) < _EXAMPLES:
                weights = self.received[funny].astype(float)
                scaled = (weights / (weights.max() or 1.0)).round(3).tolist()
                found[funny] = {"words": funny.split(), "weights": scaled, "edited": list(edit)}
        return list(found.values())
