"""A saved model beside the transformers pipeline and ONNX Runtime, on the same encoder."""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from competition import members
from competition.data.export import write_csv
from competition.data.humicroedit import marked
from competition.data.tables import iter_table
from competition.ensemble.combiner import Combiner
from competition.ensemble.ensemble import save_ensemble
from competition.errors import FunnierError
from competition.files import read_json
from competition.members.finetuned import EditScorer, Member
from competition.models import hardware
from competition.models.settings import ModelSettings
from competition.models.sources import load_base
from competition.predictor import INPUTS, Precision, load
from competition.saved_model import write_index
from competition.tasks import EDITS
from pipelines.bench import harness, peers
from pipelines.bench.harness import FUNNIER, Measured
from pipelines.engine.console import say
from pipelines.engine.memory import recycled_memory

PEERS = {"pipeline": "pipeline", "onnx": "ONNX Runtime"}
_WARM_ROWS = 8
_BATCH_SIZES = {"cpu": (8, 32, 128), "mps": (32, 128, 512), "cuda": (32, 128, 512)}
_LONG_TEXT_WORDS = 68  # about 90 tokens


def bench_prediction(
    settings: EditScorer, model: Path | None, data: Path | None, rows: int | None
) -> dict[str, Any]:
    """Without `model`, an untrained head on the encoder is timed, and no RMSE is given."""
    on_cpu, splits = hardware.best_device().type == "cpu", harness.edits_of(data)
    edits = harness.drawn(splits.get("dev", splits["train"]), rows or (512 if on_cpu else None))
    with _saved(settings, model) as (folder, stock):
        ours = partial(_ours, folder, edits, is_scored=bool(model) and "dev" in splits)
        contenders = {}
        for precision, suffix in harness.precisions(settings.precision).items():
            peer = partial(_peer, stock.model_copy(update={"precision": precision}), edits)
            contenders[FUNNIER + suffix] = partial(ours, precision)
            contenders[PEERS["pipeline"] + suffix] = partial(peer, peers.pipeline)
            if on_cpu and precision == "fp32" and _has_onnx():
                contenders[PEERS["onnx"] + suffix] = partial(peer, peers.onnx_runtime)
        if on_cpu and torch.backends.mkldnn.is_available():
            contenders[f"{FUNNIER}, int8"] = partial(ours, "int8")
        results = harness.race(contenders)
    ratios = harness.ratios(results, PEERS)
    if int8 := results.get(f"{FUNNIER}, int8"):
        ratios["ratio_int8"] = harness.ratios(results | {FUNNIER: int8}, PEERS)["ratio"]
    return _described(settings, model, data) | {"rows": len(edits), **ratios, "contenders": results}


def bench_shapes(
    settings: EditScorer, model: Path | None, data: Path | None, rows: int | None
) -> dict[str, Any]:
    """Inputs unlike the official ones. `rows` is the number of words for one headline."""
    train, rows = harness.edits_of(data)["train"], rows or 1000
    single = harness.drawn(train.drop_duplicates("headline"), -(-rows // 4))
    words = train["edit"].drop_duplicates().head(rows)
    filler = " ".join(single["before"] + single["word"] + single["after"]).split()
    spare = _LONG_TEXT_WORDS - (single["before"] + single["after"]).str.split().str.len()
    tails = [" ".join(np.resize(np.roll(filler, at), max(n, 0))) for at, n in enumerate(spare)]
    shapes = {
        "one edit for each headline": single,
        "many edits of one headline": single.iloc[[0] * len(words)].assign(edit=list(words)),
        "long texts": single.assign(after=single["after"] + " " + tails)[: -(-rows // 8)],
    }
    precision, table = hardware.resolved(settings.precision), {}
    with _saved(settings, model) as (folder, stock):
        stock = stock.model_copy(update={"precision": precision})
        for name, edits in shapes.items():
            ours, theirs = harness.race(
                {
                    f"{name}: {FUNNIER}": partial(_ours, folder, edits, precision),
                    f"{name}: pipeline": partial(_peer, stock, edits, peers.pipeline),
                }
            ).values()
            speed, usual = ours["examples_per_second"], theirs["examples_per_second"]
            table[name] = {"rows": len(edits), "examples_per_second": speed, "pipeline": usual}
            table[name]["ratio"] = round(speed / usual, 2)
    return _described(settings, model, data) | {"contenders": table}


def bench_scale(
    settings: EditScorer, model: Path | None, data: Path | None, rows: int | None
) -> dict[str, Any]:
    """What `funnier predict` does, on `rows` different edits and on ten times as many."""
    train, rows = harness.edits_of(data)["train"], rows or 10_000
    precision, contenders = hardware.resolved(settings.precision), {}
    with _saved(settings, model) as (folder, _), tempfile.TemporaryDirectory() as spare:
        for count in (rows, 10 * rows):
            numbers = range(-(-count // len(train)))
            copies = pd.concat([train.assign(after=train["after"] + f" {n}") for n in numbers])
            write_csv(_as_given(copies[:count]), file := Path(spare, f"{count}.csv"))
            contenders[f"{count:,} rows"] = partial(_whole_file, folder, file, precision)
        return _described(settings, model, data) | {"contenders": harness.race(contenders)}


def _described(settings: EditScorer, model: Path | None, data: Path | None) -> dict[str, Any]:
    what = (
        {"encoder": str(model)} if model else {"encoder": settings.encoder, "form": settings.form}
    )
    return what | {"hardware": hardware.describe(settings.precision), "sample": data is None}


def _has_onnx() -> bool:
    if not (found := all(map(find_spec, ("onnxruntime", "onnxscript")))):
        say("ONNX Runtime is left out. To time it too: pip install '.[bench]'")
    return found


@contextmanager
def _saved(settings: EditScorer, model: Path | None) -> Iterator[tuple[Path, ModelSettings]]:
    """A saved model's folder, and the settings that give a peer its encoder."""
    with tempfile.TemporaryDirectory() as spare:
        folder = load(model).folder if model else Path(spare)
        if not model:
            member = Member(EDITS, settings)
            member.network = member.new_network(0)
            members.save(member, folder / "edits/0")
            save_ensemble(folder / "edits", {"untrained": ["0"]}, Combiner.mean({"untrained": 1}))
            write_index(folder, "bench", False, {"edits": "untrained"})
        heads = sorted(folder.glob("edits/*/head.safetensors"))
        if len(heads) != 1:
            raise FunnierError(f"{folder} has {len(heads)} edit scorers; the benchmark needs one.")
        own = heads[0].parent
        is_adapted = read_json(own / "settings.json").get("lora_rank")
        yield folder, ModelSettings(encoder=load_base(own) if is_adapted else str(own))


def _as_given(edits: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({"original": list(marked(edits)), "edit": list(edits["edit"])})


def _ours(
    folder: Path, edits: pd.DataFrame, precision: Precision, is_scored: bool = False
) -> Measured:
    frame, predictor = _as_given(edits), load(folder, precision)
    with recycled_memory():
        predictor.score(frame[:_WARM_ROWS])
        scores, seconds = _timed(predictor.score, frame)
    score = harness.scored(edits, scores.to_numpy()) if is_scored else {}
    return {"examples_per_second": round(len(edits) / seconds, 1)} | score


def _peer(
    settings: ModelSettings, edits: pd.DataFrame, create: Callable[[ModelSettings], peers.Scorer]
) -> Measured:
    """At the batch size that is fastest on the first rows. Its head is untrained."""
    score, sizes = create(settings), _BATCH_SIZES[hardware.best_device().type]
    score(edits[:_WARM_ROWS], _WARM_ROWS)
    size = min(sizes, key=lambda size: _timed(score, edits[: 2 * max(sizes)], size)[1])
    seconds = _timed(score, edits, size)[1]
    return {"examples_per_second": round(len(edits) / seconds, 1), "batch_size": size}


def _whole_file(folder: Path, file: Path, precision: Precision) -> Measured:
    with recycled_memory():
        blocks = load(folder, precision).predict_blocks(iter_table(file, INPUTS))
        answers, seconds = _timed(list, blocks)
    rows = sum(map(len, answers))
    return {"examples_per_second": round(rows / seconds, 1), "seconds": round(seconds, 2)}


def _timed(work: Callable[..., Any], *inputs: Any) -> tuple[Any, float]:
    started = time.perf_counter()
    return work(*inputs), time.perf_counter() - started
