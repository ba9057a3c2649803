"""Contenders run one after another, each in a fresh process, so that none warms another up."""

import multiprocessing
import sys
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import pandas as pd
import psutil
import torch

from competition.data.corpus import SAMPLE, load_corpus
from competition.errors import FunnierError
from competition.models.machine import probe
from pipelines.engine.console import say

Measured = dict[str, Any]


def race(contenders: Mapping[str, Callable[[], Measured]]) -> dict[str, Measured]:
    results = {}
    for name, contender in contenders.items():
        say(f"Timing {name}")
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            results[name] = pool.submit(_with_peak_memory, contender).result()
    return results


def edits_for(data: Path | None, split: str, count: int, repeat: bool = True) -> pd.DataFrame:
    """A seeded draw of graded edits. With `repeat`, rows come again if there are too few."""
    splits = load_corpus(data or SAMPLE).edits
    rows = splits.get(split, splits.get("train"))
    if rows is None:
        raise FunnierError(f"{data} has no edits to time.")
    count = count if repeat else min(count, len(rows))
    return rows.sample(count, replace=count > len(rows), random_state=0, ignore_index=True)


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
