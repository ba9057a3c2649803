"""A search space: which settings a study tries, and over what values."""

import re
from collections.abc import Collection
from typing import Any, Self

from optuna import Trial
from pydantic import Field, model_validator

from competition.errors import FunnierError
from competition.models.settings import ModelSettings
from competition.settings import Settings
from pipelines.recipes.config import SHIPPED, find_config, reached_by, read_yaml, validated
from pipelines.recipes.settings import STAGES, Recipe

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
        if len(self._stages()) > 1:
            raise ValueError(f"a study has one score, so tune one of {', '.join(self._stages())}")
        return self

    def _stages(self) -> list[str]:
        return [name for name in STAGES if any(key.startswith(f"{name}.") for key in self.settings)]

    def stage(self, recipe: Recipe) -> str:
        """The stage whose out-of-fold score is the objective."""
        name = [*self._stages(), *recipe.stages][0]
        if name not in recipe.stages:
            raise FunnierError(f"The recipe {recipe.name} has no `{name}` stage to tune.")
        return name

    def fold_count(self, recipe: Recipe) -> int:
        own = recipe.stages[self.stage(recipe)].cv_folds
        if self.folds and self.folds > recipe.folds:
            raise FunnierError(f"The space has folds: {self.folds}, the recipe {recipe.folds}.")
        return self.folds or own or min(_USUAL_FOLDS, recipe.folds)


def load_space(
    name: str | None, recipe_name: str, recipe: Recipe, fixed: Collection[str] = ()
) -> Space:
    """The named space; else the one shipped with the recipe; else one around its settings.

    The settings that are `fixed`, by their dotted names, are taken out of it.
    """
    shipped = SHIPPED / "spaces" / f"{recipe_name}.yaml"
    tree: dict[str, Any] = {}
    if name:
        tree = read_yaml(find_config(name, "spaces"))
    elif shipped.parent == SHIPPED / "spaces" and shipped.is_file():
        tree = read_yaml(shipped)
        # An override may have taken a member out.
        members = {member for stage in recipe.stages.values() for member in stage.members}
        tree["settings"] = {k: v for k, v in tree["settings"].items() if members & {*k.split(".")}}
    space = validated(
        Space,
        tree if name or tree.get("settings") else _around(recipe),
        f"space {name or recipe_name}",
    )
    reach = {key: reached_by(recipe, key) for key in space.settings}
    free = {
        key: own for key, own in space.settings.items() if not reach[key] or reach[key] - {*fixed}
    }
    if not free:
        raise FunnierError("The overrides fix every setting of the space, so none is left to tune.")
    return space.model_copy(update={"settings": free})


def _around(recipe: Recipe) -> dict[str, Any]:
    task, stage = next(iter(recipe.stages.items()))
    members = {n: m for n, m in stage.members.items() if "ours" in getattr(m, "setups", ["ours"])}
    settings: dict[str, dict] = {}
    for name, member in members.items():
        own = f"{task}.members.{name}"
        if isinstance(member, ModelSettings):
            settings |= {
                f"{own}.lr": {"low": member.lr / 3, "high": member.lr * 3, "log": True},
                f"{own}.layer_decay": {"low": 0.7, "high": 1.0},
                f"{own}.warmup": {"low": 0.0, "high": 0.3},
            }
        if len(members) > 1:
            weight = (
                f"pairs.fusion.weights.{name}"
                if task == "pairs" and not stage.stack
                else f"{own}.weight"
            )
            settings[weight] = {"low": 0.5, "high": 8.0, "log": True}
    if not settings:
        raise FunnierError(f"Name the settings of {recipe.name} to tune in a file: --space FILE")
    return {"settings": settings}
