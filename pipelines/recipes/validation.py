"""The validation curve. A fit predicts a few held-out rows on its way, without their labels."""

from typing import Any

import numpy as np
import pandas as pd

from competition.members import BaseMember
from competition.tasks import Task

WATCHED_ROWS = 256
_POINTS = 5


class Watch:
    def __init__(self, member: BaseMember, rows: pd.DataFrame | None) -> None:
        self.member, self.rows, self.scores = member, rows, dict[int, list[float]]()
        if rows is not None:
            member.on_the_way = self._predict

    def _predict(self, step: int, total: int) -> None:
        if step * _POINTS // total > (step - 1) * _POINTS // total:
            assert self.rows is not None
            self.scores[step] = (
                np.nan_to_num(self.member.quietly(self.rows)[:, 0]).round(4).tolist()
            )

    def facts(self) -> dict[str, Any]:
        if self.rows is None or not self.scores:
            return {}
        return {"watched": {"ids": self.rows["id"].tolist(), "scores": list(self.scores.items())}}


def validation_curve(
    task: Task, record: dict[str, Any], watched: pd.DataFrame, labelled: pd.DataFrame
) -> list[tuple[int, float]]:
    """The task's metric by step. Empty if the fit, which may be an old one, watched other rows."""
    found = record.get("watched", {})
    if found.get("ids") != watched["id"].tolist():
        return []
    rows, curve = labelled[labelled["id"].isin(found["ids"])], []
    for step, scores in found["scores"]:
        answers = pd.Series(task.answers(np.array(scores)), found["ids"])
        counted, values = task.per_row(rows.assign(pred=rows["id"].map(answers)))
        if len(values):
            curve.append((step, round(task.metrics(counted, values)[task.metric], 5)))
    return curve
