"""Where a pretrained model's files are, and which revision they are. Needs no torch."""

import hashlib
from functools import cache
from pathlib import Path

from competition.errors import FunnierError
from competition.files import sha256

_MODEL_FILES = {".json", ".safetensors", ".bin", ".txt", ".model"}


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
        return _hub_commit(name)
    files = sorted(path for path in Path(name).iterdir() if path.suffix in _MODEL_FILES)
    stamps = tuple((path, path.stat().st_mtime_ns, path.stat().st_size) for path in files)
    return _content_hash(stamps)


def locate(name: str) -> tuple[str, str | None]:
    """The name and revision to hand to transformers."""
    return (name, None) if Path(name).is_dir() else (name.partition("@")[0], _hub_commit(name))


@cache
def _content_hash(stamps: tuple[tuple[Path, int, int], ...]) -> str:
    listing = "".join(f"{path.name} {sha256(path)}\n" for path, *_ in stamps)
    return hashlib.sha256(listing.encode()).hexdigest()


@cache
def _hub_commit(name: str) -> str:
    """The cached commit wins: a run needs no network, and a hub update reruns nothing unasked."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    repository, _, pinned = name.partition("@")
    try:
        config = try_to_load_from_cache(repository, "config.json", revision=pinned or None)
        if not isinstance(config, str):
            config = hf_hub_download(repository, "config.json", revision=pinned or None)
    except Exception as error:  # the hub client raises many unrelated types
        reason = OSError(f"it is no folder, and the hub did not serve it ({type(error).__name__})")
        raise ModelUnavailableError(name, reason) from error
    return Path(config).parent.name
