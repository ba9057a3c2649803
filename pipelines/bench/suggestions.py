"""How good, how varied and how fast the suggestions for held-out headlines are."""

import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from competition.data.humicroedit import marked, unedited
from competition.errors import FunnierError
from competition.models import hardware
from competition.predictor import load
from competition.suggesting import search
from competition.suggesting.proposer import PROPOSER, Proposer
from pipelines.bench import harness

_HEADLINES = 100


def bench_suggestions(
    model: Path | None,
    judge: Path | None,
    data: Path | None,
    headlines: int | None,
    proposer: str = PROPOSER,
) -> dict[str, Any]:
    """The `judge` is a second model, which takes no part in choosing."""
    if not (model and judge) or "dev" not in (splits := harness.edits_of(data)):
        raise FunnierError("bench suggest needs --model, another model as --judge, and a dev set.")
    dev = harness.drawn(splits["dev"], None)
    chosen = dev["headline"].drop_duplicates().sample(frac=1, random_state=0)
    dev = dev[dev["headline"].isin(chosen[: headlines or _HEADLINES])]
    predictor, judging, words = load(model), load(judge), Proposer(proposer)
    predictor.suggest("Man bites <dog/>", proposer=proposer)  # loads the models
    started, texts = time.perf_counter(), unedited(dev.drop_duplicates("headline"))
    ours = pd.concat([predictor.suggest(text, proposer=proposer) for text in texts])
    seconds = (time.perf_counter() - started) / len(texts)

    pools = [
        search.pool(words, [row], False) for row in dev[["before", "word", "after"]].to_numpy()
    ]
    covered = [
        e.lower() in set(p["edit"].str.lower()) for e, p in zip(dev["edit"], pools, strict=True)
    ]
    drawn = pd.concat([own.sample(1, random_state=at) for at, own in enumerate(pools) if len(own)])

    def described(originals: pd.Series, edits: pd.Series) -> dict[str, Any]:
        counts = edits.str.lower().value_counts()
        return {
            "edits": len(edits),
            "judges_score": round(float(judging.score(list(originals), list(edits)).mean()), 3),
            "distinct_words": len(counts),
            "uses_of_the_commonest": int(counts.iloc[0]),
        }

    return {
        "hardware": hardware.describe("fp32"),
        "sample": data is None,
        "headlines": len(texts),
        "seconds_for_ten": round(seconds, 2),
        "peoples_edits_among_the_candidates": round(float(np.mean(covered)), 3),
        "contenders": {
            "suggestions": described(ours["original"], ours["edit"]),
            "people's edits": described(marked(dev), dev["edit"]),
            "random candidates": described(marked(drawn), drawn["edit"]),
        },
    }
