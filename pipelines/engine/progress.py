"""How far a job is: a bar in a terminal, one changing line in a notebook, or lines in a log."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from rich import progress as bars

from pipelines.engine.console import IN_NOTEBOOK, duration, log, say

_SECONDS_BETWEEN_LINES = 1 if IN_NOTEBOOK else 60


class Report:
    """What a job tells as it runs. This one shows nothing."""

    def __call__(self, done: int, total: int) -> None:
        pass

    def phase(self, name: str) -> None:
        pass

    def loss(self, step: int, value: float) -> None:
        pass


class _Shown(Report):
    def __init__(self, label: str, bar: bars.Progress, logs: Path | None, held: ExitStack) -> None:
        self._label, self._bar, self._logs, self._held = label, bar, logs, held
        self._task = bar.add_task(label, total=None)
        self._phase, self._loss, self._width = "", "", 0
        self._shown, self._writer = time.monotonic(), None
        self._start: tuple[float, int] | None = None

    def phase(self, name: str) -> None:
        self._phase, self._loss, self._start = f", {name}", "", None
        self._bar.update(self._task, description=self._label + self._phase)

    def loss(self, step: int, value: float) -> None:
        self._loss = f", loss {value:.3f}"
        if self._logs:
            self._writer = self._writer or self._held.enter_context(_writer(self._logs))
            self._writer.add_scalar("loss", value, step)

    def __call__(self, done: int, total: int) -> None:
        now, text = time.monotonic(), self._label + self._phase + self._loss
        started, first = self._start = self._start or (now, done)
        if done > first:
            text += f", {duration((now - started) * (total - done) / (done - first))} left"
        self._bar.update(self._task, completed=done, total=total, description=text)
        if not log.is_terminal and now - self._shown > _SECONDS_BETWEEN_LINES:
            self._shown, text = now, f"{text} ({done:,} of {total:,})"
            self.rewrite(text) if IN_NOTEBOOK else say(text)

    def rewrite(self, text: str) -> None:
        if text or self._width:
            print(f"\r{text:<{self._width}}", end="" if text else "\r", file=log.file, flush=True)
        self._width = len(text)


@contextmanager
def showing(label: str, logs: Path | None = None) -> Iterator[Report]:
    """`logs` is a folder for TensorBoard."""
    text = bars.TextColumn("{task.description}", markup=False)
    columns = bars.BarColumn(20), bars.MofNCompleteColumn(), text
    bar = bars.Progress(*columns, console=log, transient=True, disable=not log.is_terminal)
    with bar, ExitStack() as held:
        report = _Shown(label, bar, logs, held)
        held.callback(report.rewrite, "")
        yield report


def _writer(folder: Path) -> Any:
    from torch.utils.tensorboard import SummaryWriter

    return SummaryWriter(folder, flush_secs=10)
