"""Models of humour in news headlines. `load()` opens the shipped one, and `load(path)` yours."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from competition.predictor import Predictor, load

__all__ = ["Predictor", "load"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `funnier --help` does not wait for pandas.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from competition import predictor

    return getattr(predictor, name)
