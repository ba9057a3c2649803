"""What a run will take on this machine, from its models' sizes and a timed matrix product."""

import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

import pandas as pd

from competition.files import read_json
from competition.models.machine import probe
from competition.models.sources import folder_of
from competition.tasks import TASKS
from pipelines.engine.console import duration
from pipelines.engine.jobs import Job
from pipelines.recipes.models import fit, predict, prepare

HOURS = 2 * 3600
_CHARACTERS_PER_TOKEN = 4.6
_SHARE_OF_PEAK = {"cpu": 0.75, "mps": 0.5, "cuda": 0.25}
_TOKENS_SHARED = 0.6  # what is left where texts share their headline or their prompt
_TOKENS_PER_UPDATE = 60  # an optimiser step costs as much as so many more tokens
_SECONDS_PER_JOB = 3
_BYTES_OF_LIBRARIES = 0.9e9
# Attention is surveyed in fp32, by up to three networks; masking reads a text once for each word.
_PASSES = {"survey_attention": 4, "mask_words": 10}


@dataclass(frozen=True)
class Estimate:
    seconds: float = 0
    memory: float = 0
    downloads: float = 0
    disk: float = 0

    def __str__(self) -> str:
        sizes = (f"{size / 1e9:.1f} GB" for size in (self.memory, self.downloads, self.disk))
        return "about {} on this machine, with {} of memory, {} of downloads and {} on disk".format(
            duration(self.seconds), *sizes
        )


@dataclass(frozen=True)
class _Size:
    """In weights."""

    layers: int
    layer: float
    embeddings: float
    width: int
    stored_bytes: int
    is_cached: bool


def estimate(jobs: Collection[Job], keep: Collection[Job]) -> Estimate:
    """Of the jobs that have to run, one after another."""
    if not jobs:
        return Estimate()
    costs, kept = {job: _cost(job) for job in jobs}, {job.key for job in keep}
    staying = sum(own.disk for job, own in costs.items() if job.key in kept or job.keeps_weights)
    sizes = map(_size, {name for job in jobs for name in job.models})
    return Estimate(
        sum(own.seconds for own in costs.values()),
        max(own.memory for own in costs.values()),
        sum((s.layers * s.layer + s.embeddings) * s.stored_bytes for s in sizes if not s.is_cached),
        max(staying, *(own.disk for own in costs.values())),
    )


def _cost(job: Job) -> Estimate:
    maker = next(iter(job.reads_weights_of), job) if job.function is not fit else job
    settings, nothing = (
        maker.inputs.get("settings", {}),
        Estimate(_SECONDS_PER_JOB, _BYTES_OF_LIBRARIES),
    )
    kind, name = settings.get("kind", "pretrained"), next(iter(maker.models), None)
    is_light = kind in ("bow", "lstm", "transformer") or "prepared" in job.inputs
    if not name or is_light or "cleaning" in job.inputs or "words" in job.inputs:
        return nothing
    size, (rows, tokens) = _size(name), _tokens(job, maker)
    layers = settings.get("depth") or max(settings.get("layers") or [size.layers])
    read, precision = layers * size.layer, job.inputs.get("precision", settings.get("precision"))
    is_frozen = (
        kind != "pretrained" or "language_model" in job.inputs or bool(settings.get("lora_rank"))
    )
    memory = _BYTES_OF_LIBRARIES + (read + size.embeddings) * (
        size.stored_bytes if is_frozen else 4
    )
    operations, disk = 2 * read * tokens * _PASSES.get(job.function.__name__, 1), 0.0
    if job.function is prepare:
        disk = 2.0 * rows * size.width * len(settings["parts"]) * len(settings["layers"] or [0])
    elif job.function is fit and kind == "pretrained":
        trained = max(0, layers - settings["frozen_layers"]) * size.layer
        updates = 0 if is_frozen else _TOKENS_PER_UPDATE * rows / settings["batch_size"]
        backward = (2 if is_frozen else 4) * trained * tokens + 6 * trained * updates
        operations = (operations + backward) * settings["epochs"]
        # Gradients and AdamW's two moments; and what a step keeps for its backward pass.
        memory += 12 * trained * (not is_frozen)
        memory += 100 * tokens / rows * settings["batch_size"] * size.width * trained / size.layer
        disk = 0 if is_frozen else 4 * (read + size.embeddings)
    elif job.function is not predict:
        precision = job.inputs.get("precision", "fp32")
    seconds = _SECONDS_PER_JOB + operations / _operations_per_second(precision or "fp32")
    return Estimate(seconds, memory, 0, disk)


def _tokens(job: Job, maker: Job) -> tuple[int, float]:
    """The rows that a job reads, and their tokens, from the frames that they are made of."""
    settings: dict[str, Any] = maker.inputs.get("settings", {})
    task, rows, characters = TASKS[maker.inputs.get("task", "unfun")], 0, 0
    for frame in job.frames:
        if "funny" in frame:
            frame = pd.DataFrame({"text": frame.filter(["funny", "serious"]).stack()})
        if "text" in frame and settings.get("head") not in ("siamese", "contrast"):
            frame = frame.drop_duplicates("text")
        rows += len(frame)
        characters += sum(len(text.first) + len(text.second) for text in task.texts(frame))
    tokens = characters / _CHARACTERS_PER_TOKEN + 3 * rows
    if task.name == "pairs":
        tokens *= 1.4  # the auxiliary sentences
    if task.name == "edits" and (settings.get("form") == "shared" or job.function is prepare):
        tokens *= _TOKENS_SHARED
    return max(rows, 1), min(tokens, rows * settings.get("max_length", 512))


@cache
def _size(name: str) -> _Size:
    folder, config = folder_of(name), {}
    with suppress(OSError, ValueError, TypeError):  # loading it will say what is wrong
        config = dict(read_json(folder / "config.json"))

    def first(*keys: str, default: Any = 0) -> Any:
        found = (config.get(key) for key in keys)
        return next((own for own in found if own and isinstance(own, int | str)), default)

    width = first("hidden_size", "n_embd", "dim", "d_model", default=768)
    inner = first("intermediate_size", "n_inner", "hidden_dim", "d_inner", default=4 * width)
    is_gated = first("hidden_act") == "silu" or config.get("model_type") == "modernbert"
    return _Size(
        first("num_hidden_layers", "n_layer", "n_layers", "num_layers", default=12),
        4 * width**2 + (2 + is_gated) * width * inner,
        first("vocab_size") * width,
        width,
        2 if "16" in str(first("dtype", "torch_dtype")) else 4,
        any(path.suffix in (".safetensors", ".bin") for path in folder.iterdir()),
    )


@cache
def _operations_per_second(precision: Any) -> float:
    import torch

    from competition.models import hardware

    device = hardware.best_device()
    count = 512 if device.type == "cpu" else 8192
    inputs = torch.ones(count, count, device=device, dtype=hardware.number_type(precision))
    weight, fastest = torch.ones(2 * count, count).to(inputs), float("inf")
    with hardware.fast_products(device, precision):
        for _ in range(8):
            started = time.perf_counter()
            float(torch.nn.functional.linear(inputs, weight)[0, 0])  # waits for a GPU
            fastest = min(fastest, time.perf_counter() - started)
    return _SHARE_OF_PEAK[probe().device] * 4 * count**3 / fastest
