"""An Optuna study of a recipe's settings, scored out of fold."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import optuna
import pandas as pd
from omegaconf import OmegaConf
from optuna.trial import TrialState

from competition.data.corpus import TRAINING, Corpus
from competition.ensemble.screening import COLLAPSED
from competition.errors import FunnierError
from pipelines.config import flattened, load_recipe
from pipelines.console import say, show_table
from pipelines.executors import Executor
from pipelines.jobs import digest, in_order
from pipelines.outputs import Outputs
from pipelines.plan import Data, naming_the_setting
from pipelines.recipe import Recipe
from pipelines.scores import per_row
from pipelines.semeval.stage import SemEvalStage
from pipelines.stages import Findings
from pipelines.store import JobStore
from pipelines.tuning.journal import open_study
from pipelines.tuning.results import FILES, TUNED, finished, write_results
from pipelines.tuning.space import Space

# What a trial leaves out. Its fold jobs are still those of a run with the same settings.
_TRIAL = {
    "edits": {
        "pairs": None,
        "edits.full_runs": 0,
        "edits.keep_weights": False,
        "edits.stack": None,
        "edits.student": None,
    },
    "pairs": {"edits": None, "pairs.full_runs": 1},
}


class Objective:
    """A recipe's out-of-fold score, for given settings and a given number of folds."""

    def __init__(self, recipe: Recipe, space: Space, data: Data, scratch: Path) -> None:
        self.recipe, self.space, self.task = recipe, space, space.task(recipe)
        if not getattr(recipe, self.task):
            raise FunnierError(f"The recipe {recipe.name} has no `{self.task}` stage to tune.")
        if not recipe.grouped:
            raise FunnierError("Tuning needs grouped=true: random folds reward memorising.")
        self.folds = space.fold_count(recipe)
        self.metric = "rmse" if self.task == "edits" else "accuracy"
        # A copy, so that an edit to the user's file cannot reach a running study.
        self._file = scratch / "recipe.yaml"
        OmegaConf.save(recipe.model_dump(), self._file)
        for key, values in space.settings.items():
            for value in values.corners():
                self.with_settings({key: value})
        self._path = data.path_for(recipe)
        self.corpus = _without_held_out_labels(data.corpus(self._path))

    def with_settings(self, settings: Mapping[str, Any]) -> Recipe:
        try:
            return load_recipe(str(self._file), settings)
        except FunnierError as error:
            raise FunnierError(str(error).replace(f"recipe {self._file}", "space")) from None

    def stage(self, settings: Mapping[str, Any], folds: int) -> SemEvalStage:
        only = {**_TRIAL[self.task], f"{self.task}.cv_folds": folds, "keep_members": False}
        stage = SemEvalStage(self.with_settings({**settings, **only}), self.corpus, self._path)
        stage.drop_all_data_classifiers()
        return stage

    def score(self, stage: SemEvalStage, store: JobStore) -> float:
        """Raises if a model failed: the score would then be of other rows, or fewer members."""
        for job in stage.jobs:
            store[job].path()
        findings = Findings()
        rows = stage.tables(store, findings)[self.task]["oof"]
        for name, reason in findings.details.get("stack", {}).get("left_out", {}).items():
            if reason == COLLAPSED:
                raise FunnierError(f"{name}: {reason}.")
        for member in findings.details.get("pair_classifiers", {}).get("members", []):
            if "near-constant" in (member["left_out"] or ""):
                raise FunnierError(f"{member['name']} is {member['left_out']}.")
        _, values, transform = per_row(self.task, rows)
        return float((transform or float)(values.mean()))

    def own_settings(self) -> dict[str, Any]:
        """The recipe's values, where the space has them."""
        own, space = dict(flattened(dict(self.recipe))), self.space.settings
        return {key: own[key] for key in space if key in own and space[key].holds(own[key])}


@dataclass
class _Running:
    trial: optuna.Trial
    settings: dict[str, Any]
    folds_done: int = 0


def run_study(objective: Objective, trials: int, out: Path, executor: Executor) -> None:
    """Go on until `trials` have finished, those of earlier calls included."""
    recipe, outputs = objective.recipe, Outputs(out, "tune")
    outputs.check(FILES)
    with naming_the_setting(recipe):
        first = objective.stage({}, 1)
        identity = {
            "data": digest(first.data_hashes),
            "search settings": digest(objective.space),
            "recipe settings": digest([recipe.model_dump(exclude={"description"})]),
            "models or code": digest(in_order(first.jobs)),
        }
    with open_study(out, identity, objective.metric == "rmse") as (study, interrupted):
        if not study.trials:
            study.enqueue_trial(objective.own_settings())
        elif done := len(finished(study)):
            say(f"Going on after {done} finished trial(s).")
        running: list[_Running] = []
        while (wanted := trials - len(finished(study))) > 0:
            while len(running) < min(executor.slots, wanted):
                running.append(_start(study, interrupted, objective))
            stages = [objective.stage(own.settings, own.folds_done + 1) for own in running]
            executor.run(job for stage in stages for job in stage.jobs)
            running = [
                own
                for own, stage in zip(running, stages, strict=True)
                if _goes_on(study, own, objective, stage, executor.store)
            ]
        _publish(study, objective, outputs)


def _start(study: optuna.Study, interrupted: list[optuna.Trial], objective: Objective) -> _Running:
    """An interrupted trial keeps the values that it drew, and its finished jobs."""
    trial = interrupted.pop(0) if interrupted else study.ask()
    # Seeded by trial, or a resumed study would draw its first values again.
    study.sampler = optuna.samplers.TPESampler(seed=objective.recipe.seed + trial.number)
    space = objective.space.settings
    return _Running(trial, {key: space[key].draw(trial, key) for key in sorted(space)})


def _goes_on(
    study: optuna.Study, own: _Running, objective: Objective, stage: SemEvalStage, store: JobStore
) -> bool:
    trial, label = own.trial, f"Trial {own.trial.number + 1}"
    own.folds_done += 1
    try:
        score = objective.score(stage, store)
    except FunnierError as error:
        trial.set_user_attr("failure", str(error))
        study.tell(trial, state=TrialState.PRUNED)
        say(f"{label} failed. {error}")
        return False
    if own.folds_done not in study.get_trials(deepcopy=False)[trial.number].intermediate_values:
        trial.report(score, own.folds_done)
    if own.folds_done == objective.folds:
        study.tell(trial, score)
        say(f"{label}: {objective.metric} {score:.4f}")
    elif trial.should_prune():
        study.tell(trial, state=TrialState.PRUNED)
        say(f"{label}: pruned after {own.folds_done} fold(s), at {objective.metric} {score:.4f}")
    else:
        return True
    return False


def _publish(study: optuna.Study, objective: Objective, outputs: Outputs) -> None:
    if not study.get_trials(states=[TrialState.COMPLETE]):
        raise FunnierError(f"Every trial failed. {finished(study)[0].user_attrs['failure']}")
    best = study.best_trial
    title = f"Tuning of {objective.recipe.name}" + (" on the sample" * objective.corpus.is_sample)
    with outputs.publishing() as folder:
        write_results(study, objective.with_settings(best.params), objective.metric, title, folder)
    show_table(
        pd.DataFrame(best.params.items(), columns=["setting", "best value"], dtype=object), title
    )
    say(
        f"Trial {best.number + 1} of {len(finished(study))} is best, with out-of-fold "
        f"{objective.metric} {best.value:.4f}. The best of many flatters itself, so check it on "
        f"dev: funnier run {outputs.folder / TUNED}"
    )


def _without_held_out_labels(corpus: Corpus) -> Corpus:
    def blanked(split: str, rows: pd.DataFrame) -> pd.DataFrame:
        labels = [] if split in TRAINING else rows.filter(regex="^(grade|label)").columns
        return rows.assign(**{name: "" if "grades" in name else np.nan for name in labels})

    edits, pairs = ({s: blanked(s, r) for s, r in f.items()} for f in (corpus.edits, corpus.pairs))
    return replace(corpus, edits=edits, pairs=pairs)
