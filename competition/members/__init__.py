"""Kinds of model. Each is a file that defines `Member`, here or in the folder $FUNNIER_MEMBERS."""

import importlib
import os
import pkgutil
from pathlib import Path

from competition.errors import FunnierError
from competition.files import read_json, write_json
from competition.members.base import BaseMember, MemberSettings
from competition.tasks import TASKS, Task

__all__ = ["BaseMember", "MemberSettings", "create", "load", "member_class", "save"]

_BUILT_IN = list(__path__)
_FILE_OF = {"pretrained": "finetuned"} | dict.fromkeys(("bow", "lstm", "transformer"), "scratch")
_INDEX = "member.json"


def member_class(kind: str) -> type[BaseMember]:
    __path__[:] = [*_BUILT_IN, *filter(None, [os.environ.get("FUNNIER_MEMBERS")])]
    files = {module.name for module in pkgutil.iter_modules(__path__)} - {"base"}
    kinds = sorted(files - set(_FILE_OF.values()) | set(_FILE_OF))
    if kind not in kinds:
        raise FunnierError(
            f"no kind of member is named {kind!r}; choose from {', '.join(kinds)}, or set "
            f"FUNNIER_MEMBERS to the folder that holds {kind}.py"
        )
    return importlib.import_module(f"{__name__}.{_FILE_OF.get(kind, kind)}").Member


def create(task: Task, settings: dict) -> BaseMember:
    """A member that is not fitted yet, of the `kind` in its settings."""
    found = member_class(settings.get("kind", "pretrained"))
    return found(task, found.settings_class(task).model_validate(settings))


def save(member: BaseMember, folder: Path) -> None:
    write_json(
        folder / _INDEX, {"task": member.task.key, **member.settings.model_dump(mode="json")}
    )
    member.save(folder)


def load(folder: Path) -> BaseMember:
    settings = read_json(folder / _INDEX)
    member = create(TASKS[settings.pop("task")], settings)
    member.load(folder)
    return member
