"""The split that a file's name or a `split` column gives."""

import re

import pandas as pd

from competition.data.tables import Table
from competition.errors import FunnierError

_NAMES = (
    dict.fromkeys(("train", "training"), "train")
    | dict.fromkeys(("dev", "devel", "development", "val", "valid", "validation"), "dev")
    | dict.fromkeys(("test", "testing"), "test")
    | {"funlines": "funlines"}
)


def named_split(name: str) -> str:
    """train, dev, test, funlines or "": from the file's name, or else from its nearest folder."""
    for part in reversed(name.split("/")):
        if len(splits := _splits_in(part)) > 1:
            raise FunnierError(
                f"{name}: the name says both {' and '.join(sorted(splits))}; rename it"
            )
        if splits:
            return splits.pop()
    return ""


def row_splits(table: Table, default: str) -> pd.Series:
    """Each row's split. `default` is that of the file's name, and serves where a row has none."""
    if (cells := table.get("split")) is None:
        return pd.Series(default, table.frame.index)
    named = {cell: _NAMES.get(cell.lower().removeprefix("train_")) for cell in set(cells)}
    splits = cells.map(named | {"": default})
    table.refuse(splits.isna(), "split", "must be train, dev, validation, test, funlines or blank")
    if default in ("dev", "test"):
        trained = splits.isin(("train", "funlines"))
        table.refuse(trained, "split", f"contradicts the file's name, which says {default}")
    return splits.replace("train", "funlines") if default == "funlines" else splits


def file_splits(table: Table, name: str, is_alone: bool, has_others: bool) -> pd.Series:
    """Of a table that was found under `name`, beside others of its kind or not."""
    default = "" if is_alone else named_split(name)
    if has_others and not default and table.get("split") is None:
        raise FunnierError(
            f"{table.name}: nothing says what these {table.kind} are for. Put train, dev or test "
            "in its name or in a `split` column, or move it out"
        )
    return row_splits(table, default or "train")


def _splits_in(part: str) -> set[str]:
    words = re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", part.replace("FunLines", "Funlines"))
    splits = {_NAMES.get(re.sub("(set|data)$", "", word.lower()), "") for word in words} - {""}
    return splits - {"train"} if "funlines" in splits else splits
