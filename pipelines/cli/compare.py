"""funnier compare"""

import json
from pathlib import Path
from string import ascii_uppercase
from typing import Annotated, Any

import typer

from competition.errors import FunnierError
from pipelines.cli import options


def compare(
    sides: Annotated[
        list[Path],
        typer.Argument(metavar="A B...", help="Run folders, CodaLab zips, or tables of id,pred."),
    ],
    gold: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Labelled rows.  [default: the run's dev or folds]"),
    ] = None,
    column: options.Columns = None,
    as_json: options.Json = False,
) -> None:
    """Test A against each other set of predictions, and list the settings that differ."""
    import pandas as pd

    from pipelines.engine.console import show_table
    from pipelines.studies import comparison

    if not 2 <= len(sides) <= len(ascii_uppercase):
        raise FunnierError(f"Give from 2 to {len(ascii_uppercase)} runs or files to compare.")
    first, *others = sides
    columns = options.named_columns(column)
    results = [comparison.compare(first, other, gold, columns) for other in others]
    settings = comparison.differing_settings(sides)
    if as_json:
        found = [{result["task"]: result for result in own} for own in results]
        typer.echo(json.dumps({"runs": found, "settings": settings} if others[1:] else found[0]))
        return
    for letter, other, own in zip(ascii_uppercase[1:], others, results, strict=False):
        for result in own:
            _show(result, first, letter, other)
    if settings:
        letters = list(ascii_uppercase[: len(sides)])
        table = pd.DataFrame(settings.values(), list(settings), letters, dtype=object).fillna("")
        show_table(table.reset_index(names="setting"), "Where the runs differ")


def _show(result: dict[str, Any], first: Path, letter: str, other: Path) -> None:
    from pipelines.recipes.scores import METRICS, SPLITS, TITLES
    from pipelines.studies.tables import difference_text

    metric, on = result["metric"], SPLITS.get(result["on"], result["on"])
    sample = " (sample: these are not results)" if result["sample"] else ""
    name = METRICS.get(metric, metric)
    typer.echo(f"{TITLES[result['task']]}, {name} on {result['n']:,} rows: {on}{sample}")
    typer.echo(f"  A       {result['a'][metric]:.4f}  {first}")
    typer.echo(f"  {letter}       {result['b'][metric]:.4f}  {other}")
    how = f"95% interval and p from resampling {result['resampled']}"
    typer.echo(f"  A - {letter}  {difference_text(result)}, p = {result['p']:.3f}; {how}")
    if result["left_out"]:
        typer.echo(f"  Left out {result['left_out']:,} rows that a run did not predict.")
