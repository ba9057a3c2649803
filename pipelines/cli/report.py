"""funnier report"""

from pathlib import Path
from typing import Annotated

import typer


def report(
    folder: Annotated[Path, typer.Argument(metavar="RUN_DIR", help="The folder of a run.")],
) -> None:
    """Build report.html from a run's saved files. Nothing trains."""
    from pipelines.report import write_report

    typer.echo(write_report(folder))
