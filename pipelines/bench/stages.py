"""Everything but training and encoder passes, on the training rows and on ten times as many."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from competition.augmentation import augment
from competition.clustering.clusters import ClusterSettings, fit_clusters
from competition.data.corpus import SAMPLE, Corpus, load_corpus
from competition.data.export import write_csv
from competition.data.humicroedit import read_edits, read_pairs
from competition.ensemble.consistency import settle_outputs
from competition.ensemble.stacking import stack
from competition.errors import FunnierError
from competition.features import FEATURES
from competition.files import write_json
from competition.models import hardware
from competition.models.forms import edit_examples
from competition.models.packing import collate, plan_epoch
from competition.models.pair_input import PairInput
from competition.models.tokens import tokenise
from competition.models.word_vectors import WordVectors
from competition.tasks import TASKS
from competition.text.cleaning import CleaningSettings
from pipelines.recipes.semeval import readable
from pipelines.report import write_report

_SCALES = (1, 10)
_MEMBERS = ("a", "b", "c")


def bench_stages(encoder: str, data: Path | None) -> dict[str, Any]:
    """Members' predictions and features are random numbers, since only the time counts."""
    corpus, vectors = load_corpus(data or SAMPLE), WordVectors.from_encoder(encoder)
    if "train" not in corpus.edits or "train" not in corpus.pairs:
        raise FunnierError("This benchmark needs the training files of both subtasks.")
    seconds: dict[str, dict[str, float]] = {}
    for scale in _SCALES:
        with tempfile.TemporaryDirectory() as folder:
            _write_copies(corpus, scale, Path(folder))
            started = time.perf_counter()
            for name in _stages(Path(folder), vectors):
                took, started = time.perf_counter() - started, time.perf_counter()
                seconds.setdefault(name, {})[f"seconds_at_{scale}×"] = round(took, 2)
    return {"hardware": hardware.describe(), "sample": data is None, "contenders": seconds}


def _write_copies(corpus: Corpus, count: int, folder: Path) -> None:
    """Each copy has its own ids and headlines. The edit words stay the same."""
    for task, sides in (("edits", [""]), ("pairs", ["1", "2"])):
        rows = getattr(corpus, task)["train"].assign(pred=1)
        copies = (
            rows.assign(
                id=rows["id"] + f"/{copy}",
                **{f"after{n}": rows[f"after{n}"] + f" {copy}" for n in sides},
            )
            for copy in range(count)
        )
        write_csv(readable(pd.concat(copies)), folder / "predictions" / f"{task}-oof.csv")


def _stages(folder: Path, vectors: WordVectors) -> Iterator[str]:
    """Yields each stage's name once it is done."""
    rng = np.random.default_rng(0)
    edits = read_edits(folder / "predictions/edits-oof.csv")
    pairs = read_pairs(folder / "predictions/pairs-oof.csv")
    yield "reading"
    every_step = CleaningSettings(**dict.fromkeys(CleaningSettings.model_fields, True))
    PairInput.fit(pairs, every_step).clean(pairs)
    yield "cleaning"
    words = sorted(set(edits["edit"]))
    fit_clusters(words, vectors(words), ClusterSettings())
    yield "clustering"
    augment(pairs)
    yield "augmentation"
    tokens = tokenise(
        vectors.tokenizer, edit_examples(edits, "replaced").in_content_order().texts, 96
    )
    yield "tokenising"
    for step in plan_epoch(tokens.lengths, 32, "packed", rng):
        collate(tokens, step, "packed", 0)
    yield "packing an epoch"
    weights = dict.fromkeys(_MEMBERS, 1.0)
    outputs = {name: rng.normal(size=(len(pairs), 2)) for name in weights}
    settle_outputs(pairs, np.mean(list(outputs.values()), axis=0)[:, 0], outputs, weights)
    yield "fusion and cycle fixes"
    noisy = {name: edits["grade"] + rng.normal(0, 0.5, len(edits)) for name in weights}
    described = edits.assign(**{name: rng.integers(50, size=len(edits)) for name in FEATURES})
    kinds: Any = ["mean", "linear", "ridge", "lightgbm"]
    stack(pd.DataFrame(noisy), described, weights, kinds, edits.assign(source="main"))
    yield "nested stacking"
    tables = {"edits": edits, "pairs": pairs}
    scores = {
        task: {"oof": TASKS[task].evaluate(rows.assign(pred=1))} for task, rows in tables.items()
    }
    yield "metrics and bootstraps"
    write_json(folder / "metrics.json", {"recipe": "bench", "sample": True, "scores": scores})
    write_report(folder)
    yield "report"
