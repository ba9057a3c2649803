"""A `model/` folder: an ensemble for each task, under an index with every file's checksum."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from competition.ensemble import format_1
from competition.ensemble.ensemble import Ensemble
from competition.errors import FunnierError
from competition.files import checksums, read_json, sha256, write_json
from competition.tasks import Task

FORMAT = 2
PART_OF = {"edits": "edits", "pairs": "pairs", "unfun": "headlines", "texts": "texts"}
CARD = "README.md"
BLEND = "edits/blend.json"
"""The weights of a `PairBlend`, if subtask 2 uses both kinds of model."""


def write_index(folder: Path, recipe: str, is_sample: bool, parts: dict[str, str]) -> None:
    """Make `folder` a saved model. `parts` says what each of its subfolders holds."""
    index = {"format": FORMAT, "recipe": recipe, "sample": is_sample, "parts": parts}
    write_json(folder / "model.json", index | {"checksums": checksums(folder)})


class SavedModel:
    def __init__(self, path: Path) -> None:
        self.folder = path / "model" if (path / "model/model.json").exists() else path
        try:
            stored = read_json(self.folder / "model.json")
            self.format: int = stored["format"]
            if self.format > FORMAT:
                raise FunnierError(f"{path} was saved by a newer funnier; upgrade to use it.")
            self.parts: dict[str, str] = stored["parts"]
            self.is_sample: bool = stored["sample"]
            self._checksums: dict[str, str] = stored["checksums"] if self.format > 1 else {}
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise FunnierError(
                f"{path} is not a saved model. Give `ready`, or a run's folder such as runs/quick."
            ) from error

    def open(self, task: Task) -> Ensemble:
        """Only this task's files are checked, and its models load when they are first asked."""
        part = PART_OF[task.name]
        names = [name for name in self._checksums if name.startswith(f"{part}/")]
        with ThreadPoolExecutor() as pool:
            list(pool.map(self._verify, names))
        return (format_1.load if self.format == 1 else Ensemble.load)(task, self.folder / part)

    def _verify(self, name: str) -> None:
        path = self.folder / name
        if not path.is_file() or sha256(path) != self._checksums[name]:
            fault = "has changed since it was saved" if path.exists() else "is missing"
            raise FunnierError(f"The model is damaged: {path} {fault}. Copy it or run it again.")
