"""What every kind of member does."""

from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from pydantic import Field

from competition.errors import FunnierError
from competition.settings import Settings
from competition.tasks import Task


class MemberSettings(Settings):
    """All that can change what a member learns. A recipe can set and tune each field."""

    kind: str = Field(
        "pretrained",
        description=(
            "`pretrained` or `probe`; for Unfun also `bow`, `lstm`, `transformer`, `surface` or "
            "`likelihood`; or your own."
        ),
    )

    def models(self) -> tuple[str, ...]:
        """The pretrained models that fitting loads, by hub name or folder."""
        return ()

    def code(self) -> tuple[Any, ...]:
        """The functions, and the names of modules, that these settings pick."""
        return ()

    def preparation(self) -> dict[str, Any] | None:
        """The settings that `prepare` reads. None for a member that prepares nothing."""
        return None


class BaseMember:
    """Fits on rows, saves itself, and predicts rows. Importing its file must not import torch."""

    Settings: ClassVar[type[MemberSettings]] = MemberSettings
    tasks: ClassVar[tuple[str, ...]] = ("edits", "pairs", "unfun", "texts")

    def __init__(self, task: Task, settings: Any) -> None:
        self.task, self.settings = task, settings
        self.progress = lambda done, total: None
        """Call it as the work goes on."""
        self.on_loss = lambda step, loss: None
        """Call it with the training loss, now and then."""
        self.on_the_way = lambda step, total: None
        """Call it after each step of `fit`, if `predict` can answer there."""
        self.scratch: Path | None = None
        """A folder that outlives a kill during `fit`."""
        self.prepared: list[Path] = []
        """The folders that `prepare` filled. They may lack some rows."""
        self.untrained: np.ndarray | None = None
        """The scores of `sample(rows)` before fitting, if any: a collapse shrinks them."""

    @classmethod
    def settings_class(cls, task: Task) -> type[MemberSettings]:
        return cls.Settings

    def prepare(self, rows: pd.DataFrame, folder: Path) -> dict[str, Any]:
        """Work that all folds share, on unlabelled rows. `folder` outlives a kill."""
        raise NotImplementedError

    def fit(self, rows: pd.DataFrame, seed: int) -> dict[str, Any] | None:
        """Learn `task.targets(rows)`, each by its `weight`. May return facts for the record."""
        raise NotImplementedError

    def predict(self, rows: pd.DataFrame) -> np.ndarray:
        """A score for each row; or [row, output], with the score first."""
        raise NotImplementedError

    def save(self, folder: Path) -> None:
        """Write what was learned, with no pickle. The settings are already there."""
        raise NotImplementedError

    def load(self, folder: Path) -> None:
        raise NotImplementedError

    def set_precision(self, precision: str) -> None:
        """The number type of `predict`, for a member that has a choice."""

    def count_cut(self, rows: pd.DataFrame) -> int:
        """How many of the rows are too long to be read whole."""
        return 0

    def outputs(self, rows: pd.DataFrame) -> np.ndarray:
        """`predict`, always as [row, output]."""
        if rows.empty:
            return np.zeros((0, 1))
        found = np.atleast_1d(np.asarray(self.predict(rows), dtype=float))
        if len(found) != len(rows):
            kind = self.settings.kind
            raise FunnierError(f"The member {kind} gave {len(found)} scores for {len(rows)} rows.")
        return found.reshape(len(rows), -1)

    def quietly(self, rows: pd.DataFrame) -> np.ndarray:
        """`outputs` in the course of other work, whose progress must not start again."""
        progress, self.progress = self.progress, lambda done, total: None
        try:
            return self.outputs(rows)
        finally:
            self.progress = progress

    def sample(self, rows: pd.DataFrame, count: int = 128) -> pd.DataFrame:
        """The training rows on which a fit is checked."""
        return self.task.drawn(rows, count)
