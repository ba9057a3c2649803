"""What a run shows in the terminal. Results go to standard output, and all else to the error."""

import sys
from typing import Any

import pandas as pd
from rich.console import Console
from rich.table import Table

IN_NOTEBOOK = "ipykernel" in sys.modules
_PLAIN: dict[str, Any] = {
    "markup": False,
    "highlight": False,
    "emoji": False,
    "force_jupyter": False,
}
# A notebook shows the error stream as if something had failed.
log = Console(stderr=not IN_NOTEBOOK, soft_wrap=True, **_PLAIN)


def say(message: str) -> None:
    log.print(message)


def warn(message: str) -> None:
    log.print(message, style="yellow")


def show_table(frame: pd.DataFrame, title: str | None = None) -> None:
    table = Table(*map(str, frame.columns), title=title, title_justify="left", box=None)
    for row in frame.itertuples(index=False):
        table.add_row(*map(str, row))
    Console(**_PLAIN).print(table)


def duration(seconds: float) -> str:
    if seconds >= 4 * 3600:
        return f"{seconds / 3600:.1f} h"
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.1f} min"
