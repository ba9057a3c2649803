"""Any texts, each with a yes-or-no label or a rating."""

import hashlib
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from competition.data.columns import fold
from competition.data.corpus import without_headlines
from competition.data.ids import parse_ids
from competition.data.plain import TEXTS, parse_texts
from competition.data.split_names import file_splits
from competition.data.survey import tables_of
from competition.data.tables import MISSING, NUMBER, Table, listing, parse_numbers, read_table
from competition.data.twins import joined_groups, twin_keys
from competition.errors import FunnierError

OWN_COLUMNS = ("id", "text", "split", "group")
_NUMBERS_ROWS = re.compile(r"(?i:(.*[\W_])?(id|index|idx|row|no)|unnamed.*)|.*[a-z](Id|ID)")
_YES = re.compile(r"true|t|yes|y|pos(itive)?|funny|humou?r(ous)?|jokes?|satir\w+|sarcas\w+|iron\w+")
_SUMMARY = re.compile(r"((grand )?totals?|sum|average|avg|mean) ?:?")
_NO = re.compile(r"false|f|no|n|neg(ative)?|serious|(un|no[nt]?[\W_]?).+")


@dataclass(frozen=True)
class TextCorpus:
    frames: dict[str, pd.DataFrame]
    """By split: id, text, label, and the `headline` by which rows share a fold."""
    is_rating: bool
    """Otherwise a label is 1 for yes and 0 for no."""
    hashes: dict[str, str]
    notes: list[str]
    roles: dict[str, list[str]]


def load_texts(path: Path | str) -> TextCorpus:
    """Load the labelled texts in a folder, a zip or one file. UnknownFormat if there are none."""
    notes: list[str] = []
    parts: dict[str, list[Table]] = {}
    hashes, roles = {}, {}
    with tables_of(Path(path), TEXTS, "table with a `text` column", notes) as tables:
        for found in tables:
            table = read_table(found.file, TEXTS)
            splits = file_splits(table, found.name, found.alone, len(tables) > 1)
            splits = splits.replace("funlines", "train")
            if table.get("id") is None:
                table = replace(table, frame=table.frame.assign(id=parse_ids(table)))
            for split in splits.unique():
                parts.setdefault(split, []).append(
                    replace(table, frame=table.frame[splits == split])
                )
            hashes[found.name] = hashlib.sha256(found.file.read_bytes()).hexdigest()
            roles[found.name] = [f"{s} ({n:,} rows)" for s, n in splits.value_counts().items()]
    if "train" not in parts:
        raise FunnierError(f"{path}: found no train file or rows; only {' and '.join(parts)}")
    for split, (first, *others) in parts.items():
        if others:
            raise FunnierError(
                f"{first.name} and {others[0].name} are the same split, {split}; keep one, or "
                "join them"
            )
    [train] = parts["train"]
    column = label_column(train)
    if unused := [n for n in train.frame if fold(n) not in (*OWN_COLUMNS, fold(column))]:
        notes.append(f"{train.name}: these columns are not used: {', '.join(unused)}")
    if fold(column) != "label":
        notes.append(f"The label is the column {column}")
    codes = label_codes(train, column)
    if codes and list(codes) not in (["0", "1"], ["false", "true"], ["no", "yes"]):
        notes.append("Scores are the probability of {1}, against {0}".format(*codes))
    frames = {split: _rows(split, own, column, codes, notes) for split, [own] in parts.items()}
    frames = {split: rows for split, rows in frames.items() if len(rows)}
    return TextCorpus(_leak_free(frames, train.name, notes), not codes, hashes, notes, roles)


def label_candidates(table: Table) -> list[str]:
    """`label`; or else the other columns that hold mostly numbers, or mostly two values.

    One bad cell must not make another column the label.
    """
    if table.get("label") is not None:
        return [name for name in table.frame if fold(name) == "label"]

    def can_be(name: str) -> bool:
        shares = _filled(table, name).value_counts(normalize=True)
        numbers = shares[[bool(NUMBER.fullmatch(value)) for value in shares.index]]
        return len(shares) > 1 and (numbers.sum() > 0.5 or shares.head(2).sum() > 0.8)

    others = (name for name in table.frame if fold(name) not in OWN_COLUMNS)
    return [name for name in others if not _NUMBERS_ROWS.fullmatch(name) and can_be(name)]


def label_column(table: Table) -> str:
    found = label_candidates(table)
    if len(found) == 1:
        return found[0]
    if found:
        raise FunnierError(
            f"{table.name}: the label could be {listing(found, 12)}. Choose with --column "
            f"label={found[0]}"
        )
    raise FunnierError(
        f"{table.name}: no column holds yes-or-no labels or ratings; it has "
        f"{listing(table.frame.columns, 12)}. Name one with --column label=HEADER"
    )


def label_codes(table: Table, column: str) -> dict[str, float]:
    """Of a yes-or-no label, its word for no and then for yes. Empty for a rating."""
    values = sorted(set(_filled(table, column)))
    if are_numbers := all(map(NUMBER.fullmatch, values)):
        values = [f"{number:g}" for number in np.unique([_number(text) for text in values])]
    if len(values) < 2:
        has = f"is {values[0]!r} in every row" if values else "is empty"
        raise FunnierError(f"{table.name}: nothing to learn, as {column} {has}")
    if are_numbers:
        return dict(zip(values, (0.0, 1.0), strict=True)) if len(values) == 2 else {}
    if 2 * sum(bool(NUMBER.fullmatch(value)) for value in values) > len(values):
        parse_numbers(table, column)  # names the rows that are no numbers
    leans = [bool(_YES.fullmatch(value)) - bool(_NO.fullmatch(value)) for value in values]
    if len(values) > 2 or leans[0] == leans[1]:
        problem = "has more than two classes" if values[2:] else "does not say which class is yes"
        raise FunnierError(
            f"{table.name}: {column} {problem}: {listing(values)}. Use 1 and 0, yes and no, or "
            "ratings"
        )
    return dict(zip(values if leans[0] < leans[1] else values[::-1], (0.0, 1.0), strict=True))


def parse_gold_texts(table: Table) -> tuple[pd.DataFrame, bool]:
    """id, text and label, which can be NaN; and whether it is a rating. One class is enough."""
    column = label_column(table)
    values = set(_filled(table, column))
    if not values:
        raise FunnierError(f"{table.name}: has no {column} to score against; give a labelled file")
    if len(values) > 1:
        codes = label_codes(table, column)
    elif NUMBER.fullmatch(value := values.pop()):
        codes = {"0": 0.0, "1": 1.0} if _number(value) in (0, 1) else {}
    elif _YES.fullmatch(value) or _NO.fullmatch(value):
        codes = {value: float(not _NO.fullmatch(value))}
    else:
        raise FunnierError(f"{table.name}: {column} is {value!r} in every row. Use 1 or 0")
    return parse_texts(table).assign(label=parse_text_labels(table, column, codes)), not codes


def parse_text_labels(table: Table, column: str, codes: dict[str, float]) -> np.ndarray:
    """NaN where the label is empty, or the table has none."""
    # A spreadsheet's total would turn 0 and 1 into ratings, or swamp the real ones.
    at_foot = table.frame["text"].str.lower().str.fullmatch(_SUMMARY)[::-1].cummin()[::-1]
    table.refuse(at_foot, "text", "ends with what looks like a summary; delete it, or move it up")
    if not codes or (cells := table.get(column)) is None:
        return parse_numbers(table, column)
    words = (
        cells.str.lower()
        .str.replace("−", "-")
        .map(lambda t: f"{_number(t):g}" if NUMBER.fullmatch(t) else t)
    )
    table.refuse(~words.isin([*codes, *MISSING]), column, f"must be {' or '.join(codes)}")
    return words.map(codes).to_numpy(dtype=float)


def _filled(table: Table, column: str) -> pd.Series:
    cells = table.get(column)
    assert cells is not None
    cells = cells.str.lower().str.replace("−", "-")
    return cells[~cells.isin(MISSING)]


def _number(text: str) -> float:
    return float(text.replace(",", "."))


def _rows(
    split: str, table: Table, column: str, codes: dict[str, float], notes: list[str]
) -> pd.DataFrame:
    label = parse_text_labels(table, column, codes)
    kept = ~np.isnan(label) | (split == "test")
    if not kept.all():
        notes.append(f"{table.name}: left out {(~kept).sum():,} {split} rows that have no {column}")
    table = replace(table, frame=table.frame[kept])
    group = table.get("group")
    return parse_texts(table).assign(label=label[kept], group="" if group is None else list(group))


def _leak_free(
    frames: dict[str, pd.DataFrame], name: str, notes: list[str]
) -> dict[str, pd.DataFrame]:
    """Near-duplicate texts, and the texts of one `group`, share a fold and a split."""
    rows = pd.concat(frames, names=["split", None])
    keys = rows["text"].map(twin_keys(rows["text"].tolist()))
    # A text of emoji alone has no letters to be known by.
    keys = joined_groups(keys.mask(keys == "", rows["text"]), rows.pop("group"))
    rows = rows.assign(headline=keys)
    grouped = {split: rows.xs(split).reset_index(drop=True) for split in frames}
    train = without_headlines(grouped["train"], *(grouped[s] for s in grouped if s != "train"))
    if train["label"].nunique() < 2:
        raise FunnierError(f"{name}: nearly every text, or its group, is also in dev or test")
    if dropped := len(grouped["train"]) - len(train):
        notes.append(
            f"{name}: left out {dropped:,} rows whose text, a near-duplicate or whose group is in "
            "dev or test"
        )
    return grouped | {"train": train}
