"""What a data file holds, whichever kind it is."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from competition.data.humicroedit import LAYOUTS, parse_edits, parse_pairs
from competition.data.ids import are_dates
from competition.data.plain import PREDICTIONS, TEXTS, parse_predictions, parse_texts
from competition.data.sheets import UnknownFormat
from competition.data.tables import Table, listing, read_table


@dataclass(frozen=True)
class Summary:
    facts: dict[str, str]
    rows: pd.DataFrame
    """The file as it was understood, in columns that read back the same."""


def summarise(path: Path) -> Summary:
    try:
        table = read_table(path, LAYOUTS | PREDICTIONS | TEXTS)
    except UnknownFormat as error:
        return _unfun(path, error)
    describe = {"edits": _edits, "pairs": _pairs, "predictions": _predictions, "texts": _texts}
    facts, rows = describe[table.kind](table)
    if (dates := are_dates(rows["id"])).any():
        facts["warning"] = (
            f"the ids of rows {listing(table.frame.index[dates])} became dates: "
            "the file can train, but cannot be scored against or submitted for"
        )
    return Summary(facts, rows)


def _edits(table: Table) -> tuple[dict[str, str], pd.DataFrame]:
    edits = parse_edits(table)
    facts = _overview("edits (subtask 1)", edits, "grade")
    if edits["grade"].notna().any():
        facts["grades"] = _spread(edits["grade"])
    return facts, pd.DataFrame({"id": edits["id"], **_official_columns(edits, "")})


def _pairs(table: Table) -> tuple[dict[str, str], pd.DataFrame]:
    pairs = parse_pairs(table)
    facts = _overview("pairs (subtask 2)", pairs, "label")
    label = pairs["label"].astype("Int64")
    if label.notna().any():
        facts["labels"] = _counts(label)
    sides = _official_columns(pairs, "1") | _official_columns(pairs, "2")
    return facts, pd.DataFrame({"id": pairs["id"], **sides, "label": label})


def _predictions(table: Table) -> tuple[dict[str, str], pd.DataFrame]:
    rows = parse_predictions(table).rename("pred").reset_index()
    if are_labels := rows["pred"].isin((0, 1, 2)).all():
        rows = rows.astype({"pred": int})
    values = _counts(rows["pred"]) if are_labels else _spread(rows["pred"])
    return {"kind": "predictions", "rows": f"{len(rows):,}", "values": values}, rows


def _texts(table: Table) -> tuple[dict[str, str], pd.DataFrame]:
    rows = parse_texts(table)
    return {"kind": "plain headlines", "rows": f"{len(rows):,}"}, rows


def _unfun(path: Path, earlier: UnknownFormat) -> Summary:
    from competition.data.unfun import read_unfun

    try:
        rows = read_unfun(path)
    except UnknownFormat:
        raise UnknownFormat(f"{earlier}. Nor is it a file of funny and serious headlines") from None
    kind = "funny and serious headlines" if "serious" in rows else "chunk tags"
    facts = {
        "kind": f"{kind} (Unfun)",
        "rows": f"{len(rows):,}",
        "headlines": f"{rows['funny'].nunique():,} funny",
    }
    if "types" in rows:
        rows = rows.assign(types=rows["types"].map(", ".join))
    return Summary(facts, rows)


def _overview(kind: str, frame: pd.DataFrame, target: str) -> dict[str, str]:
    return {
        "kind": kind,
        "rows": f"{len(frame):,}",
        "headlines": f"{frame['headline'].nunique():,}",
        "labelled": f"{frame[target].notna().sum():,}",
    }


def _official_columns(frame: pd.DataFrame, suffix: str) -> dict[str, pd.Series]:
    before, word, after = (frame[name + suffix] for name in ("before", "word", "after"))
    return {
        f"original{suffix}": before + "<" + word + "/>" + after,
        f"edit{suffix}": frame[f"edit{suffix}"],
        f"grades{suffix}": frame[f"grades{suffix}"],
        f"meanGrade{suffix}": frame[f"grade{suffix}"],
    }


def _spread(values: pd.Series) -> str:
    return f"mean {values.mean():.3f}, from {values.min():g} to {values.max():g}"


def _counts(values: pd.Series) -> str:
    counts = values.value_counts().sort_index()
    return ", ".join(f"{count:,} × {value}" for value, count in counts.items())
