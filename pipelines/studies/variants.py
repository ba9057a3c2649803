"""A study: named variants of one recipe, read from a YAML file."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from competition.errors import FunnierError
from competition.settings import Settings
from competition.tasks import TASKS
from pipelines.recipes.config import find_config, flattened, load_recipe, read_yaml, validated
from pipelines.recipes.settings import Recipe


class Variant(Settings):
    set: dict[str, Any] = Field({}, description="This row's overrides, by dotted key.")
    published: float | None = Field(None, description="The paper's figure for this row.")


class Study(Settings):
    name: str = Field(pattern=r"^\w[\w.-]*$", description="Names the study's files.")
    title: str = Field(description="The table's heading.")
    recipe: str = Field(description="A shipped recipe, or a YAML file.")
    task: Literal["edits", "pairs", "unfun", "unfun-paired", "texts"] = Field(
        description="What is scored."
    )
    split: Literal["oof", "dev"] = Field(description="Where rows are tested against the baseline.")
    note: str = Field("", description="Shown under the table.")
    costs: bool = Field(False, description="Show the time that each row's jobs took.")
    settings: dict[str, Any] = Field({}, description="Overrides for every row.")
    baseline: str = Field(description="The row that the others are tested against.")
    rows: dict[str, Variant] = Field(min_length=1, description="The table's rows, by name.")
    claims: dict[str, list[tuple[str, str]]] = Field(
        {}, description="By claim, pairs of rows of which the first should be the better."
    )

    @model_validator(mode="after")
    def _names_its_own_rows(self) -> Self:
        if self.baseline not in self.rows:
            raise ValueError(f"the baseline {self.baseline!r} is not one of the rows")
        for claim, compared in self.claims.items():
            if unknown := [row for both in compared for row in both if row not in self.rows]:
                raise ValueError(f"the claim {claim!r} names {unknown[0]!r}, which is no row")
        return self

    def recipe_of(self, row: str, overrides: Mapping[str, Any]) -> Recipe:
        """The study's settings, then the user's, then the row's, so that its name stays true."""
        merged = dict(flattened(self.settings))
        # Swapping the encoder of a member that the study took out must not bring it back.
        removed = tuple(f"{key}." for key, value in merged.items() if value is None)
        given = [item for item in flattened(overrides) if not item[0].startswith(removed)]
        for key, value in [*given, *flattened(self.rows[row].set)]:
            merged.pop(key, None)  # the last one counts, in its place
            merged[key] = value
        recipe = load_recipe(self.recipe, merged)
        able = {TASKS[self.task].name, "edits" if self.task == "pairs" else ""}
        if not able & recipe.stages.keys():
            raise FunnierError(f"no model predicts {self.task}")
        # Where a recipe has both, edit scorers answer subtask 2 and would hide what the rows vary.
        varied = {key.partition(".")[0] for row in self.rows.values() for key in row.set}
        blends = recipe.edits and recipe.edits.stack and recipe.edits.stack.pair_classifiers
        if self.task == "pairs" and recipe.pairs and varied == {"pairs"} and not blends:
            return recipe.model_copy(update={"edits": None})
        return recipe


def load_study(name: str) -> Study:
    """With `extends`, the file adds its rows, settings and claims to those of a shipped study."""
    path = find_config(name, "studies")
    tree = {"name": path.stem} | read_yaml(path)
    if parent := tree.pop("extends", None):
        base = read_yaml(find_config(str(parent), "studies"))
        both = (
            key for key in base if isinstance(base[key], dict) and isinstance(tree.get(key), dict)
        )
        tree = base | tree | {key: base[key] | tree[key] for key in both}
    if (beside := path.parent / str(tree.get("recipe"))).is_file():
        tree["recipe"] = str(beside)
    if isinstance(rows := tree.get("rows"), dict):
        tree["rows"] = {str(row): {} if given is None else given for row, given in rows.items()}
    if "baseline" in tree:
        tree["baseline"] = str(tree["baseline"])
    return validated(Study, tree, f"study {name}")
