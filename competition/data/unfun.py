"""The Unfun.me pairs of all files as one corpus, split so that nothing leaks."""

import hashlib
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import pandas as pd

from competition.data.corpus import SAMPLE
from competition.data.humicroedit import headline_key
from competition.data.split_names import named_split
from competition.data.survey import tables_of
from competition.data.twins import twin_keys
from competition.data.unfun_dump import check_2023_dump
from competition.data.unfun_files import HUMOUR_TYPES, read_unfun
from competition.data.unfun_text import normalise, verb_indices
from competition.data.word_diff import jaccard_distance
from competition.errors import FunnierError

__all__ = ["HUMOUR_TYPES", "SPLITS", "UnfunCorpus", "load_unfun", "normalise", "read_unfun"]

Safeguard = Literal["grouping", "unchanged", "unrelated", "repeated", "style"]
SPLITS = ("train", "validation", "test")
HELD_OUT_SHARE = 0.1
HQ_RATING_BELOW = 0.5
COLUMNS = ["id", "funny", "serious", "headline", "split", "hq", "types", "verbs", "given"]

# A funny headline and its edits are twins, and the official data has up to 11 edits of one.
_MOST_TWIN_TEXTS = 48
# When two splits claim a text, the higher one keeps it.
_RANK = {name: rank for rank, name in enumerate(("", *SPLITS))}


@dataclass(frozen=True)
class UnfunCorpus:
    """`pairs` has the COLUMNS, sorted by id.

    id        a hash of the two texts, `funny` and `serious`, which are normalised
    headline  the key of `funny`, or of the first of its twins: the unit of splitting
    hq        the pair is rated, and every rating is on the serious half of the scale
    types     its humour types, if it has any
    verbs     indices in `funny.split()` of the words in a VP chunk; None without tags
    given     `horvitz-validation`, `horvitz-test` or empty
    """

    pairs: pd.DataFrame
    dropped: dict[str, int]
    """Rows left out, by reason. With the pairs they add up to the rows read."""
    hashes: dict[str, str]
    notes: list[str]
    is_sample: bool
    roles: dict[str, list[str]] = field(default_factory=dict)
    """What each table is used as, by its path below the folder."""


def load_unfun(path: Path | str, seed: int = 0, without: Collection[Safeguard] = ()) -> UnfunCorpus:
    """Load the Unfun tables in a folder, a zip or one file. UnknownFormat if there are none.

    `without` leaves safeguards out, to measure what each is worth.
    """
    path = Path(path)
    dropped: dict[str, int] = {}
    notes: list[str] = []
    files, hashes = {}, {}
    with tables_of(path, ["unfun"], "Unfun pairs of funny and serious headlines", notes) as tables:
        for table in tables:
            files[table.name] = read_unfun(
                table.file, "" if table.alone else named_split(table.name)
            )
            checksum = hashlib.sha256(table.file.read_bytes()).hexdigest()
            hashes[table.name.removeprefix("unfun/")] = checksum
    check_2023_dump(files)
    frames = list(files.values())
    with_pairs = [frame for frame in frames if "serious" in frame]
    if not with_pairs:
        raise FunnierError(
            f"{path}: found chunk tags but no Unfun pairs; `funnier fetch` gets them"
        )

    rows = _clean(pd.concat(with_pairs, ignore_index=True), dropped, without)
    pairs = _merge_repeats(rows)
    if "repeated" in without:
        pairs = _repeated(pairs)
    dropped["repeated"] = len(rows) - len(pairs)
    stated = set(rows.loc[rows["source"].isin(("table", "export")), "split"]) - {""}
    pairs = pairs.assign(exact=pairs["headline"], headline=_group_keys(pairs))
    if twins := pairs["exact"].nunique() - pairs["headline"].nunique():
        notes.append(
            f"{twins:,} Unfun headlines are near-duplicates of another, and share its split"
        )
    if "grouping" in without:
        drawn = _drawn(pairs.assign(headline=pairs["id"]), stated, seed, notes)
        pairs = pairs.assign(rank=drawn)
    else:
        pairs = _split(pairs, stated, seed, dropped, notes)
    pairs = pairs.assign(split=pairs["rank"].map(dict(enumerate(_RANK))))
    if without:
        notes.append(f"Unfun is loaded without {', '.join(without)}, so its scores may be too good")
    if lacking := [split for split in SPLITS if not (pairs["split"] == split).any()]:
        raise FunnierError(
            f"{path}: no pair is left for {' or '.join(lacking)}; {len(pairs):,} pairs are usable, "
            "and each of train, validation and test needs headlines of its own"
        )

    if counts := [f"{count:,} {reason}" for reason, count in dropped.items() if count]:
        notes.append(f"Unfun rows left out: {', '.join(counts)}")
    if bare := (pairs["source"] == "types").sum():
        notes.append(f"{bare:,} humour-type pairs are in no other file, and lack their punctuation")
    pairs = pairs.assign(
        hq=pairs["rating"] < HQ_RATING_BELOW,
        verbs=_verbs(pairs, [frame for frame in frames if "chunks" in frame]),
    )
    is_sample = path.resolve().is_relative_to(SAMPLE.resolve())
    pairs = pairs[COLUMNS].sort_values("id", ignore_index=True)
    roles = {name: _roles(frame) for name, frame in files.items()}
    return UnfunCorpus(pairs, dropped, hashes, notes, is_sample, roles)


def _roles(rows: pd.DataFrame) -> list[str]:
    if "serious" not in rows:
        return ["chunk tags"]
    counts = rows["split"].replace("", "split by headline").value_counts()
    return [f"{split} ({count:,} rows)" for split, count in counts.items()]


def _drop(rows: pd.DataFrame, bad: pd.Series, reason: str, dropped: dict[str, int]) -> pd.DataFrame:
    dropped[reason] = int(bad.sum())
    return rows[~bad]


def _clean(
    rows: pd.DataFrame, dropped: dict[str, int], without: Collection[Safeguard]
) -> pd.DataFrame:
    for side, key in (("funny", "headline"), ("serious", "edit")):
        texts = {text: normalise(text) for text in rows[side].unique().tolist()}
        keys = {text: headline_key(normal) for text, normal in texts.items()}
        if "style" in without:
            texts = {text: " ".join(text.lower().split()) for text in texts}
        rows = rows.assign(**{side: rows[side].map(texts), key: rows[side].map(keys)})
        # The humour-type file lost its accented letters along with its punctuation.
        full = {_ascii(name): name for name in sorted(keys.values()) if not name.isascii()}
        typed = rows["source"] == "types"
        rows.loc[typed, key] = [full.get(name, name) for name in rows.loc[typed, key]]
    rows = _drop(rows, (rows["headline"] == "") | (rows["edit"] == ""), "empty", dropped)
    # Published scores count the given pairs that differ only in spacing or punctuation.
    differs = (rows["given"] != "") & (rows["funny"] != rows["serious"])
    if "unchanged" not in without:
        rows = _drop(rows, (rows["headline"] == rows["edit"]) & ~differs, "unchanged", dropped)
    if "unrelated" in without:
        return rows
    # Some players typed junk. Users' own pairs and given splits need not be minimal, and stay.
    played = rows[(rows["source"] != "table") & (rows["split"] == "")]
    distances = map(jaccard_distance, played["funny"].tolist(), played["serious"].tolist())
    unrelated = pd.Series([distance == 1 for distance in distances], played.index, dtype=bool)
    return _drop(rows, unrelated.reindex(rows.index, fill_value=False), "unrelated", dropped)


def _ascii(text: str) -> str:
    return text.encode("ascii", errors="ignore").decode()


def _merge_repeats(rows: pd.DataFrame) -> pd.DataFrame:
    """One row a pair, with what all its copies know. Both texts come from the same copy."""
    keys = (rows["headline"] + "\t" + rows["edit"]).tolist()
    rows = rows.assign(
        # The letter keeps a spreadsheet from reading an id as a number.
        id=["u" + hashlib.sha256(key.encode()).hexdigest()[:12] for key in keys],
        rank=rows["split"].map(_RANK),
        unpunctuated=rows["source"] == "types",
    )
    pairs = rows.sort_values(["unpunctuated", "funny", "serious"]).drop_duplicates("id")
    pairs = pairs.set_index("id")
    pairs[["rank", "rating"]] = rows.groupby("id")[["rank", "rating"]].max()
    given = rows[rows["given"] != ""].groupby("id")["given"].min()
    typed = rows[rows["unpunctuated"]]
    types: dict[str, set[str]] = {}
    for key, names in zip(typed["id"], typed["types"], strict=True):
        types.setdefault(key, set()).update(names)
    ordered = {key: tuple(sorted(names, key=HUMOUR_TYPES.index)) for key, names in types.items()}
    return pairs.assign(
        given=given.reindex(pairs.index, fill_value=""),
        types=[ordered.get(key, ()) for key in pairs.index.tolist()],
        copies=rows["id"].value_counts(),
    ).reset_index()


def _repeated(pairs: pd.DataFrame) -> pd.DataFrame:
    """Each pair as often as it was read."""
    pairs = pairs.loc[pairs.index.repeat(pairs["copies"])].reset_index(drop=True)
    return pairs.assign(id=pairs["id"] + "-" + pairs.groupby("id").cumcount().astype(str))


def _group_keys(pairs: pd.DataFrame) -> pd.Series:
    # Of two spellings of a headline, the one that kept its accents speaks for both.
    whole = pairs.sort_values(["unpunctuated", "funny"]).groupby("headline")["funny"].first()
    return pairs["headline"].map(whole.map(twin_keys(whole.tolist())))


def _split(
    pairs: pd.DataFrame, stated: set[str], seed: int, dropped: dict[str, int], notes: list[str]
) -> pd.DataFrame:
    """Gives each pair the `rank` of its split. No headline or text is in two splits."""
    highest = pairs.groupby("headline")["rank"].transform("max")
    outranked = (pairs["rank"] > 0) & (pairs["rank"] < highest)
    pairs = _drop(pairs.assign(rank=highest), outranked, "held-out headline", dropped)
    pairs = pairs.assign(rank=_drawn(pairs, stated, seed, notes))

    # Different headlines can be edited into nearly the same text, or into one another.
    texts = pairs.melt("rank", ["funny", "serious"], value_name="text", ignore_index=False)
    groups = texts["text"].map(twin_keys(texts["text"].tolist(), _MOST_TWIN_TEXTS)).to_numpy()
    claimed = texts.groupby(groups)["rank"].transform("max").groupby(level=0).max()
    return _drop(pairs, pairs["rank"] < claimed.reindex(pairs.index), "held-out text", dropped)


def _drawn(pairs: pd.DataFrame, stated: set[str], seed: int, notes: list[str]) -> list[int]:
    """Keep the ranks that files give, and draw headlines for the splits that no user `stated`."""
    headlines = pairs["headline"].tolist()
    sizes = Counter(headlines)
    ranks = dict(zip(headlines, pairs["rank"].tolist(), strict=True))
    order = sorted(sizes, key=lambda key: hashlib.sha256(f"{seed} {key}".encode()).digest())
    # Headlines that a user put in train are drawn last.
    pool = (key for rank in (0, _RANK["train"]) for key in order if ranks[key] == rank)
    for split in ("test", "validation"):
        if split in stated:
            continue
        if stated:
            notes.append(f"the split column names no {split} rows, so they were drawn by headline")
        size = sum(sizes[key] for key in order if ranks[key] == _RANK[split])
        while size < HELD_OUT_SHARE * len(pairs) and (key := next(pool, None)):
            ranks[key] = _RANK[split]
            size += sizes[key]
    return [ranks[key] or _RANK["train"] for key in headlines]


def _verbs(pairs: pd.DataFrame, tag_files: list[pd.DataFrame]) -> pd.Series:
    chunks = {
        headline_key(title): tags
        for file in tag_files
        for title, tags in zip(file["funny"].tolist(), file["chunks"].tolist(), strict=True)
    }
    texts = pairs["funny"].tolist()
    keys = dict(zip(texts, pairs["exact"].tolist(), strict=True))
    verbs = {text: verb_indices(text, chunks[key]) for text, key in keys.items() if key in chunks}
    return pd.Series([verbs.get(text) for text in texts], pairs.index, dtype=object)
