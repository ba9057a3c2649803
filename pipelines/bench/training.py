"""Our trainer beside the transformers Trainer: the same encoder, edits, step size and rates."""

import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from competition.errors import FunnierError
from competition.members.finetuned import EditScorer, Member
from competition.models import hardware
from competition.models.encoders import TransformerEncoder
from competition.tasks.edits import EDITS, centred
from pipelines.bench import harness, peers
from pipelines.bench.harness import FUNNIER, Measured, scored
from pipelines.engine.memory import recycled_memory
from pipelines.recipes.models import merged

TUNED, COMPILED, PAPER = "Trainer, tuned", "Trainer, compiled", "Trainer, as in the paper"
_DEV_ROWS_AFTER_A_FEW_STEPS = 64
_CHECKS = 10  # of dev, in a whole run


def bench_training(
    settings: EditScorer, data: Path | None, steps: int | None, whole: bool
) -> dict[str, Any]:
    if not find_spec("accelerate"):
        raise FunnierError("The transformers Trainer needs accelerate: pip install '.[bench]'")
    if whole and steps:
        raise FunnierError("Give --steps or --whole, not both.")
    TransformerEncoder.load(settings.encoder, pretrained=settings.pretrained)
    on_gpu = hardware.best_device().type == "cuda"
    warm, steps = (10, steps or 300) if on_gpu else (2, steps or 10)
    splits = harness.edits_of(data)
    sources = {"main": splits["train"]} | {k: splits[k] for k in splits.keys() & {"funlines"}}
    edits, dev = merged(centred(sources)), splits.get("dev", splits["train"][:0])
    needed = (warm + (1 if whole else steps)) * settings.batch_size
    if not whole:
        edits, dev = harness.drawn(edits, needed), harness.drawn(dev, _DEV_ROWS_AFTER_A_FEW_STEPS)
    settings = settings.model_copy(update={"epochs": -(-needed // len(edits))})

    contenders = {}
    for precision, suffix in harness.precisions(settings.precision).items():
        given = settings.model_copy(update={"precision": precision}), edits, dev, warm
        contenders[FUNNIER + suffix] = partial(_ours, *given, _CHECKS if whole else 1)
        contenders[TUNED + suffix] = partial(_trainer, *given, "tuned")
        if on_gpu:
            contenders[COMPILED + suffix] = partial(_trainer, *given, "compiled")
    if not whole:
        contenders[PAPER] = partial(_trainer, settings, edits, dev, warm, "paper")
    results = harness.race(contenders)
    ratios = harness.ratios(results, {"tuned": TUNED, "compiled": COMPILED})
    for suffix in harness.precisions(settings.precision).values():
        ours, theirs = results[FUNNIER + suffix], results[TUNED + suffix]
        reached = [at for at, rmse in ours.pop("curve") if rmse <= theirs["dev_rmse"]]
        if whole and reached:
            ours["seconds_to_the_trainers_rmse"] = reached[0]
            key = "ratio_to_rmse" + suffix.replace(", ", "_")
            ratios[key] = round(theirs["job_seconds"] / reached[0], 2)
    return {
        "encoder": settings.encoder,
        "form": settings.form,
        "hardware": hardware.describe(settings.precision),
        "sample": data is None,
        "steps": settings.epochs * -(-len(edits) // settings.batch_size) - warm,
        "examples_per_step": settings.batch_size,
        "dev_rows": len(dev),
        **ratios,
        "contenders": results,
    }


class _Clock:
    """Times the steps after the first `warm`, and the whole job from its creation."""

    def __init__(self, examples: int, warm: int) -> None:
        self.examples, self.warm = examples, warm
        self.started = time.perf_counter()

    def now(self) -> float:
        if hardware.best_device().type != "cpu":
            torch.accelerator.synchronize()
        return time.perf_counter() - self.started

    def tick(self, step: int, total: int) -> None:
        if step == self.warm:
            self.steady = self.now()
        elif step == total:
            seconds, examples = self.now(), self.examples * (1 - self.warm / total)
            self.result = {
                "examples_per_second": round(examples / (seconds - self.steady), 2),
                "job_seconds": round(seconds, 2),
            }


def _ours(
    settings: EditScorer, edits: pd.DataFrame, dev: pd.DataFrame, warm: int, checks: int
) -> Measured:
    clock, member = _Clock(len(edits) * settings.epochs, warm), Member(EDITS, settings)
    curve = []

    def progress(step: int, total: int) -> None:
        clock.tick(step, total)
        if step * checks // total > (step - 1) * checks // total:
            stopped = clock.now()
            if score := scored(dev, member.quietly(dev)[:, 0]):
                curve.append((round(stopped, 2), score["dev_rmse"]))
            clock.started += clock.now() - stopped

    member.progress = progress
    with recycled_memory():
        member.fit(edits, 0)
    return clock.result | ({"dev_rmse": curve[-1][1]} if curve else {}) | {"curve": curve}


def _trainer(
    settings: EditScorer, edits: pd.DataFrame, dev: pd.DataFrame, warm: int, style: str
) -> Measured:
    clock = _Clock(len(edits) * settings.epochs, warm)
    score = peers.trainer(settings, edits, clock.tick, style)
    return clock.result | (scored(dev, score(dev)) if len(dev) else {})
