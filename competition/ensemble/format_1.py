"""Opens the parts of a model of format 1, which had a layout for each task."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from competition import members
from competition.ensemble.combiner import Combiner
from competition.ensemble.ensemble import Ensemble
from competition.errors import FunnierError
from competition.features import SURPRISAL
from competition.files import read_json
from competition.members import BaseMember
from competition.models.settings import ModelSettings
from competition.tasks import Task


def load(task: Task, folder: Path) -> Ensemble:
    stored = read_json(folder / "members.json")

    def models(names: list[str], **more: str) -> list[Callable[[], BaseMember]]:
        return [partial(_network, task, folder / name, more) for name in names]

    if task.name == "edits":
        scorers = {m["name"]: models(m["networks"], form=m["form"]) for m in stored}
        return Ensemble(task, folder, scorers, Combiner.load(folder))
    weights = stored["weights"]
    each = {name: models([name]) for name in weights}
    if task.name == "pairs":
        combiner = Combiner.mean(weights)
        return Ensemble(task, folder, each, combiner, stored["input"], stored["consistency"])
    weights |= dict(zip(SURPRISAL, stored["surprisal"], strict=False))
    return Ensemble(task, folder, each, Combiner(weights, stored["bias"]))


def _network(task: Task, folder: Path, more: dict[str, str]) -> BaseMember:
    stored = read_json(folder / "settings.json")
    settings = {name: stored[name] for name in ModelSettings.model_fields if name in stored}
    member = members.create(task, settings | {"batch_size": 2} | more)
    member.load(folder)
    # This format has no checksums, but a file that was cut short or wiped has blank matrices.
    for name, weight in member.network.named_parameters():  # type: ignore[attr-defined]
        if weight.ndim > 1 and not weight.any():
            raise FunnierError(f"The model in {folder} is damaged: {name} is all zeros.")
    return member
