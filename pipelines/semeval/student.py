"""The student: one small model that learns the ensemble's scores."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from competition.data.grades import MAX_GRADE
from competition.ensemble.combiner import Combiner
from competition.ensemble.features import CLUSTERS, EditFeatures
from competition.models.extra_edits import transfer_edits
from competition.models.settings import ModelSettings
from pipelines.fitting import fit
from pipelines.jobs import Done, Job, Work
from pipelines.scores import score_rows
from pipelines.semeval.edit_tasks import (
    TRANSFER,
    Members,
    graded_examples,
    member_scores,
    scored_examples,
    to_predict,
)
from pipelines.semeval.settings import EditStageSettings, StudentSettings
from pipelines.semeval.splits import Run, Splits, text_only
from pipelines.semeval.stack import OWN, Stack
from pipelines.stages import Findings
from pipelines.store import JobStore


def train_student(
    work: Work,
    settings: ModelSettings,
    form: str,
    judge_weights: bool,
    centre_funlines: bool,
    training: dict[str, pd.DataFrame],
    transfer: pd.DataFrame,
    teachers: Members,
    weights: dict[str, float],
    held_out: dict[str, pd.DataFrame],
    seed: int,
    stack: Done | None = None,
    features: Done | None = None,
    language_model: str = "",
) -> dict[str, Any]:
    scores = member_scores(teachers).scores[TRANSFER]
    edits = transfer.set_index("id", drop=False).loc[scores.index]
    if stack and not stack.failure:
        combiner = Combiner.load(stack.path(OWN))
    else:
        combiner = Combiner.mean({name: weights[name] for name in sorted(scores)})
    if combiner.trees and features:
        describe = EditFeatures(language_model, features.path(CLUSTERS))
        edits = edits.join(describe(edits, work.progress))
    examples = graded_examples(training, form, judge_weights, centre_funlines)
    examples += scored_examples(edits, combiner.predict(scores, edits), form, 1.0)
    return fit(work, settings, examples, to_predict(held_out, form), seed, keep=True)


def transfer_shares(
    settings: StudentSettings, splits: Splits, runs: list[Run]
) -> dict[Run, pd.DataFrame]:
    """The transfer set, shared out among the runs that will score it.

    One pass of each member then covers it, however many folds there are. A fold's models get that
    fold's headlines, which they have not memorised. No model that saw dev teaches.
    """
    teachers = [run for run in runs if run.fold is not None] or runs
    graded = pd.concat(splits.without_dev().values())
    edits = transfer_edits(graded, settings.new_edits, splits.recipe.seed)
    fold = edits["headline"].map(splits.fold_of)
    in_turn = pd.factorize(edits["headline"])[0] % len(teachers)
    teacher = fold.where(fold < len(teachers), in_turn)
    return {run: edits[teacher == number] for number, run in enumerate(teachers)}


class Student:
    def __init__(
        self,
        settings: EditStageSettings,
        splits: Splits,
        shares: Mapping[Run, pd.DataFrame],
        members: Mapping[str, Mapping[Run, Job]],
        stack: Stack | None,
    ) -> None:
        assert settings.student
        self.settings, self.dev = settings.student, splits.frames.get("dev")
        inputs = {
            "settings": self.settings.for_model(),
            "form": self.settings.form,
            "judge_weights": self.settings.judge_weights,
            "centre_funlines": settings.centre_funlines,
            "training": splits.without_dev(),
            "transfer": pd.concat(shares.values()),
            "teachers": {n: {run.name: jobs[run] for run in shares} for n, jobs in members.items()},
            "weights": settings.weights(),
            "held_out": {} if self.dev is None else {"dev": text_only(self.dev)},
            "seed": splits.recipe.seed,
        }
        models = [self.settings.encoder]
        if stack and stack.fitted_on != "dev":  # dev scores the student
            inputs |= {"stack": stack.job, "features": stack.features}
            if stack.features:
                inputs["language_model"] = stack.settings.language_model
                models.append(stack.settings.language_model)
        self.job = Job("edits/student", train_student, inputs, tuple(models))

    def report(self, store: JobStore, findings: Findings) -> None:
        done = store[self.job]
        if self.dev is not None and not done.failure:
            given = done.predictions("dev")
            assert given is not None
            pred = self.dev["id"].map(given[0].astype(float)).clip(0, MAX_GRADE)
            if scores := score_rows("edits", self.dev.assign(pred=pred)):
                findings.scores["edits"]["dev (student)"] = scores
