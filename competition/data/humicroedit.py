"""Edited headlines (subtask 1) and pairs of them (subtask 2)."""

import functools
import operator
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from competition.data.columns import fold
from competition.data.grades import parse_grades
from competition.data.ids import parse_ids
from competition.data.sheets import Source
from competition.data.tables import Table, parse_numbers, read_table
from competition.data.word_diff import differing_span
from competition.errors import FunnierError

EDITS = {"edits": ("original", "edit")}
PAIRS = {"pairs": ("original1", "edit1", "original2", "edit2")}
LAYOUTS = PAIRS | EDITS
SIDE_COLUMNS = ("before", "word", "after", "edit", "grades", "grade")
MAX_HEADLINE_CHARS = 2_000
LABEL_CODES = "1 says that the first edit is funnier, 2 the second, and 0 is a tie"
# Fewer labels can lack a 2 by chance.
_FEWEST_TO_SHOW_CODING = 8

_MARKER = re.compile(r"<([^<>]*)/>")
_STRAIGHT_QUOTES = {"‘": "'", "’": "'", "“": '"', "”": '"'}
# The semicolon that ends an entity, or any character beyond plain English text.
_MAY_BE_GARBLED = re.compile(r"[^ -:<-~‘’“”–—…](?<! ;)")
_SPACES = re.compile(r"\s\s+|[^\S ]")
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")


def read_edits(path: Source | str) -> pd.DataFrame:
    """id, before, word, after, edit, grades, grade and headline, for each edit in a file."""
    return parse_edits(read_table(path, EDITS))


def read_pairs(path: Source | str) -> pd.DataFrame:
    """id, each side's columns with the suffix 1 or 2, label and headline."""
    return parse_pairs(read_table(path, PAIRS))


def parse_edits(table: Table) -> pd.DataFrame:
    columns = {"id": parse_ids(table), **_parse_side(table, "")}
    return pd.DataFrame(columns | {"headline": headline_keys(columns, "")})


def parse_pairs(table: Table) -> pd.DataFrame:
    columns = {"id": parse_ids(table), **_parse_side(table, "1"), **_parse_side(table, "2")}
    label = parse_labels(table, np.subtract(columns["grade1"], columns["grade2"]))
    return pd.DataFrame(columns | {"label": label, "headline": headline_keys(columns, "1")})


def parse_labels(table: Table, lead: np.ndarray) -> np.ndarray:
    """The label column. Where it is blank, `lead` = grade1 - grade2 decides."""
    label = parse_numbers(table, "label")
    table.refuse(~np.isin(label, (0, 1, 2)) & ~np.isnan(label), "label", "must be 0, 1 or 2")
    lead = lead.round(5)
    by_grade = np.select([lead > 0, lead < 0, lead == 0], [1, 2, 0], np.nan)
    coding = "is coded 0/1, and " if coded_from_zero(label) else ""
    problem = f"{coding}contradicts the mean grades ({LABEL_CODES}); correct it or leave it blank"
    table.refuse(np.abs(label - by_grade) > 0, "label", problem)
    return np.where(np.isnan(label), by_grade, label)


def coded_from_zero(labels: np.ndarray) -> bool:
    """Whether 0 and 1 seem to name the two sides, since there is never a 2."""
    known = labels[~np.isnan(labels)]
    return len(known) >= _FEWEST_TO_SHOW_CODING and set(known) == {0, 1}


def refuse_coding(name: str, pairs: pd.DataFrame) -> None:
    """For the labels of a whole file. Mean grades can show that its zeros are ties."""
    unproven = (pairs["label"] == 0) & (pairs["grade1"] - pairs["grade2"]).isna()
    if unproven.any() and coded_from_zero(pairs["label"].to_numpy()):
        raise FunnierError(
            f"{name}: label is coded 0/1, with no 2, but {LABEL_CODES}. Recode it; or, if the "
            "zeros are ties, add meanGrade1 and meanGrade2"
        )


def edits_from(originals: Iterable[str], edits: Iterable[str]) -> pd.DataFrame:
    """An edits frame from strings such as "Man bites <dog/>" and "lawyer"."""
    originals, edits = list(originals), list(edits)
    if len(originals) != len(edits):
        raise FunnierError(f"{len(originals)} headlines were given, but {len(edits)} edits")
    frame = pd.DataFrame(
        {"original": originals, "edit": edits}, index=range(1, len(edits) + 1), dtype=str
    )
    return parse_edits(Table("edits", frame.fillna(""), "input"))


def side(pairs: pd.DataFrame, number: int) -> pd.DataFrame:
    """The first or second edit of each pair as an edits frame, with ids such as `12-34/1`."""
    edits = pairs[[f"{name}{number}" for name in SIDE_COLUMNS]].set_axis(SIDE_COLUMNS, axis=1)
    edits.insert(0, "id", pairs["id"] + f"/{number}")
    return edits.assign(headline=pairs["headline"])


def unedited(rows: pd.DataFrame, suffix: str = "") -> pd.Series:
    """The headline as it was published."""
    return rows[f"before{suffix}"] + rows[f"word{suffix}"] + rows[f"after{suffix}"]


def marked(rows: pd.DataFrame, suffix: str = "") -> pd.Series:
    """The official `original` column: the headline with its `<word/>` marker."""
    return rows[f"before{suffix}"] + "<" + rows[f"word{suffix}"] + "/>" + rows[f"after{suffix}"]


def edit_keys(edits: pd.DataFrame) -> pd.Series:
    """A key that two rows share when they make the same edit in the same text."""
    return marked(edits) + "\t" + edits["edit"]


def headline_key(text: str) -> str:
    """A key that ignores case, spacing and punctuation."""
    return _key(fix_text(text))


def fix_text(text: str) -> str:
    """Undo entities and mojibake, straighten quotes and leave single spaces."""
    if _MAY_BE_GARBLED.search(text):
        import ftfy

        text = ftfy.fix_text(text, unescape_html=True)
    elif text.isascii() and "  " not in text:
        return text
    for curly, straight in _STRAIGHT_QUOTES.items():
        text = text.replace(curly, straight)
    return _SPACES.sub(" ", text)


def refuse_long(table: Table, column: str) -> None:
    too_long = [len(text) > MAX_HEADLINE_CHARS for text in table.frame[column].tolist()]
    table.refuse(too_long, column, f"is longer than {MAX_HEADLINE_CHARS:,} characters, the limit")


def _parse_side(table: Table, suffix: str) -> dict[str, Any]:
    original, edit = f"original{suffix}", f"edit{suffix}"
    refuse_long(table, original)
    if table.get(edit) is None:
        table = _with_markers(table)
    refuse_long(table, edit)
    parts = [_MARKER.split(text) for text in table.frame[original].tolist()]
    table.refuse([len(part) < 3 for part in parts], original, "has no <word/> marker")
    table.refuse([len(part) > 3 for part in parts], original, "has more than one <word/> marker")
    fix = functools.cache(fix_text)
    words = [fix(part[1]).strip() for part in parts]
    table.refuse([not word for word in words], original, "has an empty <word/> marker")
    edits = [fix(text).strip() for text in table.frame[edit].tolist()]
    table.refuse([not text for text in edits], edit, "is empty")
    befores = [fix(part[0]).lstrip() for part in parts]
    afters = [fix(part[2]).rstrip() for part in parts]
    values = (befores, words, afters, edits, *parse_grades(table, suffix))
    return {name + suffix: value for name, value in zip(SIDE_COLUMNS, values, strict=True)}


def _with_markers(table: Table) -> Table:
    """From `original` and `edited`, two plain headlines, to the official columns."""
    table = replace(
        table, frame=table.frame.rename(columns=lambda n: "edited" if fold(n) == "edited" else n)
    )
    refuse_long(table, "edited")
    sides = [
        [fix_text(_MARKER.sub(r"\1", text)).split() for text in table.frame[name].tolist()]
        for name in ("original", "edited")
    ]
    for name, texts in zip(("original", "edited"), sides, strict=True):
        table.refuse([not words for words in texts], name, "is empty")
    table.refuse(list(map(operator.eq, *sides)), "edited", "is the same as original")
    spans = list(map(differing_span, *sides))
    unmarkable = [bool({"<", ">"} & set(word)) for _, word, _, _ in spans]
    table.refuse(unmarkable, "original", "has < or > among its edited words")
    originals = [f"{before}<{word}/>{after}" for before, word, after, _ in spans]
    return replace(table, frame=table.frame.assign(original=originals, edit=[s[3] for s in spans]))


def headline_keys(columns: pd.DataFrame | dict, suffix: str) -> list[str]:
    parts = (np.asarray(columns[name + suffix], dtype=object) for name in SIDE_COLUMNS[:3])
    texts = list(map("".join, zip(*parts, strict=True)))
    keys = {text: _key(text) for text in set(texts)}
    return [keys[text] for text in texts]


def _key(text: str) -> str:
    return _NOT_ALPHANUMERIC.sub("", text.casefold())
