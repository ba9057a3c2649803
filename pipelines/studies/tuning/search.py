"""An Optuna study of a recipe's settings, scored out of fold."""

import shlex
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import optuna
import pandas as pd
from optuna.trial import TrialState

from competition.errors import CollapsedError, FunnierError
from competition.tasks import TASKS
from competition.tasks.task import beats_constant
from pipelines.engine.console import say, show_table
from pipelines.engine.executors import Executor
from pipelines.engine.jobs import Job, digest
from pipelines.engine.outputs import Outputs
from pipelines.engine.store import JobStore
from pipelines.recipes.config import flattened, overridden, reached_by
from pipelines.recipes.paper import Findings, Paper
from pipelines.recipes.plan import Workplace, check_models, naming_the_setting
from pipelines.recipes.scores import NO_BETTER
from pipelines.recipes.settings import STAGES, Recipe
from pipelines.studies.tuning import format_1
from pipelines.studies.tuning.journal import JOURNAL, open_study
from pipelines.studies.tuning.results import FILES, TUNED, finished, write_results
from pipelines.studies.tuning.space import Space

_OWNER = "tune"


class Objective:
    """A recipe's out-of-fold score, for given settings and a given number of folds.

    Its jobs get no dev or test label, and are those of a run with the same settings.
    """

    def __init__(
        self, recipe: Recipe, space: Space, place: Workplace, fixed: Collection[str] = ()
    ) -> None:
        """`fixed` names the settings that no trial changes."""
        self.recipe, self.space, self.place = recipe, space, place
        own = dict(flattened(recipe.model_dump()))
        searched = {name for key in space.settings for name in reached_by(recipe, key)}
        self.fixed = {name: own[name] for name in searched & set(fixed)}
        self.task = TASKS[space.stage(recipe)]
        if not recipe.grouped:
            raise FunnierError("Tuning needs grouped=true: random folds reward memorising.")
        self.folds = space.fold_count(recipe)
        for key, values in space.settings.items():
            for value in values.corners():
                self.with_settings({key: value})
        with naming_the_setting(recipe):
            self.task = self.paper({}, 1).tasks[self.task.name]

    def with_settings(self, settings: Mapping[str, Any], **last: Any) -> Recipe:
        # A study of format 1 may have drawn a setting that is gone.
        tried = {key: value for key, value in settings.items() if key in self.space.settings}
        tree = overridden(self.recipe.model_dump(), tried, "space").model_dump()
        return overridden(tree, {**self.fixed, **last}, "space")

    def paper(self, settings: Mapping[str, Any], folds: int) -> Paper:
        own: dict[str, Any] = {
            "cv_folds": folds,
            "full_runs": 0,
            "keep_weights": False,
            "stack": None,
            "student": None,
        }
        if self.task.name == "pairs" and self.recipe.stages["pairs"].stack:
            own["stack"] = {"combiners": ["mean"]}  # no stack at all would mean the fusion
        stages = dict.fromkeys(STAGES) | {self.task.name: own}
        recipe = self.with_settings(settings, keep_members=False, **stages)
        return self.place.paper(recipe, self.task.name, whole=False)

    def weights_to_keep(self, paper: Paper) -> list[Job]:
        """Those that a run of the tuned recipe would ask for."""
        settings = self.recipe.stages[self.task.name]
        models = paper.stages[0].models.items()
        if settings.student or self.recipe.keep_members:
            return [model.fit for _, model in models]
        saves_a_fold = settings.keep_weights and not settings.full_runs
        return [model.fit for slot, model in models if saves_a_fold and not slot.subset.fold]

    def scores(self, paper: Paper, store: JobStore) -> dict[str, Any]:
        """Raises if a model failed: the score would then be of other rows, or fewer members."""
        for job in paper.jobs:
            store[job].path()
        findings = Findings()
        rows = paper.tables(store, findings)[self.task.name].get("oof")
        if findings.has_collapsed:
            raise CollapsedError(" ".join(f"{n}: {why}." for n, why in findings.left_out.items()))
        if rows is None or not (found := self.task.evaluate(rows, paper.constants[self.task.name])):
            raise FunnierError("It predicted no labelled row.")
        return found

    def own_settings(self) -> dict[str, Any]:
        """The recipe's values, where the space has them."""
        own, space = dict(flattened(dict(self.recipe))), self.space.settings
        return {key: own[key] for key in space if key in own and space[key].holds(own[key])}


@dataclass
class _Running:
    trial: optuna.Trial
    settings: dict[str, Any]
    folds_done: int = 0


def search(
    objective: Objective, trials: int, out: Path, executor: Executor, run_options: list[str]
) -> None:
    """Go on until `trials` have finished, those of earlier calls included."""
    recipe, store = objective.recipe, executor.store
    with naming_the_setting(recipe):
        first = objective.paper({}, 1)
        if not first.jobs:
            raise FunnierError("No member has the setup `ours`, so there is nothing to tune.")
        check_models(first.jobs)
        identity = {
            "data": digest(first.data_hashes),
            "search settings": digest(objective.space),
            "recipe settings": digest([recipe.model_dump(exclude={"description"})]),
            "models or code": digest([job for job in first.jobs if not job.reads_weights_of]),
        }
    outputs = Outputs(out, _OWNER, FILES, is_recognised=(out / JOURNAL).exists())
    outputs.check()

    def earlier_identity(study: optuna.Study) -> dict[str, str]:
        return {"data": identity["data"]} | format_1.identity(recipe, objective.space, study)

    with open_study(out, identity, earlier_identity, objective.task.is_regression) as (study, left):
        if not study.trials:
            study.enqueue_trial(objective.own_settings())
        elif done := len(finished(study)):
            say(f"Going on after {done} finished trial(s).")
        running: list[_Running] = []
        held: dict[str, Job] = {}
        while (wanted := trials - len(finished(study))) > 0:
            while len(running) < min(executor.slots, wanted):
                running.append(_start(study, left, objective))
            papers = [objective.paper(own.settings, own.folds_done + 1) for own in running]
            # A fit that is done stays done: its weights are no reason to train it again.
            keep = [j for p in papers for j in objective.weights_to_keep(p) if not store.find(j)]
            executor.run([job for paper in papers for job in paper.jobs], keep, _OWNER)
            held |= {job.key: job for job in keep} | _best_weights(study, objective)
            going = [
                (own, paper)
                for own, paper in zip(running, papers, strict=True)
                if _goes_on(study, own, objective, paper, store)
            ]
            running = [own for own, _ in going]
            needed = {job.key for _, paper in going for job in paper.jobs}
            for key in held.keys() - needed - _best_weights(study, objective).keys():
                store.release(held.pop(key), _OWNER)
        _publish(study, objective, outputs, first.is_sample, run_options)


def _best_weights(study: optuna.Study, objective: Objective) -> dict[str, Job]:
    if not study.get_trials(deepcopy=False, states=[TrialState.COMPLETE]):
        return {}
    paper = objective.paper(study.best_params, objective.folds)
    return {job.key: job for job in objective.weights_to_keep(paper)}


def _start(study: optuna.Study, interrupted: list[optuna.Trial], objective: Objective) -> _Running:
    """An interrupted trial keeps the values that it drew, and its finished jobs."""
    trial = interrupted.pop(0) if interrupted else study.ask()
    # Seeded by trial, or a resumed study would draw its first values again.
    study.sampler = optuna.samplers.TPESampler(seed=objective.recipe.seed + trial.number)
    space = objective.space.settings
    return _Running(trial, {key: space[key].draw(trial, key) for key in sorted(space)})


def _goes_on(
    study: optuna.Study, own: _Running, objective: Objective, paper: Paper, store: JobStore
) -> bool:
    trial, label, metric = own.trial, f"Trial {own.trial.number + 1}", objective.task.metric
    own.folds_done += 1
    try:
        scores = objective.scores(paper, store)
    except FunnierError as error:
        trial.set_user_attr("failure", str(error))
        study.tell(trial, state=TrialState.PRUNED)
        say(f"{label} failed. {error}")
        return False
    if own.folds_done not in study.get_trials(deepcopy=False)[trial.number].intermediate_values:
        trial.report(scores[metric], own.folds_done)
    if own.folds_done == objective.folds:
        trial.set_user_attr("constant", scores["constant"])
        study.tell(trial, scores[metric])
        say(f"{label}: {metric} {scores[metric]:.4f}")
    elif trial.should_prune():
        study.tell(trial, state=TrialState.PRUNED)
        say(f"{label}: pruned after {own.folds_done} fold(s), at {metric} {scores[metric]:.4f}")
    else:
        return True
    return False


def _publish(
    study: optuna.Study, objective: Objective, outputs: Outputs, is_sample: bool, options: list[str]
) -> None:
    if not study.get_trials(states=[TrialState.COMPLETE]):
        raise FunnierError(f"Every trial failed. {finished(study)[0].user_attrs['failure']}")
    best, metric = study.best_trial, objective.task.metric
    title = f"Tuning of {objective.recipe.name}" + " on the sample" * is_sample
    with outputs.publishing() as folder:
        write_results(study, objective.with_settings(best.params), metric, title, folder)
    show_table(
        pd.DataFrame(best.params.items(), columns=["setting", "best value"], dtype=object), title
    )
    if gone := sorted(best.params.keys() - objective.space.settings.keys()):
        say(f"That trial also drew {', '.join(gone)}, which is gone; {TUNED} is without it.")
    scores, beside = {metric: best.value} | best.user_attrs, ""
    if "constant" in scores:
        beside = f"; a constant has {scores['constant']:.4f}"
        beside += "" if beats_constant(scores) else f", so it {NO_BETTER}"
    command = shlex.join(["funnier", "run", str(outputs.folder / TUNED), *options])
    say(
        f"Trial {best.number + 1} of {len(finished(study))} is best, with out-of-fold {metric} "
        f"{best.value:.4f}{beside}. The best of many flatters itself, so try it on dev:\n{command}"
    )
