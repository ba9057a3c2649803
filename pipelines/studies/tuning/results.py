"""What a study leaves: its trials, the best recipe and two plots."""

from pathlib import Path

import optuna
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from omegaconf import OmegaConf
from optuna.trial import FrozenTrial, TrialState

from competition.data.export import write_csv
from pipelines.recipes.settings import Recipe

TUNED = "tuned.yaml"
FILES = (TUNED, "trials.csv", "history.png", "importance.png")


def finished(study: optuna.Study) -> list[FrozenTrial]:
    return study.get_trials(deepcopy=False, states=[TrialState.COMPLETE, TrialState.PRUNED])


def write_results(study: optuna.Study, best: Recipe, metric: str, title: str, folder: Path) -> None:
    described = f"{title}: trial {study.best_trial.number + 1} of {len(finished(study))}."
    tree = best.model_dump(mode="json", exclude_defaults=True)
    OmegaConf.save(tree | {"name": f"{best.name}-tuned", "description": described}, folder / TUNED)
    trials = pd.DataFrame(
        {
            "trial": trial.number + 1,
            "state": "failed" if "failure" in trial.user_attrs else trial.state.name.lower(),
            "folds": len(trial.intermediate_values),
            metric: trial.value,
            **trial.params,
        }
        for trial in finished(study)
    )
    write_csv(trials, folder / "trials.csv")
    _history(trials, metric, title).savefig(folder / "history.png", dpi=120)
    _importance(study, title).savefig(folder / "importance.png", dpi=120)


def _history(trials: pd.DataFrame, metric: str, title: str) -> Figure:
    figure = Figure((7, 4), layout="constrained")
    axes = figure.subplots()
    complete, pruned = (trials[trials["state"] == state] for state in ("complete", "pruned"))
    best = complete[metric].cummin() if metric == "rmse" else complete[metric].cummax()
    axes.step(complete["trial"], best, where="post", label="best so far")
    axes.plot(complete["trial"], complete[metric], "o", label="all folds")
    axes.plot(pruned["trial"], pruned[metric], "x", color="grey", label="pruned, on fewer folds")
    axes.set(xlabel="trial", ylabel=f"out-of-fold {metric}", title=title)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend()
    return figure


def _importance(study: optuna.Study, title: str) -> Figure:
    shares = {}
    if len({trial.value for trial in study.get_trials(states=[TrialState.COMPLETE])}) > 1:
        shares = optuna.importance.get_param_importances(
            study, params=list(study.trials[-1].params)
        )
    figure = Figure((7, 1.5 + 0.3 * len(shares)), layout="constrained")
    axes = figure.subplots()
    axes.barh(list(shares), list(shares.values()))
    axes.invert_yaxis()
    axes.set_xlabel("importance" if shares else "importance needs two complete trials that differ")
    figure.suptitle(title)
    return figure
