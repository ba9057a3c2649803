"""Tables of one value per id: predictions, and headlines with no edit."""

import numpy as np
import pandas as pd

from competition.data.humicroedit import refuse_long
from competition.data.ids import parse_ids, refuse_dates
from competition.data.tables import Table, parse_numbers

PREDICTIONS = {"predictions": ("id", "pred")}
TEXTS = {"texts": ("text",)}


def parse_predictions(table: Table) -> pd.Series:
    """Finite numbers by id. The series is named after the file, for messages."""
    refuse_dates(table)
    ids, values = parse_ids(table), parse_numbers(table, "pred")
    table.refuse(np.isnan(values), "pred", "is not a finite number")
    return pd.Series(values, pd.Index(ids, name="id"), name=table.name)


def parse_texts(table: Table) -> pd.DataFrame:
    """id and text."""
    refuse_long(table, "text")
    table.refuse(table.frame["text"] == "", "text", "is empty")
    return pd.DataFrame({"id": parse_ids(table), "text": table.frame["text"].tolist()})
