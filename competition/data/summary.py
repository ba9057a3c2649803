"""What a data file or folder holds, whichever kind it is."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from competition.data.columns import fold, is_given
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
from competition.data.texts import (
    OWN_COLUMNS,
    label_candidates,
    label_codes,
    load_texts,
    parse_text_labels,
)
from competition.data.unfun import load_unfun, read_unfun
from competition.data.unfun_files import LAYOUTS as UNFUN_LAYOUTS
from competition.data.unfun_files import first_rows
from competition.errors import FunnierError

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
    if unused := _unused_columns(table):
        facts["not used"] = ", ".join(unused)
    if table.kind != "predictions" and table.get("split") is not None:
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
    only_texts = {table.kind for table in found} - {"predictions", OUTSIDE} == {"texts"}
    loaders: list[Callable] = [load_texts] if only_texts else [load_corpus, load_unfun]
    for load in loaders:
        with suppress(UnknownFormat):
            corpus = load(path)
            roles |= corpus.roles
            notes += corpus.notes
    for table in found:
        if table.fault and not only_texts:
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
    columns = {"id": edits["id"], **_official_columns(edits, "")}
    if table.get("edited") is not None:
        columns["edited"] = edits["before"] + edits["edit"] + edits["after"]
    return facts, pd.DataFrame(columns)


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
    candidates = label_candidates(table)
    rows = parse_texts(table)
    facts = {"kind": "texts" if candidates else "plain headlines", "rows": f"{len(rows):,}"}
    if candidates[1:]:
        facts["label"] = f"one of {', '.join(candidates)}: choose with --column label=HEADER"
    elif candidates:
        try:
            codes = label_codes(table, candidates[0])
        except FunnierError as error:  # it can still be predicted
            return facts | {"label": str(error).removeprefix(f"{table.name}: ")}, rows
        rows["label"] = label = pd.Series(parse_text_labels(table, candidates[0], codes))
        names = {number: name for name, number in codes.items()}
        spread = _counts(label.map(names)) if codes else _spread(label)
        facts |= {"label": f"{candidates[0]}: {spread}", "labelled": f"{label.notna().sum():,}"}
    return facts, rows


def _unused_columns(table: Table) -> list[str]:
    used = {"id", *(LAYOUTS | PREDICTIONS | TEXTS)[table.kind]}
    if table.kind == "texts":
        candidates = label_candidates(table)
        used |= {*OWN_COLUMNS, *candidates[: len(candidates) == 1]}
    elif table.kind in LAYOUTS:
        sides = ("1", "2") if table.kind == "pairs" else ("",)
        means = [
            f"meanGrade{n}" if table.get(f"meanGrade{n}") is not None else f"grade{n}"
            for n in sides
        ]
        used |= {"split", *means, *(f"grades{n}" for n in sides), *["group"] * is_given("group")}
        used |= {"label" if table.kind == "pairs" else "edited"}
    return [name for name in table.frame if fold(name) not in set(map(fold, used))]


def _unfun(path: Path) -> Summary:
    rows = read_unfun(path)
    kind = "funny and serious headlines" if "serious" in rows else "chunk tags"
    facts = {
        "kind": f"{kind} (Unfun)",
        "rows": f"{len(rows):,}",
        "headlines": f"{rows['funny'].nunique():,} funny",
    }
    table = first_rows(path, UNFUN_LAYOUTS, 1) if path.suffix not in (".sql", ".gz") else None
    if table and table.kind in UNFUN_LAYOUTS:
        used = set(map(fold, (*UNFUN_LAYOUTS[table.kind], "split", "ratings")))
        if unused := [name for name in table.frame if fold(name) not in used]:
            facts["not used"] = ", ".join(unused)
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
