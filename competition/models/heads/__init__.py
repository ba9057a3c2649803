"""Heads. Each is a file that defines `Head`, here or in the folder that $FUNNIER_HEADS names."""

import importlib
import os
import pkgutil
from typing import Any

_BUILT_IN = list(__path__)
# Known here, so that a recipe can be checked without importing torch. Other heads pass any check.
_TASKS = {"score": ("edits", "texts"), "grades": ("edits",), "single": ("unfun", "texts")}
_TASKS |= {"siamese": ("unfun-paired",), "contrast": ("unfun",)}
_TASKS |= dict.fromkeys(("pair", "ei", "ei_fast"), ("pairs",))


def names(task: str | None = None) -> list[str]:
    __path__[:] = [*_BUILT_IN, *filter(None, [os.environ.get("FUNNIER_HEADS")])]
    found = sorted(module.name for module in pkgutil.iter_modules(__path__))
    return [name for name in found if task is None or task in _TASKS.get(name, (task,))]


def require(name: str) -> None:
    if name not in names():
        raise ValueError(
            f"no head is named {name!r}; choose from {', '.join(names())}, or set FUNNIER_HEADS "
            f"to the folder that holds your {name}.py"
        )


def head_class(name: str) -> Any:
    require(name)
    return importlib.import_module(f"{__name__}.{name}").Head
