"""funnier compare"""

import json
from pathlib import Path
from typing import Annotated

import typer

from pipelines.cli import options


def compare(
    a: Annotated[Path, typer.Argument(help="A run folder, a CodaLab zip, or a table of id,pred.")],
    b: Annotated[Path, typer.Argument(help="Another.")],
    gold: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Labelled rows.  [default: the run's dev or folds]"),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Test whether two sets of predictions differ, on the same rows."""
    from pipelines.recipes.scores import METRICS, SPLITS, TITLES
    from pipelines.studies import comparison
    from pipelines.studies.tables import difference_text

    results = comparison.compare(a, b, gold)
    if as_json:
        typer.echo(json.dumps({result["task"]: result for result in results}))
        return
    for result in results:
        metric, on = result["metric"], SPLITS.get(result["on"], result["on"])
        sample = " (sample: these are not results)" if result["sample"] else ""
        name = METRICS.get(metric, metric)
        typer.echo(f"{TITLES[result['task']]}, {name} on {result['n']:,} rows: {on}{sample}")
        typer.echo(f"  A       {result['a'][metric]:.4f}  {a}")
        typer.echo(f"  B       {result['b'][metric]:.4f}  {b}")
        how = f"95% interval and p from resampling {result['resampled']}"
        typer.echo(f"  A - B  {difference_text(result)}, p = {result['p']:.3f}; {how}")
        if result["left_out"]:
            typer.echo(f"  Left out {result['left_out']:,} rows that a run did not predict.")
