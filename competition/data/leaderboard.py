"""The test scores of the official entries, from CodaLab and Hossain et al. 2020."""

from pathlib import Path

import pandas as pd

PUBLISHED_DECIMALS = 5
_METRICS = {1: ["rmse"], 2: ["accuracy", "reward"]}


def leaderboard(subtask: int) -> pd.DataFrame:
    """rank, team ("" where we have no name) and the subtask's metrics, best first."""
    board = pd.read_csv(Path(__file__).with_suffix(".csv")).fillna({"team": ""})
    columns = ["rank", "team", *_METRICS[subtask]]
    return board.loc[board["subtask"] == subtask, columns].reset_index(drop=True)


def rank(subtask: int, test_score: float) -> int:
    """The place that an RMSE or an accuracy on the official test set would have taken."""
    board, score = leaderboard(subtask), round(test_score, PUBLISHED_DECIMALS)
    behind = board["rmse"] >= score if subtask == 1 else board["accuracy"] <= score
    return int((~behind).sum()) + 1
