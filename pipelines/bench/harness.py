"""Contenders run one after another, each in a fresh process, so that none warms another up."""

import multiprocessing
import sys
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
import torch

from competition.data.corpus import SAMPLE, load_corpus
from competition.errors import FunnierError
from competition.models import hardware
from competition.models.machine import probe
from competition.models.settings import Precision
from competition.tasks import EDITS
from pipelines.engine.console import say

Measured = dict[str, Any]
FUNNIER = "funnier"


def race(contenders: Mapping[str, Callable[[], Measured]]) -> dict[str, Measured]:
    results = {}
    for name, contender in contenders.items():
        say(f"Timing {name}")
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            results[name] = pool.submit(_with_peak_memory, contender).result()
    return results


def precisions(asked: Precision) -> dict[Precision, str]:
    """The number types to time, each with what it adds to a contender's name."""
    first = hardware.resolved(asked)
    return {first: ""} | ({"fp32": ", fp32"} if asked == "auto" and first != "fp32" else {})


def ratios(results: dict[str, Measured], peers: dict[str, str]) -> dict[str, float]:
    """`ratio` is our speed over the fastest peer's, and `ratio_KEY` over that peer's."""
    speed = {name: result["examples_per_second"] for name, result in results.items()}
    found = {}
    for suffix, ending in (("", ""), (", fp32", "_fp32")):
        rivals = {f"_{key}": speed[n + suffix] for key, n in peers.items() if n + suffix in speed}
        if rivals:
            for key, theirs in ({"": max(rivals.values())} | rivals).items():
                found[f"ratio{key}{ending}"] = round(speed[FUNNIER + suffix] / theirs, 2)
    return found


def edits_of(data: Path | None) -> dict[str, pd.DataFrame]:
    splits = load_corpus(data or SAMPLE).edits
    if "train" not in splits:
        raise FunnierError(f"{data} has no edits to time.")
    return splits


def drawn(edits: pd.DataFrame, count: int | None) -> pd.DataFrame:
    """A seeded draw of whole headlines, since edits share their headline's tokens."""
    headlines = edits["headline"].drop_duplicates().sample(frac=1, random_state=0)
    rank = edits["headline"].map({headline: at for at, headline in enumerate(headlines)})
    return edits.loc[rank.sort_values(kind="stable").index[:count].sort_values()]


def scored(edits: pd.DataFrame, scores: np.ndarray) -> Measured:
    graded = edits["grade"].notna().to_numpy()
    if not graded.any():
        return {}
    grades = edits["grade"].to_numpy()[graded]
    return {"dev_rmse": round(EDITS.loss(EDITS.bounded(scores[graded]), grades), 4)}


def _with_peak_memory(contender: Callable[[], Measured]) -> Measured:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return contender() | {"peak_gb": round(_peak_bytes() / 1e9, 2)}


def _peak_bytes() -> int:
    if probe().device == "cuda":
        return torch.cuda.max_memory_reserved()
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
