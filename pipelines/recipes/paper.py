"""What a run or a study asks of each part of a recipe."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from competition.tasks import TASKS
from pipelines.engine.store import JobStore

if TYPE_CHECKING:
    from pipelines.recipes.saving import SavedPart
    from pipelines.recipes.stage import Stage

Tables = dict[str, pd.DataFrame]
"""By split."""


@dataclass
class Findings:
    scores: dict[str, dict[str, dict[str, Any]]] = field(default_factory=dict)
    """By task, then split: what `Task.evaluate` gives."""
    details: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    """The members and models that are unfit for their ensemble, and why."""
    has_collapsed: bool = False


class Paper:
    """The stages that share one corpus, and the files that a run writes for them."""

    def __init__(
        self,
        stages: Sequence["Stage"],
        data_hashes: dict[str, str],
        notes: list[str],
        is_sample: bool,
    ) -> None:
        self.stages, self.data_hashes, self.is_sample = stages, data_hashes, is_sample
        self.notes = [*notes, *(note for stage in stages for note in stage.notes)]
        self.jobs = [job for stage in stages for job in stage.jobs]
        self.keep = [job for stage in stages for job in stage.keep]
        self.constants: dict[str, float] = {}
        """By task, the answer that its scores are shown beside."""
        self.tasks = dict(TASKS)
        """What judges each task's tables."""

    def tables(self, store: JobStore, findings: Findings) -> dict[str, Tables]:
        """By task and split: the labelled rows, with `pred` and the members' scores."""
        raise NotImplementedError

    def finish(self, store: JobStore, folder: Path, findings: Findings) -> None:
        """Write predictions, tables and submissions into `folder`, from the finished jobs."""
        raise NotImplementedError

    def add_scores(self, store: JobStore, tables: dict[str, Tables], findings: Findings) -> None:
        """Those of the `tables`, and of the stages' other predictions of dev."""
        tables = {task: dict(splits) for task, splits in tables.items()}
        for stage in self.stages:
            for name, found in stage.side_tables(store).items():
                tables[stage.task.name][name] = with_labels(stage.splits.labelled("dev"), found)
        for task, splits in tables.items():
            for split, rows in splits.items():
                if scores := self.tasks[task].evaluate(rows, self.constants[task]):
                    findings.scores.setdefault(task, {})[split] = scores

    def add_to_model(
        self, store: JobStore, folder: Path, parts: Mapping[str, "SavedPart"], findings: Findings
    ) -> None:
        """Write what else belongs in `model/`, once its `parts` are saved there."""


def with_labels(rows: pd.DataFrame, by_id: pd.DataFrame) -> pd.DataFrame:
    return rows.join(by_id, on="id", how="inner").reset_index(drop=True)
