"""`Predictor.score` beside the transformers pipeline, on the same encoder and texts."""

import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from competition import members
from competition.data.humicroedit import marked
from competition.ensemble.combiner import Combiner
from competition.ensemble.ensemble import save_ensemble
from competition.errors import FunnierError
from competition.metrics import edit_metrics
from competition.models import hardware
from competition.models.forms import edit_texts
from competition.models.network import Network
from competition.models.settings import ModelSettings
from competition.predictor import Precision, load
from competition.saved_model import write_index
from competition.tasks import EDITS
from pipelines.bench.harness import Measured, edits_for, race
from pipelines.bench.training import FORM, stock_scorer
from pipelines.engine.memory import recycled_memory

_WARM_ROWS = 8


def bench_prediction(
    settings: ModelSettings, model: Path | None, data: Path | None, rows: int | None
) -> dict[str, Any]:
    """Without `model`, an untrained head on the encoder is timed, and no RMSE is given."""
    device = hardware.best_device()
    on_cpu = device.type == "cpu"
    edits = edits_for(data, "dev", rows or (512 if on_cpu else 8192), repeat=False)
    with tempfile.TemporaryDirectory() as spare:
        folder = load(model).folder if model else _untrained(settings, Path(spare))
        networks = sorted(folder.glob("edits/*/head.safetensors"))
        if len(networks) != 1:
            raise FunnierError(
                f"{folder} has {len(networks)} edit scorers; the benchmark needs one."
            )
        contenders = {"funnier": partial(_ours, folder, edits, hardware.resolved("auto"))}
        if hardware.uses_bf16(device, "auto"):
            contenders["funnier, fp32"] = partial(_ours, folder, edits, "fp32")
        if on_cpu and torch.backends.mkldnn.is_available():
            contenders["funnier, int8"] = partial(_ours, folder, edits, "int8")
        for size in (8, 32, 128) if on_cpu else (32, 128, 512):
            contenders[f"pipeline, batch {size}"] = partial(
                _pipeline, networks[0].parent, edits, size
            )
        results = race(contenders)
    for result in results.values():
        if (scores := result.pop("scores", None)) is not None and model:
            graded = edits["grade"].notna()
            result["rmse"] = round(edit_metrics(edits["grade"][graded], scores[graded])["rmse"], 4)
    speed = {name: result["examples_per_second"] for name, result in results.items()}
    best_peer = max(value for name, value in speed.items() if name.startswith("pipeline"))
    ratios = {"ratio": "funnier", "ratio_int8": "funnier, int8"}
    return {
        "encoder": str(model or settings.encoder),
        "hardware": hardware.describe(),
        "sample": data is None,
        "rows": len(edits),
        **{key: round(speed[n] / best_peer, 2) for key, n in ratios.items() if n in speed},
        "contenders": results,
    }


def _untrained(settings: ModelSettings, folder: Path) -> Path:
    member = members.create(EDITS, settings.model_dump() | {"form": FORM})
    member.network = Network.create(settings)  # type: ignore[attr-defined]
    members.save(member, folder / "edits/0")
    save_ensemble(folder / "edits", {"untrained": ["0"]}, Combiner.mean({"untrained": 1}))
    write_index(folder, "bench", False, {"edits": "untrained"})
    return folder


def _ours(folder: Path, edits: pd.DataFrame, precision: Precision) -> Measured:
    frame = pd.DataFrame({"original": marked(edits), "edit": edits["edit"]})
    predictor = load(folder, precision)
    with recycled_memory():
        predictor.score(frame[:_WARM_ROWS])
        started = time.perf_counter()
        scores = np.asarray(predictor.score(frame))
        return _speed(len(edits), started) | {"scores": scores}


def _pipeline(network: Path, edits: pd.DataFrame, batch_size: int) -> Measured:
    from transformers import pipeline

    model, tokenizer = stock_scorer(ModelSettings(encoder=str(network)))
    device = hardware.best_device()
    if hardware.uses_bf16(device, "auto"):
        model = model.to(torch.bfloat16)
    scorer = pipeline("text-classification", model.eval(), tokenizer=tokenizer, device=device)
    texts = [{"text": text.first, "text_pair": text.second} for text in edit_texts(edits, FORM)]
    scorer(texts[:_WARM_ROWS], batch_size=batch_size)
    started = time.perf_counter()
    scorer(texts, batch_size=batch_size)
    return _speed(len(edits), started)


def _speed(rows: int, started: float) -> Measured:
    return {"examples_per_second": round(rows / (time.perf_counter() - started), 1)}
