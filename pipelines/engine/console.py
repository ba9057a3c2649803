"""What a run shows in the terminal. Results go to standard output, and all else to the error."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import pandas as pd
from rich import progress as bars
from rich.console import Console
from rich.table import Table

_log = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
_LOG_EVERY_SECONDS = 60


def say(message: str) -> None:
    _log.print(message)


def warn(message: str) -> None:
    _log.print(message, style="yellow")


def show_table(frame: pd.DataFrame, title: str | None = None) -> None:
    table = Table(*map(str, frame.columns), title=title, title_justify="left", box=None)
    for row in frame.itertuples(index=False):
        table.add_row(*map(str, row))
    Console(markup=False, highlight=False, emoji=False).print(table)


def duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.1f} min"


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yields `report(done, total)`. In a log file it writes a line a minute instead."""
    label_column = bars.TextColumn("{task.description}", markup=False)
    columns = label_column, bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeRemainingColumn()
    with bars.Progress(*columns, console=_log, transient=True, disable=not _log.is_terminal) as bar:
        task, logged = bar.add_task(label, total=None), time.monotonic()

        def report(done: int, total: int) -> None:
            nonlocal logged
            if total != bar.tasks[0].total:
                bar.reset(task, total=total, completed=done)
            bar.update(task, completed=done)
            left = bar.tasks[0].time_remaining
            if not _log.is_terminal and left and time.monotonic() - logged > _LOG_EVERY_SECONDS:
                logged = time.monotonic()
                say(f"{label}: step {done} of {total}, {duration(left)} left")

        yield report
