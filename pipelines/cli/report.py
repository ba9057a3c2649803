"""funnier report"""

from pathlib import Path
from typing import Annotated

import typer


def report(
    folder: Annotated[Path, typer.Argument(metavar="RUN_DIR", help="The folder of a run.")],
) -> None:
    """Build report.html from a run's saved files. Nothing trains.

    Every run and study does this by itself. The page is one file with no scripts. Its charts and
    errors come from dev, or else from the folds. A report.html of your own is never replaced.

    The official leaderboard, with the run in it, goes to leaderboard/subtask-N.md, .tex and .csv.
    The run gets a rank only if its data had labels for the whole official test set.
    """
    from pipelines.report import write_report

    typer.echo(write_report(folder))
