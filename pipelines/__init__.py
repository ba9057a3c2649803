"""Recipes, studies and the command. `train(recipe, data)` runs a recipe from Python."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pipelines.api import Run, train

__all__ = ["Run", "train"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `funnier --help` does not wait for pandas.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from pipelines import api

    return getattr(api, name)
