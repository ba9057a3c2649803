"""Where a pretrained model's files are, and which revision they are. Needs no torch."""

import hashlib
import logging
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TypeVar

from competition.errors import FunnierError
from competition.files import read_json, sha256, write_json

_MODEL_FILES = {".json", ".safetensors", ".bin", ".txt", ".model"}
_WEIGHTS = "model.safetensors"
_ANY_WEIGHTS = [own + end for own in (_WEIGHTS, "pytorch_model.bin") for end in ("", ".index.json")]
_BASE = "base.json"
_LFS_POINTER = b"version https://git-lfs"
Read = TypeVar("Read")


class ModelUnavailableError(FunnierError):
    def __init__(self, name: str, cause: Exception) -> None:
        reason = (str(cause).strip() or type(cause).__name__).splitlines()[0][:200]
        super().__init__(f"Cannot load the model {name!r}: {reason}")
        self.name, self.cause = name, cause

    def __reduce__(self) -> tuple:
        return type(self), (self.name, OSError(str(self.cause)))


def revision(name: str) -> str:
    """A hub model's commit, or a hash of a folder's model files."""
    if not Path(name).is_dir():
        return _snapshot(name).name
    files = _model_files(Path(name))
    stamps = tuple((path, path.stat().st_mtime_ns, path.stat().st_size) for path in files)
    return _content_hash(stamps)


def folder_of(name: str) -> Path:
    """It has the model's config.json; a hub model's other files are there once it has loaded."""
    return Path(name) if Path(name).is_dir() else _snapshot(name)


def save_base(name: str, folder: Path) -> None:
    """For a model that is saved without the pretrained one that it needs."""
    source = str(Path(name).absolute()) if Path(name).is_dir() else name.partition("@")[0]
    stored = {"name": source, "revision": revision(name), "is_folder": Path(name).is_dir()}
    write_json(folder / _BASE, stored)


def load_base(folder: Path) -> str:
    """The name of exactly the model that `save_base` was given, which is then at hand."""
    stored = read_json(folder / _BASE)
    name = stored["name"]
    if not stored["is_folder"]:
        return fetched(f"{name}@{stored['revision']}")
    if not Path(name).is_dir() or revision(name) != stored["revision"]:
        raise FunnierError(
            f"The model in {folder} is built on {name}, which is gone or has changed."
        )
    return name


def fetched(name: str) -> str:
    """The name again. Weights that the cache lacks are downloaded first, in plain view."""
    from huggingface_hub import constants, errors, file_download

    repository, _, pinned = name.partition("@")
    at = pinned or None
    cached = (
        file_download.try_to_load_from_cache(repository, own, revision=at) for own in _ANY_WEIGHTS
    )
    try:
        if Path(name).is_dir() or any(isinstance(path, str) for path in cached):
            return name
    except errors.HFValidationError as error:
        raise FunnierError(f"{name} is neither a folder nor a model's name.") from error
    # With no logging set up, Python shows a warning as a plain line.
    say = logging.getLogger(__name__).warning
    try:
        # One request. Offline, a download would first retry aloud for half a minute.
        url = file_download.hf_hub_url(repository, _WEIGHTS, revision=at)
        size = (file_download.get_hf_file_metadata(url).size or 0) / 1e6
        say(f"Downloading {repository} ({size:,.0f} MB), once, into {constants.HF_HUB_CACHE}")
        file_download.hf_hub_download(repository, _WEIGHTS, revision=at)
    except errors.RemoteEntryNotFoundError:  # its weights are in other files, which `read` finds
        say(f"Downloading {repository}, once, into {constants.HF_HUB_CACHE}")
    except Exception as error:  # the hub client raises many unrelated types
        raise FunnierError(
            f"The first use needs {repository} from {constants.ENDPOINT}, and it could not be "
            f"downloaded ({type(error).__name__}). Run this once with a network, or copy the model "
            f"into {constants.HF_HUB_CACHE} from a machine that has it."
        ) from error
    return name


def read_from(name: str, read: Callable[[str, str | None], Read]) -> Read:
    """Call `read` with a source and a revision for transformers.

    Given a hub name, transformers asks the hub even about files that it has. So a cached model is
    read as a folder, and by name only when that fails.
    """
    is_folder, folder = Path(name).is_dir(), folder_of(name)
    try:
        return read(str(folder), None)
    except FunnierError:
        raise
    except Exception as error:  # transformers raises many unrelated types
        if pointers := ", ".join(path.name for path in _model_files(folder) if _is_pointer(path)):
            raise FunnierError(
                f"it holds a Git LFS pointer in place of {pointers}. Run `git lfs pull` there."
            ) from error
        if is_folder:
            raise
    # Or a background thread asks the hub to convert a model that has no safetensors file.
    os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"
    return read(name.partition("@")[0], folder.name)


def _model_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.suffix in _MODEL_FILES)


def _is_pointer(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_LFS_POINTER)) == _LFS_POINTER


@cache
def _content_hash(stamps: tuple[tuple[Path, int, int], ...]) -> str:
    listing = "".join(f"{path.name} {sha256(path)}\n" for path, *_ in stamps)
    return hashlib.sha256(listing.encode()).hexdigest()


@cache
def _snapshot(name: str) -> Path:
    """A hub model's folder in the cache, which is named after its commit.

    The cached commit wins: a run needs no network, and a hub update reruns nothing unasked.
    """
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    repository, _, pinned = name.partition("@")
    try:
        config = try_to_load_from_cache(repository, "config.json", revision=pinned or None)
        if not isinstance(config, str):
            config = hf_hub_download(repository, "config.json", revision=pinned or None)
    except Exception as error:  # the hub client raises many unrelated types
        reason = OSError(f"it is no folder, and the hub did not serve it ({type(error).__name__})")
        raise ModelUnavailableError(name, reason) from error
    return Path(config).parent
