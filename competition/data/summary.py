"""What a data file or folder holds, whichever kind it is."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from competition.data.corpus import load_corpus
from competition.data.humicroedit import LAYOUTS, marked, parse_edits, parse_pairs, refuse_coding
from competition.data.ids import PAIR_ID, are_dates
from competition.data.plain import (
    PREDICTIONS,
    TEXTS,
    parse_predictions,
    parse_texts,
    refuse_pair_predictions,
)
from competition.data.sheets import UnknownFormat
from competition.data.split_names import row_splits
from competition.data.survey import OUTSIDE, Found, survey
from competition.data.tables import Table, listing, read_table
from competition.data.unfun import load_unfun, read_unfun

_UNUSED = {
    "predictions": "predictions: not trained on",
    OUTSIDE: "not read: outside humicroedit/ and unfun/",
}


@dataclass(frozen=True)
class Summary:
    facts: dict[str, str]
    rows: pd.DataFrame | None
    """The file as it was understood, in columns that read back the same. None for a folder."""
    notes: tuple[str, ...] = ()


def summarise(path: Path) -> Summary:
    found = survey(path)
    if not found or not found[0].alone:
        return _folder(path, found)
    if found[0].fault:
        raise found[0].fault
    if found[0].kind == "unfun":
        return _unfun(path)
    table = read_table(path, LAYOUTS | PREDICTIONS | TEXTS)
    describe = {"edits": _edits, "pairs": _pairs, "predictions": _predictions, "texts": _texts}
    facts, rows = describe[table.kind](table)
    if table.kind in LAYOUTS and table.get("split") is not None:
        rows["split"] = row_splits(table, "train").tolist()
        facts["splits"] = _counts(rows["split"])
    if (dates := are_dates(rows["id"])).any():
        facts["warning"] = (
            f"the ids of rows {listing(table.frame.index[dates])} became dates: "
            "the file can train, but cannot be submitted for"
        )
    return Summary(facts, rows)


def _folder(path: Path, found: list[Found]) -> Summary:
    """Each table's role, as a run would read it."""
    roles: dict[str, list[str]] = {}
    notes: list[str] = []
    for load in (load_corpus, load_unfun):
        with suppress(UnknownFormat):
            corpus = load(path)
            roles |= corpus.roles
            notes += corpus.notes
    for table in found:
        if table.fault:
            raise table.fault
    if not found:
        raise UnknownFormat(f"{path}: holds no table")
    facts = {t.name: _UNUSED.get(t.kind) or f"{t.kind}: {', '.join(roles[t.name])}" for t in found}
    return Summary(facts, None, tuple(dict.fromkeys(notes)))


def _edits(table: Table) -> tuple[dict[str, str], pd.DataFrame]:
    edits = parse_edits(table)
    facts = _overview("edits (subtask 1)", edits, "grade")
    if edits["grade"].notna().any():
        facts["grades"] = _spread(edits["grade"])
    return facts, pd.DataFrame({"id": edits["id"], **_official_columns(edits, "")})


def _pairs(table: Table) -> tuple[dict[str, str], pd.DataFrame]:
    pairs = parse_pairs(table)
    refuse_coding(table.name, pairs)
    facts = _overview("pairs (subtask 2)", pairs, "label")
    label = pairs["label"].astype("Int64")
    if label.notna().any():
        facts["labels"] = _counts(label)
    sides = _official_columns(pairs, "1") | _official_columns(pairs, "2")
    return facts, pd.DataFrame({"id": pairs["id"], **sides, "label": label})


def _predictions(table: Table) -> tuple[dict[str, str], pd.DataFrame]:
    predictions = parse_predictions(table)
    of_pairs = all(map(PAIR_ID.fullmatch, predictions.index)) and "task-1" not in table.name
    if of_pairs or "task-2-output" in table.name:
        refuse_pair_predictions(predictions)
    rows = predictions.rename("pred").reset_index()
    if are_labels := rows["pred"].isin((0, 1, 2)).all():
        rows = rows.astype({"pred": int})
    values = _counts(rows["pred"]) if are_labels else _spread(rows["pred"])
    return {"kind": "predictions", "rows": f"{len(rows):,}", "values": values}, rows


def _texts(table: Table) -> tuple[dict[str, str], pd.DataFrame]:
    rows = parse_texts(table)
    return {"kind": "plain headlines", "rows": f"{len(rows):,}"}, rows


def _unfun(path: Path) -> Summary:
    rows = read_unfun(path)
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
    return {
        f"original{suffix}": marked(frame, suffix),
        f"edit{suffix}": frame[f"edit{suffix}"],
        f"grades{suffix}": frame[f"grades{suffix}"],
        f"meanGrade{suffix}": frame[f"grade{suffix}"],
    }


def _spread(values: pd.Series) -> str:
    return f"mean {values.mean():.3f}, from {values.min():g} to {values.max():g}"


def _counts(values: pd.Series) -> str:
    counts = values.value_counts().sort_index()
    return ", ".join(f"{count:,} × {value}" for value, count in counts.items())
