"""The stack: its two jobs, other people's predictions, and the scores that it gives."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from competition.clustering.clusters import ClusterSettings
from competition.ensemble.combiner import Combiner
from competition.ensemble.features import CLUSTERS, FEATURES, EditFeatures
from competition.ensemble.stacking import FOLDS, Kind, stack
from competition.errors import DivergedError, FunnierError
from competition.submission import align, read_predictions
from pipelines.jobs import Done, Job, Work
from pipelines.scores import score_rows
from pipelines.semeval.edit_tasks import Members, member_scores
from pipelines.semeval.settings import EditStageSettings, OutsideFiles
from pipelines.semeval.splits import HELD_OUT, Run, Splits, text_only
from pipelines.stages import Findings
from pipelines.store import JobStore

OWN = "own"
"""The folder of the combiner that reads our members only, for scoring new edits."""
# An error this far below our best member's suggests predictions that are not out of fold.
_TOO_GOOD = 0.85


def describe_edits(
    work: Work,
    edits: dict[str, pd.DataFrame],
    language_model: str,
    clusters: ClusterSettings,
) -> None:
    features = EditFeatures(language_model)
    features.fit_clusters(edits["oof"]["edit"].tolist(), clusters, work.folder / CLUSTERS)
    described = {
        split: (rows["id"].tolist(), features(rows, work.progress).to_numpy())
        for split, rows in edits.items()
    }
    work.save_predictions(described)


def fit_stack(
    work: Work,
    members: Members,
    outside: dict[str, pd.DataFrame],
    weights: dict[str, float],
    kinds: list[Kind],
    training: dict[str, pd.DataFrame],
    features: Done | None,
    seed: int,
    dev: pd.DataFrame | None = None,
) -> dict[str, Any]:
    """It is fitted out of fold, or on `dev` if that is given. It never gets a test label."""
    split, rows = ("oof", training["main"]) if dev is None else ("dev", dev)
    own = member_scores(members).scores[split]
    own = own[own.index.isin(rows["id"])]
    edits = with_features(rows, features, split).loc[own.index]
    if edits["headline"].nunique() < FOLDS:
        raise DivergedError(f"Fewer than {FOLDS} headlines have every member's held-out score.")
    graded = pd.concat([rows.assign(source=name) for name, rows in sorted(training.items())])
    theirs = {name: rows.set_index("id")["pred"] for name, rows in outside.items()}
    scores = own.assign(**theirs)
    stacked = stack(scores, edits, weights, kinds, graded, seed)
    stacked.combiner.save(work.folder)
    ours = stack(own, edits, weights, kinds, graded, seed) if outside else stacked
    ours.combiner.save(work.folder / OWN)
    work.save_predictions({split: (stacked.nested.index.tolist(), stacked.nested.to_numpy())})
    # The error that is left after rescaling, which the stack would do.
    errors = (1 - scores.corrwith(edits["grade"]) ** 2).clip(lower=0) ** 0.5
    return {
        "chosen": stacked.chosen,
        "candidates": stacked.candidates,
        "left_out": stacked.left_out,
        "too_good": [
            name for name in outside if errors[name] < _TOO_GOOD * errors[own.columns].min()
        ],
    }


def with_features(edits: pd.DataFrame, features: Done | None, split: str) -> pd.DataFrame:
    """The edits by id, with the FEATURES if a job computed them."""
    described = features.predictions(split) if features else None
    edits = edits.set_index("id")
    return edits if described is None else edits.join(described.set_axis(FEATURES, axis=1))


class Stack:
    def __init__(
        self,
        settings: EditStageSettings,
        splits: Splits,
        members: Mapping[str, Mapping[Run, Job]],
        fitted_on: Literal["oof", "dev"] = "oof",
    ) -> None:
        assert settings.stack
        self.settings, self.splits, self.fitted_on = settings.stack, splits, fitted_on
        on_dev = fitted_on == "dev"
        self.features = self._features() if "lightgbm" in self.settings.combiners else None
        self.outside = {
            name: self._read(name, files) for name, files in self.settings.outside.items()
        }
        inputs = {
            "members": {
                name: {run.name: job for run, job in jobs.items() if on_dev or run.fold is not None}
                for name, jobs in members.items()
            },
            "outside": {name: given["oof"].reset_index() for name, given in self.outside.items()},
            "weights": settings.weights(),
            "kinds": list(self.settings.combiners),
            "training": splits.without_dev(),
            "features": self.features,
            "seed": splits.recipe.seed,
        }
        if on_dev:
            inputs["dev"] = splits.dev_to_fit()
        self.job = Job("edits/stack", fit_stack, inputs)

    def _features(self) -> Job:
        model = self.settings.language_model
        edits = {split: text_only(rows) for split, rows in self._rows().items()}
        inputs = {"edits": edits, "language_model": model, "clusters": self.settings.clusters}
        return Job("edits/features", describe_edits, inputs, (model,))

    def _rows(self) -> dict[str, pd.DataFrame]:
        there = (split for split in HELD_OUT if split == "oof" or split in self.splits.frames)
        return {split: self.splits.labelled(split) for split in there}

    def _read(self, name: str, files: OutsideFiles) -> dict[str, pd.Series]:
        found = {}
        for split, rows in self._rows().items():
            if (path := getattr(files, split)) is None:
                raise FunnierError(
                    f"edits.stack.outside.{name}.{split} is missing: the stack needs these "
                    "predictions for every split that the data has."
                )
            given = read_predictions(Path(path))
            if split == "oof" and given.index.isin(rows["id"]).any():
                # Their file can have the training rows that we left out.
                given = given[given.index.isin(rows["id"])]
            found[split] = pd.Series(align(given, rows, 1), pd.Index(rows["id"]), name="pred")
        return found

    def with_outside(self, scores: pd.DataFrame, split: str) -> pd.DataFrame:
        return scores.assign(**{name: given[split] for name, given in self.outside.items()})

    def predict(self, store: JobStore, scores: pd.DataFrame, split: str) -> pd.Series:
        done = store[self.job]
        if (nested := done.predictions(split)) is not None:
            return nested[0]
        features = store[self.features] if self.features else None
        edits = with_features(text_only(self.splits.labelled(split)), features, split)
        combined = Combiner.load(done.path()).predict(scores, edits.loc[scores.index])
        return pd.Series(combined, scores.index)

    def scores_split(self, split: str) -> bool:
        """Dev's own score must stay held out, so a stack that was fitted there leaves it alone."""
        return not split == self.fitted_on == "dev"

    def report(self, store: JobStore, findings: Findings) -> None:
        done = store[self.job]
        if not done.failure and (nested := done.predictions("dev")) is not None:
            rows = self.splits.labelled("dev").join(nested[0].rename("pred"), on="id", how="inner")
            if scores := score_rows("edits", rows):
                findings.scores["edits"]["dev (stack, cross-validated)"] = scores

    def notes(self, store: JobStore) -> list[str]:
        notes = [
            f"The out-of-fold predictions of {name} are far better than any member's. If its "
            "model trained on those rows, the stack's weights and score are wrong."
            for name in store[self.job].record["too_good"]
        ]
        if self.fitted_on == "dev":
            notes.append(
                "The stack was fitted on dev, so the `dev` scores are those of the plain mean. "
                "The submission is the stack's."
            )
        if self.outside:
            notes.append(
                "The saved model is without the outside predictions; the scores have them."
            )
        return notes

    def save_features(self, store: JobStore, folder: Path) -> None:
        from competition.models.encoders import TransformerEncoder

        assert self.features
        TransformerEncoder.load(self.settings.language_model).save(folder)
        shutil.copyfile(store[self.features].path(CLUSTERS), folder / CLUSTERS)
