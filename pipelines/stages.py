"""What a run asks of each part of a recipe."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from pipelines.jobs import Job
from pipelines.store import JobStore


@dataclass
class Findings:
    scores: dict[str, dict[str, dict[str, Any]]] = field(default_factory=dict)
    """By task, then split: `n`, the metrics, and the main metric's `interval` and its `level`."""
    details: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def add(self, other: "Findings") -> None:
        self.scores |= other.scores
        self.details |= other.details
        self.notes += other.notes


class Stage(Protocol):
    """Making a stage reads its data and lists its jobs. It trains nothing and imports no torch."""

    jobs: list[Job]
    data_hashes: dict[str, str]
    notes: list[str]
    is_sample: bool

    def finish(self, store: JobStore, folder: Path) -> Findings:
        """Write predictions, tables and submissions into `folder`, from the finished jobs."""

    def save_model(self, store: JobStore, folder: Path) -> dict[str, str]:
        """Write this stage's parts of `model/` into `folder`, and say what each part is."""
