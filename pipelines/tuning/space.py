"""A search space: which settings a study tries, and over what values."""

import re
from typing import Any, Self

from optuna import Trial
from pydantic import Field, model_validator

from competition.errors import FunnierError
from competition.settings import Settings
from pipelines.config import SHIPPED, find_config, read_yaml, validated
from pipelines.recipe import Recipe

# A trial's score cannot see these, or they would change the rows that it is measured on.
_UNTUNABLE = re.compile(
    r"(name|description|sample|seed|folds|grouped|final_on_dev|keep_members)$"
    r"|[^.]+\.(cv_folds|full_runs|keep_weights|stack|student|fusion\.threshold)\b"
)
_USUAL_FOLDS = 3


class Values(Settings):
    """A range, of whole numbers if both ends are written so, or else a list of choices."""

    low: int | float | None = Field(None, description="The smallest value.")
    high: int | float | None = Field(None, description="The largest value.")
    log: bool = Field(False, description="Draw on a logarithmic scale.")
    choices: list[bool | int | float | str | None] = Field([], description="In place of a range.")

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if self.choices and self.low is None and self.high is None:
            return self
        if self.choices or self.low is None or self.high is None:
            raise ValueError("give `low` and `high`, or `choices`")
        if self.low >= self.high or (self.log and self.low <= 0):
            raise ValueError("`low` must be below `high`, and above 0 with `log`")
        return self

    def corners(self) -> list[Any]:
        return self.choices or [self.low, self.high]

    def holds(self, value: Any) -> bool:
        if self.low is None or self.high is None:
            return value in self.choices
        return isinstance(value, int | float) and self.low <= value <= self.high

    def draw(self, trial: Trial, name: str) -> Any:
        if self.low is None or self.high is None:
            return trial.suggest_categorical(name, self.choices)
        if isinstance(self.low, int) and isinstance(self.high, int):
            return trial.suggest_int(name, self.low, self.high, log=self.log)
        return trial.suggest_float(name, self.low, self.high, log=self.log)


class Space(Settings):
    folds: int | None = Field(
        None, ge=1, description="Folds in a trial. By default the stage's `cv_folds`, or else 3."
    )
    settings: dict[str, Values] = Field(min_length=1, description="By their dotted names.")

    @model_validator(mode="after")
    def _can_be_tuned(self) -> Self:
        for key in filter(_UNTUNABLE.match, self.settings):
            raise ValueError(f"`{key}` cannot be tuned: trials would not compare fairly on it")
        if {"edits", "pairs"} <= {key.partition(".")[0] for key in self.settings}:
            raise ValueError("a study has one score, so tune `edits` or `pairs`, not both")
        return self

    def task(self, recipe: Recipe) -> str:
        """The stage whose out-of-fold score is the objective."""
        of_pairs = any(key.startswith("pairs.") for key in self.settings)
        return "pairs" if of_pairs or not recipe.edits else "edits"

    def fold_count(self, recipe: Recipe) -> int:
        own = getattr(recipe, self.task(recipe)).cv_folds
        if self.folds and self.folds > recipe.folds:
            raise FunnierError(f"The space has folds: {self.folds}, the recipe {recipe.folds}.")
        return self.folds or own or min(_USUAL_FOLDS, recipe.folds)


def load_space(name: str | None, recipe_name: str, recipe: Recipe) -> Space:
    """The named space; else the one shipped with the recipe; else one around its settings."""
    if name:
        return validated(Space, read_yaml(find_config(name, "spaces")), f"space {name}")
    path = SHIPPED / "spaces" / f"{recipe_name}.yaml"
    if path.parent != SHIPPED / "spaces" or not path.is_file():
        return _around(recipe)
    tree = read_yaml(path)
    # An override may have taken a member out.
    members = {name for stage in (recipe.edits, recipe.pairs) if stage for name in stage.members}
    tree["settings"] = {k: v for k, v in tree["settings"].items() if members & {*k.split(".")}}
    return validated(Space, tree, f"space {recipe_name}") if tree["settings"] else _around(recipe)


def _around(recipe: Recipe) -> Space:
    task = "edits" if recipe.edits else "pairs"
    members = getattr(recipe, task).members
    settings: dict[str, dict] = {}
    for name, member in members.items():
        own = f"{task}.members.{name}"
        settings |= {
            f"{own}.lr": {"low": member.lr / 3, "high": member.lr * 3, "log": True},
            f"{own}.layer_decay": {"low": 0.7, "high": 1.0},
            f"{own}.warmup": {"low": 0.0, "high": 0.3},
        }
        if len(members) > 1:
            weight = f"{own}.weight" if recipe.edits else f"pairs.fusion.weights.{name}"
            settings[weight] = {"low": 0.5, "high": 8.0, "log": True}
    return Space.model_validate({"settings": settings})
