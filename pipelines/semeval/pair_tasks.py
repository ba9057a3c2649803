"""What XSYSIGMA's jobs do."""

from functools import lru_cache
from typing import Any

import pandas as pd

from competition.augmentation import augment
from competition.clustering.clusters import ClusterSettings
from competition.data.corpus import without_headlines
from competition.models.examples import Examples
from competition.models.pair_input import PairInput
from competition.models.settings import ModelSettings
from competition.models.word_vectors import WordVectors
from competition.pseudo_labels import pseudo_label, weak_weights
from competition.text.auxiliary import InputKind
from competition.text.cleaning import CleaningSettings, drop_conflicts
from pipelines.fitting import fit
from pipelines.jobs import Done, Work

INPUT = "input"
_TYPICAL_WORDS = 12
# The jobs of a run share one input, which remembers the words that it has cleaned.
_load_input = lru_cache(maxsize=1)(PairInput.load)


def prepare_pair_input(
    work: Work,
    pairs: pd.DataFrame,
    cleaning: CleaningSettings,
    clusters: ClusterSettings | None = None,
    encoder: str = "",
) -> dict[str, Any]:
    prepared = PairInput.fit(pairs, cleaning)
    if clusters:
        prepared.add_clusters(pairs, WordVectors.from_encoder(encoder), clusters)
    prepared.save(work.folder / INPUT)
    if not (found := prepared.clusters):
        return {"clusters": []}
    typical = found.typical_words(_TYPICAL_WORDS).items()
    return {"clusters": [{"size": len(found.members[n]), "words": words} for n, words in typical]}


def train_pair_classifier(
    work: Work,
    settings: ModelSettings,
    prepared: Done,
    kind: InputKind,
    augmentation: float | None,
    training: dict[str, pd.DataFrame],
    held_out: dict[str, pd.DataFrame],
    seed: int,
    keep: bool,
    teacher: Done | None = None,
    pseudo_weight: float = 1.0,
) -> dict[str, Any]:
    reader = _load_input(prepared.path(INPUT))
    rows, conflicts = drop_conflicts(reader.clean(pd.concat(training.values(), ignore_index=True)))
    counts = {"conflicts": conflicts, "labelled": len(rows)}
    if augmentation is not None:
        rows = pd.concat([rows, augment(rows, augmentation)], ignore_index=True)
    counts["augmented"] = len(rows) - counts["labelled"]
    cleaned = {split: reader.clean(_ungraded(frame)) for split, frame in held_out.items()}
    if teacher and (logits := teacher.predictions("test")) is not None:
        scored = (frame for split, frame in cleaned.items() if split != "test")
        unlabelled = without_headlines(cleaned["test"], *scored)
        weak = pseudo_label(unlabelled, logits.loc[unlabelled["id"]].to_numpy())
        strong_weight, weak_weight = weak_weights(len(rows), len(weak), pseudo_weight)
        examples = reader.examples(rows, kind, strong_weight)
        examples += reader.examples(weak, kind, weak_weight)
        counts["pseudo_labelled"] = len(weak)
    else:
        examples = reader.examples(rows, kind)
    targets = {
        split: Examples.of(frame["id"].tolist(), reader.texts(frame, kind))
        for split, frame in cleaned.items()
    }
    return fit(work, settings, examples, targets, seed, keep) | {"rows": counts}


def _ungraded(pairs: pd.DataFrame) -> pd.DataFrame:
    return pairs.assign(grades1="", grades2="", grade1=float("nan"), grade2=float("nan"))
