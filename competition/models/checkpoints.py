"""A training run's state between two steps."""

from pathlib import Path

from safetensors.torch import load_file, save_file
from torch import Tensor

from competition.files import remove, replacing, sha256

_PATTERN = "checkpoint-*.safetensors"


def save(folder: Path, state: dict[str, Tensor]) -> None:
    """The file's name holds its checksum, so one rename publishes both."""
    older = set(folder.glob(_PATTERN))
    unnamed = folder / "checkpoint"
    with replacing(unnamed) as spare:
        save_file({name: tensor.contiguous() for name, tensor in state.items()}, spare)
    newest = unnamed.replace(folder / _PATTERN.replace("*", sha256(unnamed)))
    for path in older - {newest}:
        remove(path)


def load(folder: Path) -> dict[str, Tensor] | None:
    """None when there is no undamaged checkpoint."""
    for path in folder.glob(_PATTERN):
        if path.name == _PATTERN.replace("*", sha256(path)):
            return load_file(path)
    return None
