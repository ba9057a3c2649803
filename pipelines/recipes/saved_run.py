"""Reading what a run left in its folder, and nothing outside it."""

from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from competition.data.humicroedit import LAYOUTS, parse_edits, parse_pairs
from competition.data.plain import TEXTS, parse_texts
from competition.data.tables import Table, parse_numbers, read_table
from competition.errors import FunnierError
from competition.files import read_json
from competition.submission import SUBTASKS
from competition.tasks import RATINGS, TASKS, Task

FORMAT = 2
"""The newest version of the JSON files that we can read."""
SAVED_TASKS = (*SUBTASKS, "texts")
MEMBER_PREFIXES = ("member:", "classifier:")


def is_study(path: Path) -> bool:
    """The folder may hold JSON files of the user's."""
    try:
        return {"baseline", "caption", "rows"} <= set(read_json(path))
    except (OSError, ValueError, TypeError):
        return False


class SavedRun:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.metrics = self.json("metrics.json")
        self.studies = [
            self.json(n) for n in self.names("studies/*.json") if is_study(self.path(n))
        ]
        if not self.metrics and not self.studies:
            raise FunnierError(f"{folder} is not a run folder: it has no metrics.json or studies/.")
        self.predictions = cache(self._predictions)

    def names(self, pattern: str) -> list[str]:
        files = (path for path in self.folder.glob(pattern) if path.is_file())
        return sorted(path.relative_to(self.folder).as_posix() for path in files)

    def path(self, name: str) -> Path:
        path = self.folder / name
        if not path.resolve().is_relative_to(self.folder.resolve()):
            raise FunnierError(f"{path} leads out of the run folder, so it is not read.")
        return path

    def json(self, name: str) -> dict[str, Any]:
        """Empty if the run has no such file."""
        if not (path := self.path(name)).exists():
            return {}
        try:
            content = read_json(path)
            newer = content.get("format", FORMAT) > FORMAT
        except (ValueError, AttributeError, TypeError) as error:
            raise FunnierError(f"{path} is damaged: {error}") from error
        if newer:
            raise FunnierError(
                f"{path} has format {content['format']}, and this funnier reads up to {FORMAT}. "
                "Upgrade funnier."
            )
        return content

    def judge(self, task: str) -> Task:
        scores = self.metrics.get("scores", {}).get(task, {}).values()
        return RATINGS if task == "texts" and any("rmse" in own for own in scores) else TASKS[task]

    def _predictions(self, task: str, split: str) -> pd.DataFrame | None:
        """The task's rows, with `pred` and a column for each member."""
        if not (path := self.path(f"predictions/{task}-{split}.csv")).exists():
            return None
        table = read_table(path, {task: ("id", "pred", *(LAYOUTS | TEXTS)[task])})
        rows = {"edits": parse_edits, "pairs": parse_pairs, "texts": _parse_texts}[task](table)
        members = [name for name in table.frame if name.startswith(MEMBER_PREFIXES)]
        numbers = {name: parse_numbers(table, name) for name in ("pred", *members)}
        table.refuse(pd.isna(numbers["pred"]), "pred", "is empty")
        return pd.concat([rows, pd.DataFrame(numbers)], axis=1)


def _parse_texts(table: Table) -> pd.DataFrame:
    label, group = parse_numbers(table, "label"), parse_numbers(table, "group")
    return parse_texts(table).assign(label=label, headline=group)
