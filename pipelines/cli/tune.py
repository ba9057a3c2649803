"""funnier tune"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from competition.errors import FunnierError
from pipelines.cli import options


def tune(
    words: Annotated[
        list[str], Argument(metavar="RECIPE [key=value ...]", help="A shipped name or a YAML file.")
    ],
    trials: Annotated[int, Option(min=1, help="Finished trials in all, earlier ones included.")],
    space: Annotated[
        str | None, Option(help="A search space: a shipped name or a YAML file.")
    ] = None,
    data: options.DataPath = None,
    column: options.Columns = None,
    download: options.Download = False,
    out: Annotated[
        Path | None, Option(help="The study's folder.  [default: runs/NAME-tuning]")
    ] = None,
    store: options.Store = None,
    device: options.Device = "auto",
    gpus: options.Gpus = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Search a recipe's settings out of fold, and write the best as a recipe.

    Optuna's TPE sampler starts from the recipe's own settings. A key=value override fixes that
    setting. A trial trains fold by fold, with no all-data model, stack or student. Its score is the
    RMSE of the members' weighted mean, or the accuracy of their mean or fusion. Once three trials
    are complete, one that is behind their median after a fold is pruned. Pruned and failed trials
    count towards --trials. With --gpus or --scheduler, each worker runs one trial.

    Without --space, a recipe uses the space of its name in configs/spaces/, or else one around each
    member's lr, layer_decay, warmup and weight. Trials share their jobs, so `--space fusion --store
    runs/paper-short/jobs` tunes the fusion weights of a finished run with no training.

    The folder gets tuned.yaml, trials.csv, history.png, importance.png and Optuna's study.journal,
    in which the study is named funnier. The same command resumes a killed search, and a higher
    --trials extends it. Other data, settings, models or training code need another --out.
    """
    from pipelines.engine.store import JobStore
    from pipelines.recipes.config import flattened, load_recipe, parse_overrides, reached_by
    from pipelines.studies.tuning.search import Objective, search
    from pipelines.studies.tuning.space import load_space

    names, settings = options.names_and_overrides(words)
    if len(names) != 1:
        raise FunnierError("Give one recipe to tune, such as: funnier tune quick --trials 20")
    overrides = parse_overrides(settings)
    recipe = load_recipe(names[0], overrides)
    if not recipe.stages:
        raise FunnierError(f"The recipe {recipe.name} has no stage to tune.")
    fixed = {name for key, _ in flattened(overrides) for name in reached_by(recipe, key)}
    searched = load_space(space, names[0], recipe, fixed)
    place = options.workplace(
        data, download, device, gpus, scheduler, overrides.get("precision"), column
    )
    objective, out = (
        Objective(recipe, searched, place, fixed),
        out or Path(f"runs/{recipe.name}-tuning"),
    )
    store = store or out / "jobs"
    again = [*(["--data", str(place.path)] if place.path else []), "--store", str(store)]
    again += [word for given in column or [] for word in ("--column", given)]
    with options.executor(JobStore(store), gpus, scheduler) as executor:
        search(objective, trials, out, executor, again)
