"""The student: one small model that learns the ensemble's scores."""

from collections.abc import Sequence

import pandas as pd

from competition.ensemble.combiner import Combiner
from competition.ensemble.fusion import FusionSettings, Member, admit
from competition.features import features_of
from competition.tasks import TASKS
from competition.tasks.pairs import logits_of
from pipelines.engine.jobs import Done
from pipelines.recipes.models import Predictions, merged, screened
from pipelines.recipes.splits import Splits, TrainingSet
from pipelines.recipes.stack import OWN, with_features

TRANSFER = "transfer"


def shared_out(
    rows: pd.DataFrame, splits: Splits, subsets: Sequence[TrainingSet]
) -> dict[TrainingSet, pd.DataFrame]:
    """The rows that the ensemble will score for the student, by the models that score them.

    One pass of each member then covers them, however many folds there are. A fold's models get that
    fold's headlines, which they have not memorised. No model that saw dev teaches.
    """
    teachers = [subset for subset in subsets if subset.fold is not None] or subsets
    fold = rows["headline"].map(splits.fold_of)
    teacher = fold.where(fold < len(teachers), pd.factorize(rows["headline"])[0] % len(teachers))
    return {subset: rows[teacher == number] for number, subset in enumerate(teachers)}


def lessons(
    task: str,
    labelled: pd.DataFrame,
    transfer: pd.DataFrame,
    teachers: Predictions,
    weights: dict[str, float],
    fusion: FusionSettings | None = None,
    stack: Done | None = None,
    language_model: str = "",
    clusters: Done | None = None,
) -> pd.DataFrame:
    """The labelled rows, and the transfer rows with the ensemble's scores as their labels."""
    found = screened(teachers)
    scores = found.scores(TRANSFER)
    if stack and not stack.failure:
        combiner = Combiner.load(stack.path(OWN))
    elif fusion:
        logits = {name: logits_of(own.to_numpy()) for name, own in found.outputs[TRANSFER].items()}
        families = [Member(name, name, None, own) for name, own in logits.items()]
        combiner = Combiner(admit(families, fusion, barely_trained=True).weights)
    else:
        combiner = Combiner.mean({name: weights[name] for name in sorted(scores)})
    features = None
    if combiner.reads_features(scores):
        describe = features_of(TASKS[task], language_model, clusters.path() if clusters else None)
        features = describe(transfer.set_index("id"))
    scores, rows = with_features(scores, transfer, features)
    taught = TASKS[task].taught(rows, combiner.predict(scores, rows, TASKS[task]))
    return pd.concat([labelled, merged({TRANSFER: taught})], ignore_index=True)
