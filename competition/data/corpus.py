"""All the splits of both subtasks, with held-out headlines kept out of training."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from competition.data.humicroedit import EDITS, LAYOUTS, PAIRS, parse_edits, parse_pairs, side
from competition.data.ids import are_dates, refuse_dates
from competition.data.sheets import Source, is_workbook, is_zip, members, reading
from competition.data.tables import Table, listing, read_table
from competition.errors import FunnierError

SAMPLE = Path(__file__).with_name("sample")
SPLITS = {"train": "train", "dev": "dev", "test": "test", "train_funlines": "funlines"}
TRAINING = ("train", "funlines")

_SPLIT_FILE = re.compile(
    rf"(?:^|/)(?:sub)?task-([12])/({'|'.join(SPLITS)})\.(?:csv|tsv|xlsx)$", re.IGNORECASE
)


@dataclass(frozen=True)
class Corpus:
    """Frames by split: train, dev, test and funlines, each only if its file is there."""

    edits: dict[str, pd.DataFrame]
    pairs: dict[str, pd.DataFrame]
    hashes: dict[str, str]
    notes: list[str]
    is_sample: bool


def load_corpus(path: Path | str) -> Corpus:
    """Load the official zip or folder, a folder that holds it, or one file of edits or pairs.

    Dev stays whole, so that its scores are the official ones. To train on it too, take
    `without_headlines(dev, test)`.
    """
    path = Path(path)
    frames: dict[str, dict[str, pd.DataFrame]] = {"edits": {}, "pairs": {}}
    notes: list[str] = []
    hashes, training = {}, []
    with reading(path):
        for name, (file, layouts, split) in _find_files(path).items():
            table = read_table(file, layouts)
            frame = parse_edits(table) if table.kind == "edits" else parse_pairs(table)
            frames[table.kind][split] = frame
            hashes[name] = hashlib.sha256(file.read_bytes()).hexdigest()
            if split in TRAINING:
                training.append((name, table, split))
            else:
                refuse_dates(table)

    dev, test = (_split_of(frames, split) for split in ("dev", "test"))
    for name, table, split in training:
        frame = _trainable(table, frames[table.kind][split], notes)
        kept = frames[table.kind][split] = without_headlines(frame, *dev, *test)
        if kept.empty:
            raise FunnierError(f"{table.name}: every headline is also in dev or test")
        if dropped := len(frame) - len(kept):
            notes.append(f"{name}: left out {dropped:,} rows whose headline is in dev or test")
    if shared := sum(len(frame) - len(without_headlines(frame, *test)) for frame in dev):
        notes.append(f"{shared:,} dev rows have a test headline: scored, but never trained on")
    is_sample = path.resolve().is_relative_to(SAMPLE.resolve())
    return Corpus(frames["edits"], frames["pairs"], hashes, notes, is_sample)


def without_headlines(frame: pd.DataFrame, *held_out: pd.DataFrame) -> pd.DataFrame:
    """The edits or pairs of `frame` whose headline is in none of the `held_out` frames."""
    headlines = {key for other in held_out for key in other["headline"].tolist()}
    return frame[~frame["headline"].isin(headlines)].reset_index(drop=True)


def _split_of(frames: dict[str, dict[str, pd.DataFrame]], split: str) -> list[pd.DataFrame]:
    return [splits[split] for splits in frames.values() if split in splits]


def _trainable(table: Table, frame: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    if table.kind == "pairs":
        other_headline = side(frame, 2)["headline"] != frame["headline"]
        table.refuse(other_headline, "original2", "is not the same headline as original1")
    if (dates := are_dates(frame["id"])).any():
        rows = listing(table.frame.index[dates])
        notes.append(f"{table.name}: the ids of rows {rows} became dates; training is not affected")
        ids = frame["id"] + " in row " + table.frame.index.astype(str)
        frame = frame.assign(id=frame["id"].mask(dates & frame["id"].duplicated(), ids))
    target, column = ("grade", "meanGrade") if table.kind == "edits" else ("label", "label")
    labelled = frame[target].notna()
    if not labelled.any():
        raise FunnierError(f"{table.name}: nothing to train on, as no row has a {column}")
    if not labelled.all():
        rows = listing(table.frame.index[~labelled])
        notes.append(f"{table.name}: left out rows {rows}, which have no {column}")
    return frame[labelled]


def _find_files(path: Path) -> dict[str, tuple[Source, dict, str]]:
    """Each file, its layouts and its split, by a name that does not depend on where it is."""
    candidates: list[Source]
    if path.is_dir():
        depths = ("*task-[12]/*", "*/*task-[12]/*", "*/*/*task-[12]/*")
        shallowest = next((depth for depth in depths if any(path.glob(depth))), "*")
        candidates = list(path.glob(shallowest))
    elif is_zip(path) and len(files := members(path)) > 1 and not is_workbook(files):
        candidates = list(files)
    else:
        return {path.name: (path, LAYOUTS, "train")}

    found: dict[str, tuple[Source, dict, str]] = {}
    for file in sorted(candidates, key=str):
        if match := _SPLIT_FILE.search(Path(str(file)).absolute().as_posix()):
            subtask, stem = match[1], match[2].lower()
            name = f"subtask-{subtask}/{stem}.csv"
            if name in found:
                raise FunnierError(f"{found[name][0]} and {file} are the same split; keep one")
            found[name] = (file, EDITS if subtask == "1" else PAIRS, SPLITS[stem])
    if not any(split in TRAINING for *_, split in found.values()):
        raise FunnierError(
            f"{path}: found no subtask-1/train.csv or subtask-2/train.csv; give the official zip "
            "or folder (`funnier fetch` gets it), or one file of edits or pairs"
        )
    return dict(sorted(found.items()))
