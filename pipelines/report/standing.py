"""A run beside the official entries. Only a score on the official test set gets a rank."""

import hashlib
from collections.abc import Iterable
from typing import Any, NamedTuple

import pandas as pd

from competition.data.leaderboard import leaderboard, rank
from competition.tasks.task import main_metric
from pipelines.recipes.saved_run import SUBTASKS, SavedRun
from pipelines.recipes.scores import METRICS, SPLITS

# The number of rows in each official test file, and the fingerprint of its ids.
OFFICIAL_TEST = {"edits": (3024, "0ce9de6402ba581f"), "pairs": (2960, "5bc93d79d812bcea")}


class Standing(NamedTuple):
    board: pd.DataFrame
    """As text, best first. An unranked run comes after the entries."""
    position: int
    """The run's row in the board."""
    rank: int | None
    caption: str


def fingerprint(ids: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(sorted(ids)).encode()).hexdigest()[:16]


def standing(run: SavedRun, task: str) -> Standing | None:
    scores = run.metrics.get("scores", {}).get(task, {})
    official = "test" in scores and _is_official_test(run, task)
    split = "test" if official else next((s for s in ("dev", "oof", "test") if s in scores), None)
    if split is None:
        return None
    entries, score = leaderboard(SUBTASKS[task]), scores[split]
    metrics = list(entries.columns[2:])
    rows = [
        _line(str(entry["rank"]), entry["team"], "official test", entry, metrics)
        for entry in entries.to_dict("records")
    ]
    name, on = f"this run ({run.metrics['recipe']})", SPLITS.get(split, split)
    caption = "Official entries, from CodaLab and Hossain et al. 2020. "
    if official:
        place = rank(SUBTASKS[task], score[main_metric(score)])
        rows.insert(place - 1, _line(f"({place})", name, "official test", score, metrics))
        caption += f"On the official test set, this run would have taken place {place}."
        return Standing(pd.DataFrame(rows), place - 1, place, caption)
    on = f"sample {on}" if run.metrics["sample"] else "own test file" if split == "test" else on
    rows.append(_line("not ranked", name, on, score, metrics))
    caption += f"This run is not ranked: its score ({on}) is not from the official test set."
    return Standing(pd.DataFrame(rows), len(entries), None, caption)


def _is_official_test(run: SavedRun, task: str) -> bool:
    if run.metrics["sample"] or (rows := run.predictions(task, "test")) is None:
        return False
    labelled = rows[rows["grade" if task == "edits" else "label"].notna()]
    return (len(labelled), fingerprint(rows["id"])) == OFFICIAL_TEST[task]


def _line(place: str, team: str, on: str, score: Any, metrics: list[str]) -> dict[str, str]:
    values = {METRICS.get(m, m): f"{score[m]:.5f}" if m in score else "" for m in metrics}
    return {"rank": place, "entry": team or "(no name)", "scored on": on} | values
