"""All the splits of both subtasks, with held-out headlines kept out of training."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from competition.data.columns import is_given
from competition.data.grades import MAX_GRADE
from competition.data.humicroedit import (
    LAYOUTS,
    headline_keys,
    parse_edits,
    parse_pairs,
    refuse_coding,
    unedited,
)
from competition.data.ids import are_dates, parse_ids, refuse_dates
from competition.data.split_names import file_splits
from competition.data.survey import Found, tables_of
from competition.data.tables import Table, listing, read_table
from competition.data.twins import joined_groups, twin_keys
from competition.errors import FunnierError

SAMPLE = Path(__file__).with_name("sample")
SPLITS = {"train": "train", "dev": "dev", "test": "test", "train_funlines": "funlines"}
TRAINING = ("train", "funlines")

_TARGETS = {"edits": ("grade", "meanGrade"), "pairs": ("label", "label")}


@dataclass(frozen=True)
class Corpus:
    """Frames by split: train, dev, test and funlines, each only if its file is there."""

    edits: dict[str, pd.DataFrame]
    pairs: dict[str, pd.DataFrame]
    hashes: dict[str, str]
    notes: list[str]
    is_sample: bool
    roles: dict[str, list[str]] = field(default_factory=dict)
    """What each table that was read is used as, by its path below the folder."""

    @property
    def has_own_scale(self) -> bool:
        """Whether a grade lies outside the official scale."""
        return any(((r["grade"] < 0) | (r["grade"] > MAX_GRADE)).any() for r in self.edits.values())


@dataclass(frozen=True)
class _Part:
    """The rows of one split in one file."""

    found: Found
    split: str
    table: Table
    rows: pd.DataFrame

    @property
    def name(self) -> str:
        """A name that does not depend on how the data is packaged."""
        if self.found.alone:
            return self.found.name
        stem = next(stem for stem, split in SPLITS.items() if split == self.split)
        return f"subtask-{1 if self.table.kind == 'edits' else 2}/{stem}.csv"

    @property
    def labels(self) -> pd.Series:
        return self.rows[_TARGETS[self.table.kind][0]]


def load_corpus(path: Path | str) -> Corpus:
    """Load the edits and pairs in a folder, a zip or one file. UnknownFormat if there are none.

    `headline` is the key of a group of near-duplicate headlines. Dev stays whole, so that its
    scores are the official ones. To train on it too, take `without_headlines(dev, test)`.
    """
    path = Path(path)
    notes: list[str] = []
    with tables_of(path, LAYOUTS, "edits or pairs of edits", notes) as tables:
        read = [part for found in tables for part in _parts(found, tables)]
        parts = _one_for_each_split(read)
        hashes = {p.name: hashlib.sha256(p.found.file.read_bytes()).hexdigest() for p in parts}
    if not any(part.split in TRAINING for part in parts):
        names = listing(table.name for table in tables)
        raise FunnierError(f"{path}: found no train file or rows; only dev or test, in {names}")
    frames = _leak_free(parts, notes)
    roles: dict[str, list[str]] = {}
    for part in read:
        used = any(part is kept for kept in parts)
        roles.setdefault(part.found.name, []).append(
            f"{part.split} ({len(part.rows):,} rows)" if used else f"a spare copy of {part.split}"
        )
    is_sample = path.resolve().is_relative_to(SAMPLE.resolve())
    return Corpus(frames["edits"], frames["pairs"], hashes, notes, is_sample, roles)


def without_headlines(frame: pd.DataFrame, *held_out: pd.DataFrame) -> pd.DataFrame:
    """The edits or pairs of `frame` whose headline is in none of the `held_out` frames."""
    headlines = {key for other in held_out for key in other["headline"].tolist()}
    return frame[~frame["headline"].isin(headlines)].reset_index(drop=True)


def _parts(found: Found, tables: list[Found]) -> Iterator[_Part]:
    table = read_table(found.file, {found.kind: LAYOUTS[found.kind]})
    others = any(other.kind == found.kind and other is not found for other in tables)
    splits = file_splits(table, found.name, found.alone, others)
    if table.get("id") is None:
        table = replace(table, frame=table.frame.assign(id=parse_ids(table)))
    for split in splits.unique():
        part = replace(table, frame=table.frame[splits == split])
        rows = parse_edits(part) if table.kind == "edits" else parse_pairs(part)
        if is_given("group") and (group := part.get("group")) is not None:
            rows["group"] = group.tolist()
        yield _Part(found, split, part, rows)


def _one_for_each_split(parts: list[_Part]) -> list[_Part]:
    """Of two copies of a split, such as a test set with and without labels, the fuller one."""
    kept: dict[tuple[str, str], _Part] = {}
    for part in sorted(parts, key=lambda part: -part.labels.count()):
        first = kept.setdefault((part.table.kind, part.split), part)
        columns = "^(id|headline|edit" + ("|grade[12]?$|label)" if part.labels.count() else ")")
        if not part.rows.filter(regex=columns).equals(first.rows.filter(regex=columns)):
            raise FunnierError(
                f"{first.found.file} and {part.found.file} are the same split, {part.split}, but "
                "their rows differ; keep one, or join them"
            )
    return sorted(kept.values(), key=lambda part: (part.name, part.split))


def _leak_free(parts: list[_Part], notes: list[str]) -> dict[str, dict[str, pd.DataFrame]]:
    usable = [_usable(part, notes) for part in parts]
    texts = [unedited(rows, "1" if "label" in rows else "") for rows in usable]
    key_of = twin_keys(text for column in texts for text in column.tolist())
    grouped = [r.assign(headline=t.map(key_of)) for r, t in zip(usable, texts, strict=True)]

    if any("group" in rows for rows in grouped):
        every = pd.concat(grouped, keys=range(len(grouped)))
        keys = joined_groups(every["headline"], every["group"].fillna(""))
        bare = (rows.drop(columns="group", errors="ignore") for rows in grouped)
        grouped = [rows.assign(headline=keys.xs(at)) for at, rows in enumerate(bare)]

    def of(frames: list[pd.DataFrame], *splits: str) -> list[pd.DataFrame]:
        return [rows for part, rows in zip(parts, frames, strict=True) if part.split in splits]

    frames: dict[str, dict[str, pd.DataFrame]] = {"edits": {}, "pairs": {}}
    for part, exact, rows in zip(parts, usable, grouped, strict=True):
        if part.split in TRAINING:
            rows = without_headlines(rows, *of(grouped, "dev", "test"))
            if rows.empty:
                raise FunnierError(f"{part.table.name}: every headline is also in dev or test")
            if dropped := len(exact) - len(rows):
                twins = len(without_headlines(exact, *of(usable, "dev", "test"))) - len(rows)
                notes.append(
                    f"{part.name}: left out {dropped:,} rows whose headline is in dev or test"
                    + (f" ({twins:,} as near-duplicates)" if twins else "")
                )
        frames[part.table.kind][part.split] = rows
    test = of(grouped, "test")
    if shared := sum(len(dev) - len(without_headlines(dev, *test)) for dev in of(grouped, "dev")):
        notes.append(
            f"{shared:,} dev rows have a test headline or its twin: scored, but never trained on"
        )
    headlines = {key for rows in usable for key in rows["headline"].tolist()}
    if twins := len(headlines) - len(set(key_of.values())):
        notes.append(f"{twins:,} headlines are near-duplicates of another, and share its fold")
    return frames


def _usable(part: _Part, notes: list[str]) -> pd.DataFrame:
    table, frame = part.table, part.rows
    if table.kind == "pairs":
        refuse_coding(table.name, frame)
    if part.split == "test":
        refuse_dates(table)
    elif (dates := are_dates(frame["id"])).any():
        rows = listing(table.frame.index[dates])
        notes.append(f"{table.name}: the ids of rows {rows} became dates; training is not affected")
        ids = frame["id"] + " in row " + table.frame.index.astype(str)
        frame = frame.assign(id=frame["id"].mask(dates & frame["id"].duplicated(), ids))
    if part.split not in TRAINING:
        return frame
    if table.kind == "pairs":
        other_headline = frame["headline"] != headline_keys(frame, "2")
        table.refuse(other_headline, "original2", "is not the same headline as original1")
    labelled, column = part.labels.notna(), _TARGETS[table.kind][1]
    if not labelled.any():
        raise FunnierError(f"{table.name}: nothing to train on, as no row has a {column}")
    if not labelled.all():
        rows = listing(table.frame.index[~labelled])
        notes.append(f"{table.name}: left out rows {rows}, which have no {column}")
    return frame[labelled]
