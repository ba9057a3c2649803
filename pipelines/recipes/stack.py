"""The stack of a stage: its jobs, other people's predictions, and the scores that it gives."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from competition.clustering.clusters import ClusterSettings, fit_clusters
from competition.ensemble.combiner import Combiner
from competition.ensemble.stacking import FOLDS, Kind, stack
from competition.errors import FunnierError, UnusableModel
from competition.features import CLUSTERS, MOST_SURPRISING, features_of
from competition.models.word_vectors import WordVectors
from competition.submission import align, read_predictions
from competition.tasks import TASKS
from pipelines.engine.jobs import Done, Job, Work
from pipelines.engine.store import JobStore
from pipelines.recipes.models import Predictions, merged, screened
from pipelines.recipes.settings import OutsideFiles
from pipelines.recipes.splits import HELD_OUT, Splits

OWN = "own"
"""The folder of the combiner that reads our members only, for scoring new rows."""
# An error this far below our best member's suggests predictions that are not out of fold.
_TOO_GOOD = 0.85


def cluster_words(work: Work, words: list[str], model: str, clusters: ClusterSettings) -> None:
    found = fit_clusters(words, WordVectors.from_encoder(model, halved=False)(words), clusters)
    (work.folder / CLUSTERS).write_text(found.to_json(), encoding="utf-8")


def describe(
    work: Work, task: str, rows: pd.DataFrame, language_model: str, clusters: Done | None
) -> dict[str, Any]:
    features = features_of(TASKS[task], language_model, clusters.path() if clusters else None)
    found = features(rows, work.progress)
    work.save_predictions(rows["id"], found.to_numpy())
    return {"columns": list(found)}


def features_in(done: Done | None) -> pd.DataFrame | None:
    return done.predictions().set_axis(done.record["columns"], axis=1) if done else None


def with_features(
    scores: pd.DataFrame, rows: pd.DataFrame, features: pd.DataFrame | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The members' scores and the scored rows, on one index, as a combiner takes them.

    Trees read an edit's features from its row. A headline's are weighed as scores are.
    """
    rows = rows[rows["id"].isin(scores.index)].reset_index(drop=True)
    if features is not None and "text" in rows:
        scores = scores.join(features.drop(columns=MOST_SURPRISING))
    elif features is not None:
        rows = rows.join(features, on="id")
    return scores.loc[rows["id"]].set_axis(rows.index), rows


def fit_stack(
    work: Work,
    task: str,
    members: Predictions,
    outside: dict[str, pd.DataFrame],
    weights: dict[str, float],
    kinds: list[Kind],
    rows: pd.DataFrame,
    graded: dict[str, pd.DataFrame],
    features: Done | None,
    seed: int,
) -> dict[str, Any]:
    """`members` has held-out predictions of `rows`. It never gets a test label."""
    found = screened(members)
    own, rows = with_features(found.scores(*found.outputs), rows, features_in(features))
    if rows["headline"].nunique() < FOLDS:
        raise UnusableModel(f"Fewer than {FOLDS} headlines have every member's held-out score.")
    theirs = {name: rows["id"].map(p.set_index("id")["pred"]) for name, p in outside.items()}
    scores, rest = own.assign(**theirs), (rows, weights, kinds, merged(graded), seed, TASKS[task])
    stacked = stack(scores, *rest)
    stacked.combiner.save(work.folder)
    (stack(own, *rest) if outside else stacked).combiner.save(work.folder / OWN)
    nested = stacked.nested.groupby(rows["id"]).mean()
    work.save_predictions(nested.index, nested.to_numpy())
    # The error that is left after rescaling, which the stack would do.
    errors = (1 - scores.corrwith(rows[TASKS[task].label]) ** 2).clip(lower=0) ** 0.5
    too_good = [name for name in outside if errors[name] < _TOO_GOOD * errors[own.columns].min()]
    facts = {name: getattr(stacked, name) for name in ("chosen", "candidates", "left_out")}
    return facts | {"too_good": too_good}


class Features:
    """What a language model says of each split's rows."""

    def __init__(self, splits: Splits, model: str, clusters: ClusterSettings | None = None) -> None:
        self.splits, self.model, self.clusters = splits, model, None
        if clusters:
            words = sorted(set(splits.frames["train"]["edit"]))
            inputs = {"words": words, "model": model, "clusters": clusters}
            self.clusters = Job("edits/word clusters", cluster_words, inputs, (model,))

    def job(self, split: str) -> Job:
        task, rows = self.splits.task.name, self.splits.unlabelled(split)
        inputs = {
            "task": task,
            "rows": rows,
            "language_model": self.model,
            "clusters": self.clusters,
        }
        return Job(f"{task}/features: {split}", describe, inputs, (self.model,))

    def save(self, store: JobStore, folder: Path) -> None:
        from competition.models.surprisal import save_language_model

        save_language_model(self.model, folder)
        if self.clusters:
            shutil.copyfile(store[self.clusters].path(CLUSTERS), folder / CLUSTERS)


class Stack:
    def __init__(
        self,
        splits: Splits,
        fitted_on: str,
        members: Predictions,
        weights: dict[str, float],
        kinds: list[Kind],
        features: Features | None,
        outside: Mapping[str, OutsideFiles],
    ) -> None:
        """`members` has each model's predictions of the split that it is `fitted_on`."""
        self.splits, self.fitted_on, self.features = splits, fitted_on, features
        self._splits = [s for s in HELD_OUT if s in (fitted_on, *splits.frames)]
        self.described = {split: features.job(split) for split in self._splits if features}
        self.outside = {name: self._read(name, files) for name, files in outside.items()}
        graded = splits.training(None, with_dev=False)
        inputs = {
            "task": splits.task.key,
            "members": members,
            "outside": {name: given["oof"].reset_index() for name, given in self.outside.items()},
            "weights": weights | {name: files.weight for name, files in outside.items()},
            "kinds": list(kinds),
            "rows": splits.dev_to_fit() if fitted_on == "dev" else graded["main"],
            "graded": graded,
            "features": self.described.get(fitted_on),
            "seed": splits.recipe.seed,
        }
        self.job = Job(f"{splits.task.name}/stack", fit_stack, inputs, code=(type(splits.task),))
        self.jobs = [*self.described.values(), self.job]

    def _read(self, name: str, files: OutsideFiles) -> dict[str, pd.Series]:
        found = {}
        for split in self._splits:
            if (path := getattr(files, split)) is None:
                raise FunnierError(
                    f"edits.stack.outside.{name}.{split} is missing: the stack needs these "
                    "predictions for every split that the data has."
                )
            given, rows = read_predictions(Path(path)), self.splits.labelled(split)
            if split == "oof" and given.index.isin(rows["id"]).any():
                # Their file can have the training rows that we left out.
                given = given[given.index.isin(rows["id"])]
            found[split] = pd.Series(align(given, rows, 1), pd.Index(rows["id"]), name="pred")
        return found

    def with_outside(self, scores: pd.DataFrame, split: str) -> pd.DataFrame:
        return scores.assign(**{name: given[split] for name, given in self.outside.items()})

    def combine(self, store: JobStore, scores: pd.DataFrame, split: str) -> pd.Series:
        """By id. A row that the stack was fitted on gets its cross-fitted score."""
        done = store[self.job]
        features = features_in(store[self.described[split]] if self.described else None)
        scores, rows = with_features(scores, self.splits.unlabelled(split), features)
        combined = Combiner.load(done.path()).predict(scores, rows, self.splits.task)
        found = pd.Series(combined, pd.Index(rows["id"]))
        if split == self.fitted_on:
            found.update(done.predictions()[0])
        return found

    def notes(self, store: JobStore) -> list[str]:
        notes = [
            f"The out-of-fold predictions of {name} are far better than any member's. If its "
            "model trained on those rows, the stack's weights and score are wrong."
            for name in store[self.job].record["too_good"]
        ]
        if self.outside:
            notes.append(
                "The saved model is without the outside predictions; the scores have them."
            )
        return notes
