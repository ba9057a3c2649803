from pathlib import Path
from tempfile import TemporaryDirectory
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
    download: options.Download = False,
    out: Annotated[
        Path | None, Option(help="The study's folder.  [default: runs/NAME-tuning]")
    ] = None,
    store: options.Store = None,
    gpus: options.Gpus = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Search a recipe's settings out of fold, and write the best as a recipe."""
    from pipelines.config import load_recipe, parse_overrides
    from pipelines.executors import open_executor
    from pipelines.plan import Data
    from pipelines.store import JobStore
    from pipelines.tuning.space import load_space
    from pipelines.tuning.study import Objective, run_study

    names, settings = options.names_and_overrides(words)
    if len(names) != 1:
        raise FunnierError("Give one recipe to tune, such as: funnier tune quick --trials 20")
    recipe = load_recipe(names[0], parse_overrides(settings))
    if not (recipe.edits or recipe.pairs):
        raise FunnierError(f"The recipe {recipe.name} has no `edits` or `pairs` stage to tune.")
    searched = load_space(space, names[0], recipe)
    out = out or Path("runs") / f"{recipe.name}-tuning"
    with TemporaryDirectory() as scratch:
        source = Data(options.data_path(data, download))
        objective = Objective(recipe, searched, source, Path(scratch))
        with open_executor(JobStore(store or out / "jobs"), gpus, scheduler) as executor:
            run_study(objective, trials, out, executor)
