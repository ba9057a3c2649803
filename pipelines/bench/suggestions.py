"""How good, how varied and how fast the suggestions for held-out headlines are."""

import time
from pathlib import Path
from typing import Any

import pandas as pd

from competition.data.humicroedit import marked, unedited
from competition.errors import FunnierError
from competition.models import hardware
from competition.predictor import Predictor, load
from competition.suggesting import search
from competition.tasks import EDITS
from pipelines.bench import harness

_HEADLINES = 100


def bench_suggestions(
    model: Path | None,
    judge: Path | None,
    data: Path | None,
    headlines: int | None,
    proposer: str | None = None,
) -> dict[str, Any]:
    """The `judge` is a second model, which takes no part in choosing."""
    if not (model and judge) or "dev" not in (splits := harness.edits_of(data)):
        raise FunnierError("bench suggest needs --model, another model as --judge, and a dev set.")
    dev = harness.drawn(splits["dev"], None)
    chosen = dev["headline"].drop_duplicates().sample(frac=1, random_state=0)
    dev = dev[dev["headline"].isin(chosen[: headlines or _HEADLINES])]
    predictor, judging = load(model), load(judge)
    if predictor.folder.samefile(judging.folder):
        raise FunnierError("--judge must be another model: this one chose the suggestions.")
    judging.ensemble(EDITS)  # if it cannot judge, say so before the work
    predictor.suggest("Man bites <dog/>", proposer=proposer)  # loads the models
    firsts = dev.drop_duplicates("headline")
    started = time.perf_counter()
    found = [predictor.suggest(text, proposer=proposer) for text in unedited(firsts)]
    seconds = (time.perf_counter() - started) / len(found)
    ours = pd.concat(found, keys=firsts["headline"], names=["source", None]).reset_index("source")

    people = dev.assign(source=dev["headline"], original=marked(dev))
    drawn, covered = [], 0
    for at, (place, own) in enumerate(people.groupby(["before", "word", "after"])):
        pool = search.pool(predictor.proposer(proposer), [place], offensive=False)
        covered += own["edit"].str.lower().isin(pool["edit"].str.lower()).sum()
        some = pool.sample(min(len(own), len(pool)), random_state=at)
        drawn.append(some.assign(source=own["source"].iloc[0], original=own["original"].iloc[0]))
    contenders = {
        "suggestions": ours,
        "first suggestions": ours.drop_duplicates("source"),
        "people's edits": people,
        "random candidates": pd.concat(drawn),
    }
    return {
        "hardware": hardware.describe("fp32"),
        "sample": data is None,
        "headlines": len(found),
        "seconds_for_ten": round(seconds, 2),
        "peoples_edits_among_the_candidates": round(float(covered / len(people)), 3),
        "contenders": {name: _described(own, judging) for name, own in contenders.items()},
    }


def _described(edits: pd.DataFrame, judge: Predictor) -> dict[str, Any]:
    words = edits["edit"].str.lower()
    counts = words.value_counts()
    return {
        "edits": len(edits),
        "judges_score": round(float(judge.score(edits[["original", "edit"]]).mean()), 3),
        "distinct_words": len(counts),
        "uses_of_the_commonest": int(counts.iloc[0]),
        "repeats_per_1000": round(1000 * repeat_rate(words, edits["source"]), 2),
    }


def repeat_rate(words: pd.Series, headlines: pd.Series) -> float:
    """How often two edits of different headlines are one word. More edits do not raise it."""

    def pairs(*keys: pd.Series) -> int:
        return int((pd.DataFrame(zip(*keys, strict=True)).value_counts() ** 2).sum())

    return (pairs(words) - pairs(words, headlines)) / max(len(words) ** 2 - pairs(headlines), 1)
