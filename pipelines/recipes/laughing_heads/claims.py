"""One test for each claim of the paper."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from competition.analysis import errors
from competition.analysis.errors import SIGNIFICANT, headline_t_test, subset_t_test
from competition.analysis.laughing_head import BEFORE, HEAD, PRETRAINED
from competition.analysis.statistics import verdict
from pipelines.recipes.laughing_heads.accuracy_tables import Hits, TableRow
from pipelines.recipes.laughing_heads.attention_jobs import FoundHead
from pipelines.recipes.laughing_heads.pages import Pages, p_value
from pipelines.recipes.laughing_heads.published import (
    BASELINE,
    FINE_TUNED,
    FROZEN,
    HEADS,
    LIKELIHOOD,
    SETUPS,
)

ABOVE, NONE = "above zero", "none"
Claim = tuple[str, str, str, tuple[float, float]]
"""The paper's section, the claim, the difference that it expects, and ours with its p-value."""
_NOTE = (
    f"t-tests on the test pairs, by satirical headline, at the paper's level of {SIGNIFICANT}. A "
    "claim about several models is tested on their mean. A claim of no difference can only fail. "
    "Larger edits are those above the median Jaccard distance, and top and bottom are a quarter of "
    "the layers each."
)


def write_claims(
    pages: Pages, test: pd.DataFrame, models: list[TableRow], hits: Hits, heads: list[FoundHead]
) -> None:
    firsts = [head for head in heads if head.analysis.is_first]
    claims = [
        *_of_accuracy(test, models, hits),
        *(claim for head in firsts if PRETRAINED in head.survey for claim in _of_patterns(head)),
        *(claim for head in firsts for claim in _of_the_head(head)),
    ]
    rows = [
        {
            "section": f"§{section}",
            "claim": claim,
            "verdict": verdict(lead if expected == ABOVE else -1, p < SIGNIFICANT),
            "difference": f"{lead:+.4f}",
            "p": p_value(p),
        }
        for section, claim, expected, (lead, p) in claims
        if np.isfinite(lead)
    ]
    pages.table("claims", "The paper's claims", _NOTE, rows)


def _of_accuracy(test: pd.DataFrame, models: list[TableRow], hits: Hits) -> Iterator[Claim]:
    def mean(group: str, setup: str) -> np.ndarray:
        own = [hits[m.key, setup] for m in models if m.group == group and (m.key, setup) in hits]
        return np.mean(own, axis=0) if own else np.full(len(test), np.nan)

    headlines, chance = test["headline"], np.full(len(test), 0.5)
    single, paired = (mean(FINE_TUNED, setup) for setup in SETUPS)
    for claim, expected, first, second in (
        ("With no pretraining, single is at chance", NONE, mean(BASELINE, "single"), chance),
        ("Fine-tuned, single beats chance", ABOVE, single, chance),
        ("Fine-tuned, single beats frozen", ABOVE, single, mean(FROZEN, "single")),
        ("Fine-tuned, paired beats single", ABOVE, paired, single),
    ):
        yield "4.1", claim, expected, headline_t_test(first, second, headlines)
    on_hq = subset_t_test((single + paired) / 2, test["hq"], headlines)
    yield "4.1", "Fine-tuned, HQ pairs score as the others do", NONE, on_hq

    typed = test["types"].map(bool).to_numpy(dtype=bool)
    others = ["good/bad intentions" not in types for types in test["types"][typed]]
    found = subset_t_test(paired[typed], others, headlines[typed])
    yield (
        "4.2",
        "Fine-tuned, paired finds other types easier than good/bad intentions",
        ABOVE,
        found,
    )

    distances = errors.distances(test)
    larger = distances > np.median(distances)
    likelihood = np.mean([mean(LIKELIHOOD, setup) for setup in SETUPS], axis=0)
    for claim, expected, own in (
        ("Fine-tuned, single gains from larger edits", ABOVE, single),
        ("Fine-tuned, paired gains from larger edits", ABOVE, paired),
        ("The likelihood does not gain from larger edits", NONE, likelihood),
    ):
        yield "5.1", claim, expected, subset_t_test(own, larger, headlines)


def _of_patterns(head: FoundHead) -> Iterator[Claim]:
    survey, model = head.survey, head.analysis.name
    texts, pairs = head.text_headlines(), head.test["headline"]
    tuned = [name for name in survey if name != PRETRAINED]

    def ends(measure: str, *networks: str) -> tuple[np.ndarray, np.ndarray]:
        layers = np.mean([survey[name][measure] for name in networks], axis=0)
        count = max(1, layers.shape[1] // 4)
        return layers[:, -count:].mean(1), layers[:, :count].mean(1)

    def claim(text: str, first: np.ndarray, second: np.ndarray, by: np.ndarray) -> Claim:
        return "5.2", f"{model}: {text}", ABOVE, headline_t_test(first, second, by)

    yield claim("fine-tuning changes the top more than the bottom", *ends("drift", *tuned), texts)
    if "contrast" in survey[PRETRAINED]:
        top, bottom = ends("contrast", *tuned)
        yield claim("funny and serious differ more at the top", top, bottom, pairs)
        yield claim("fine-tuning widens that", top, ends("contrast", PRETRAINED)[0], pairs)
        if set(tuned) == set(SETUPS):
            single, paired = (ends("contrast", setup)[0] for setup in SETUPS)
            yield claim("single widens it more than paired", single, paired, pairs)
    first, last, other, *special = survey[PRETRAINED]["positions"].T
    yield claim("pretrained, the last word gets more than another", last, other, texts)
    for name in tuned:
        after = survey[name]["positions"].T
        yield claim(f"{name} gives the last word more", after[1], last, texts)
        if name == "paired":
            yield claim(f"{name} gives the first word more", after[0], first, texts)
        yield claim(
            f"{name} gives special tokens less", np.sum(special, 0), after[3:].sum(0), texts
        )


def _of_the_head(head: FoundHead) -> Iterator[Claim]:
    name, best = f"{head.analysis.name}, head {head.name}", head.best_baseline()
    if head.hits[HEAD].isna().all():
        return
    if HEADS.get(head.analysis.name) == "none":
        lead, p = head.lead_over(best)
        found = lead, p if lead > 0 else 1.0
        yield "5.3", f"{head.analysis.name} has no head that beats the {best}", NONE, found
        return
    yield "5.3", f"{name} finds the edit more often than the {best}", ABOVE, head.lead_over(best)
    if PRETRAINED not in head.survey:
        return
    yield "5.3", f"{name} finds it more often after fine-tuning", ABOVE, head.lead_over(BEFORE)
    yield "5.3", f"{name} prefers the funny word to its serious one", ABOVE, head.funny_lead()
    for claim, own in (
        (f"{name} prefers the funny word to a random one", head.replaced),
        (f"{head.analysis.name}: masking the funny word flips more decisions", head.masked),
    ):
        if own is not None:
            yield "5.3", claim, ABOVE, headline_t_test(own[0], own[1], own.index)
