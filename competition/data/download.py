"""Downloads the official data."""

import hashlib
import logging
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pooch

from competition.data.corpus import SPLITS
from competition.data.sheets import members
from competition.data.unfun_dump import DUMP_2018, DUMP_2023
from competition.errors import FunnierError
from competition.files import replacing, sha256

_GITHUB = "https://raw.githubusercontent.com"
_UNFUN = f"{_GITHUB}/epfl-dlab/unfun/475aa9d8ae979a25138f5578c9023e1292f5b50c/data"
_HORVITZ = (
    f"{_GITHUB}/zacharyhorvitz/Getting-Serious-With-LLMs/41464cc59733a401322c6ca952ab3c0776d905c5"
    "/datasets/unfun/unfun_processed/paired"
)


@dataclass(frozen=True)
class Remote:
    """A file to download, and one of its checksums."""

    url: str
    sha256: str | None = None
    git_blob: str | None = None

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]

    def matches(self, path: Path) -> bool:
        if self.git_blob:
            data = path.read_bytes()
            return hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest() == self.git_blob
        return self.sha256 == sha256(path)


HUMICROEDIT = Remote(
    "https://cs.rochester.edu/u/nhossain/semeval-2020-task-7-dataset.zip",
    sha256="12a6cbf28c8b698ad80be42a65ac867b57e4c71662eedab607805e167ba791ab",
)
UNFUN = {
    "unfun": [
        Remote(f"{_UNFUN}/{DUMP_2023}", git_blob="10bf85b33e1ba07165c13227e9b6819f00f229e1"),
        Remote(
            f"{_UNFUN}/{DUMP_2018}",
            sha256="a8cb97c45659381ebf051e16cebe62a2b61cf6b48e75dc93df04b976d1de1a76",
        ),
        Remote(
            f"{_UNFUN}/pairs_with_ratings.tsv",
            sha256="185a66ffbfd73ae35916a60dd739b4bd7ffa7b67dfc744415f73f0d024a29172",
        ),
        Remote(
            f"{_UNFUN}/pairs_editdist_1_SCRIPT-OPPOSITION.tsv",
            sha256="e8541ff2e57ff38660f05a38a0eb16d496bae0f38fa2a4f209458340fcce524c",
        ),
        Remote(
            f"{_UNFUN}/headlines_for_game_ANALYZED_AUGMENTED_LOWERCASE_HEADLINESTYLE.tsv",
            sha256="aa3f994ecea4050ffb5c7e510679f5dfc1bfee18bc89b7643dcd0350c30ce27a",
        ),
    ],
    "unfun/horvitz2024": [
        Remote(
            f"{_HORVITZ}/human_unique_training.tsv",
            sha256="78ba88f9ab801314c1e1bab765f8b3476e23fddf2e6924b352e1ed74e5e45cb0",
        ),
        Remote(
            f"{_HORVITZ}/val_unique_pairs_no_leakage.tsv",
            sha256="4d9d5386f38721ff4e493c925eb39c097dc5f02071b950226a71d73681e0a821",
        ),
        Remote(
            f"{_HORVITZ}/test_unique_pairs_no_leakage.tsv",
            sha256="fa47e8ac2ad6ee4517517358b258190bc6ab65c071b82eee67cebccfd2536e88",
        ),
    ],
}


def fetch(folder: Path | str) -> Path:
    """Fill `folder` with humicroedit/ and unfun/. A file that is there is never replaced."""
    folder = Path(folder)
    try:
        _fetch_humicroedit(folder / "humicroedit")
        for subfolder, remotes in UNFUN.items():
            for remote in remotes:
                _fetch_file(remote, folder / subfolder / remote.name)
    except OSError as error:
        raise FunnierError(f"{folder}: cannot be written ({error.strerror or error})") from None
    return folder


def _fetch_humicroedit(folder: Path) -> None:
    splits = (folder / f"subtask-{number}" / f"{name}.csv" for number in "12" for name in SPLITS)
    if all(path.is_file() for path in splits):
        return
    with tempfile.TemporaryDirectory() as scratch:
        archive = Path(scratch, HUMICROEDIT.name)
        _fetch_file(HUMICROEDIT, archive)
        for file in members(archive):
            target = folder / file.at.partition("/")[2]
            if not target.exists():
                with replacing(target) as spare:
                    spare.write_bytes(file.read_bytes())


def _fetch_file(remote: Remote, path: Path) -> None:
    if path.exists():
        if not remote.matches(path):
            raise FunnierError(f"{path}: differs from the official file; move it and fetch again")
        return
    # pooch would log each download, and advise pinning a checksum that is checked below.
    pooch.get_logger().setLevel(logging.WARNING)
    with replacing(path) as spare:
        try:
            pooch.retrieve(remote.url, known_hash=None, fname=spare.name, path=spare.parent)
        except OSError as error:
            status = getattr(getattr(error, "response", None), "status_code", None)
            cause = f"HTTP {status}" if status else error.strerror or "no connection, or it broke"
            raise FunnierError(
                f"could not download {remote.url} ({cause}); fetch again to go on from here"
            ) from None
        if not remote.matches(spare):
            raise FunnierError(
                f"{remote.url}: the download has the wrong checksum; it was not kept"
            )
