"""Tables of one value per id: predictions, and headlines with no edit."""

import numpy as np
import pandas as pd

from competition.data.humicroedit import coded_from_zero, refuse_long
from competition.data.ids import parse_ids, refuse_dates
from competition.data.tables import Table, listing, parse_numbers
from competition.errors import FunnierError

PREDICTIONS = {"predictions": ("id", "pred")}
TEXTS = {"texts": ("text",)}
_ANSWERS = "answer 1 if the first edit is funnier, and 2 if the second is"


def parse_predictions(table: Table) -> pd.Series:
    """Finite numbers by id. The series is named after the file, for messages."""
    refuse_dates(table, joined=table.frame["id"])
    ids, values = parse_ids(table), parse_numbers(table, "pred")
    table.refuse(np.isnan(values), "pred", "is not a finite number")
    return pd.Series(values, pd.Index(ids, name="id"), name=table.name)


def refuse_pair_predictions(predictions: pd.Series) -> None:
    """Say what is wrong with answers to subtask 2 that cannot have been meant."""
    values = predictions.to_numpy(dtype=float)
    wrong = predictions[~np.isin(values, (0, 1, 2))]
    if len(wrong):
        ids = listing(f"{name} ({value:g})" for name, value in wrong.items())
        problem = f"predictions that name neither edit, at ids: {ids}"
    elif len(values) and not values.any():
        problem = "every prediction is 0, a tie, which can never score"
    elif coded_from_zero(values):
        problem = "the predictions are coded 0/1, with no 2"
    else:
        return
    raise FunnierError(f"{predictions.name or 'predictions'}: {problem}. In subtask 2, {_ANSWERS}")


def parse_texts(table: Table) -> pd.DataFrame:
    """id and text."""
    refuse_long(table, "text")
    table.refuse(table.frame["text"] == "", "text", "is empty")
    return pd.DataFrame({"id": parse_ids(table), "text": table.frame["text"].tolist()})
