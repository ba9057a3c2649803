"""The model that is shipped in the package."""

import os
from pathlib import Path

NAME = "ready"
FOLDER = Path(__file__).parent / "model"


def model_path(model: str | os.PathLike[str]) -> Path:
    """The word `ready` means the same in any directory. "./ready", or a Path, is a folder."""
    return FOLDER if model == NAME else Path(model)
