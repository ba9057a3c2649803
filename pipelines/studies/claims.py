"""A study's claims: that some of its rows are better than others."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from competition.analysis.statistics import verdict
from competition.tasks import Task
from pipelines.studies.comparison import difference
from pipelines.studies.tables import difference_text
from pipelines.studies.variants import Study

CLAIMS_NOTE = (
    "A claim's difference is the mean of its comparisons. It holds, or does not, where the 95% "
    "interval lies on one side of zero. The interval leaves out the spread between seeds."
)


def judged(
    study: Study, task: Task, predictions: Mapping[str, pd.DataFrame | None]
) -> list[dict[str, Any]]:
    """Each claim, by those of its comparisons whose two rows have `predictions`."""
    done = {name: rows for name, rows in predictions.items() if rows is not None}
    better = -1 if task.is_regression else 1
    claims = []
    for claim, compared in study.claims.items():
        ran = [both for both in compared if done.keys() >= set(both)]
        sides = ([done[both[side]] for both in ran] for side in (0, 1))
        test = difference(task, *map(_pooled, sides)) if ran else None
        outcome = "not run"
        if test:
            outcome = verdict(better * test["difference"], test["low"] * test["high"] > 0)
        counts = {"compared": len(ran), "of": len(compared)}
        claims.append({"claim": claim, "verdict": outcome, "test": test, **counts})
    return claims


def claims_table(study: Mapping[str, Any]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "claim": own["claim"],
            "verdict": own["verdict"],
            "difference": difference_text(own["test"]) if own["test"] else "",
            "p": f"{own['test']['p']:.3f}" if own["test"] else "",
            "comparisons": f"{own['compared']} of {own['of']}",
        }
        for own in study.get("claims", [])
    )


def _pooled(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """A row is paired within its own comparison, and resampled with its headline in all of them."""
    apart = (
        rows.assign(**{key: f"{number} " + rows[key] for key in ("id", "pair") if key in rows})
        for number, rows in enumerate(tables)
    )
    return pd.concat(apart, ignore_index=True)
