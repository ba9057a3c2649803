"""From a recipe's name or file, and `key=value` overrides, to checked settings."""

import difflib
import itertools
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeVar

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import BaseModel, ValidationError
from yaml import YAMLError

from competition.errors import FunnierError
from competition.models.settings import ModelSettings
from pipelines.recipes.settings import STAGES, Recipe, kind_settings

SHIPPED = Path(str(files("funnier_configs")))
Schema = TypeVar("Schema", bound=BaseModel)
RETIRED = ("adapt_epochs", "unfun_weight", "pseudo_weight", "averaging", "backward_share")
# What other libraries call our settings.
_SYNONYMS = {
    "learning_rate": "lr",
    "num_train_epochs": "epochs",
    "model": "encoder",
    "model_name": "encoder",
    "per_device_train_batch_size": "batch_size",
    "max_seq_length": "max_length",
    "max_grad_norm": "clip",
    "n_splits": "folds",
    "random_state": "seed",
}


def load_recipe(name: str, overrides: Mapping[str, Any] | None = None) -> Recipe:
    path = find_config(name)
    tree = _inherited(path, []) | {"name": read_yaml(path).get("name", path.stem)}
    return overridden(tree, overrides or {}, f"recipe {name}")


def overridden(tree: dict[str, Any], overrides: Mapping[str, Any], source: str) -> Recipe:
    for key, value in overrides.items():
        _override(tree, key, value)
    return validated(Recipe, tree, source)


def reached_by(recipe: Recipe, key: str) -> set[str]:
    """The dotted names of the settings that an override of `key` sets."""
    tree, mark = recipe.model_dump(), object()
    with suppress(FunnierError):
        _override(tree, key, mark)
    return {name for name, value in flattened(tree) if value is mark}


def parse_overrides(words: Iterable[str]) -> dict[str, Any]:
    overrides: dict[str, Any] = {}
    for key, _, text in (word.partition("=") for word in words):
        try:
            value = OmegaConf.from_dotlist([f"value={text}"])
        except (YAMLError, OmegaConfBaseException) as error:
            raise FunnierError(f"{key}: cannot read the value {text!r}") from error
        overrides.pop(key, None)  # the last one counts, in its place
        overrides[key] = OmegaConf.to_container(value)["value"]  # type: ignore[index,call-overload]
    return overrides


def as_typed(overrides: Mapping[str, Any]) -> list[str]:
    """The `key=value` words that give these overrides."""
    return [f"{k}={v if isinstance(v, str) else json.dumps(v)}" for k, v in overrides.items()]


def find_config(name: str, folder: str = "") -> Path:
    """A YAML file's path, or the name of one that is shipped in `folder`."""
    shipped = {path.stem: path for path in sorted((SHIPPED / folder).glob("*.yaml"))}
    if name in shipped:
        return shipped[name]
    if Path(name).is_file():
        return Path(name)
    raise FunnierError(f"{name!r} is not a file, and not one of: {', '.join(shipped)}")


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        tree: Any = OmegaConf.to_container(OmegaConf.load(path))
    except (YAMLError, OmegaConfBaseException, UnicodeError, OSError) as error:
        raise FunnierError(f"{path}: {' '.join(str(error).split())}") from error
    if not isinstance(tree, dict):
        raise FunnierError(f"{path}: expected `setting: value` lines")
    return tree


def validated(schema: type[Schema], tree: Mapping[str, Any], source: str) -> Schema:
    try:
        return schema.model_validate(tree)
    except ValidationError as error:
        fault = error.errors()[0]
        setting = ".".join(map(str, fault["loc"]))
        if fault["type"] == "extra_forbidden":
            hint = _hint(str(fault["loc"][-1]), schema)
            raise FunnierError(f"{source}: unknown setting `{setting}`{hint}") from None
        given = "" if isinstance(fault["input"], dict) else f" is {fault['input']!r}"
        reason = fault["msg"].removeprefix("Value error, ")
        where = f"`{setting}`{given}: " if setting else ""
        raise FunnierError(f"{source}: {where}{reason}") from None


def settings_with(recipe: Recipe, value: Any) -> list[str]:
    """The dotted names of the settings that have this value."""
    return [key for key, found in flattened(dict(recipe)) if found == value]


def flattened(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, dict | BaseModel):
            yield from flattened(dict(value), f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _inherited(path: Path, children: list[Path]) -> dict[str, Any]:
    if path.resolve() in children:
        raise FunnierError(f"{path}: `extends` goes round in a circle")
    tree = read_yaml(path)
    if not (parents := tree.pop("extends", None)):
        return tree
    trees = []
    for parent in map(str, parents if isinstance(parents, list) else [parents]):
        found = beside if (beside := path.parent / parent).is_file() else find_config(parent)
        trees.append(_inherited(found, [*children, path.resolve()]))
    merged, *later = *trees, tree
    for key, value in (item for own in later for item in own.items()):
        _override(merged, key, value)
    return merged


def _override(tree: dict[str, Any], key: Any, value: Any) -> None:
    """Set a dotted key. `*` is every entry; a model setting alone, every member and student."""
    patterns = [str(key).split(".")]
    if key in ModelSettings.model_fields:
        students = [s for s in STAGES if isinstance(tree.get(s), dict) and tree[s].get("student")]
        patterns = [["*", "members", "*", key], *([stage, "student", key] for stage in students)]
    create = key not in ModelSettings.model_fields
    if not sum(_assign(tree, parts, value, create) for parts in patterns):
        raise FunnierError(f"`{key}` matches no setting of this recipe")


def _assign(node: dict[str, Any], parts: list[str], value: Any, create: bool) -> bool:
    first, *rest = parts
    if first == "*":
        names = [name for name in node if not rest or isinstance(node[name], dict)]
        return any([_assign(node, [name, *rest], value, create=False) for name in names])  # noqa: C419
    if not create and not rest and _is_of_other_kinds(first, node):
        return False
    if not rest and not isinstance(value, dict):
        node[first] = value
        return True
    if not isinstance(node.get(first), dict):
        if "*" in rest or (rest and not create and first not in node):
            return False
        node[first] = {}
    if rest:
        return _assign(node[first], rest, value, create)
    return all(_assign(node[first], str(k).split("."), v, True) for k, v in value.items())


def _is_of_other_kinds(setting: str, node: dict[str, Any]) -> bool:
    """Whether a pattern's setting passes a member by, since only other kinds have it."""
    kind = node.get("kind", "pretrained" if "encoder" in node else "")
    return bool(kind) and setting in _of_kinds("pretrained", "lstm") - _of_kinds(kind)


def _of_kinds(*kinds: str) -> set[str]:
    found: set[str] = set()
    for task, kind in itertools.product(STAGES, kinds):
        with suppress(ValueError):
            found |= kind_settings(task, kind).model_fields.keys()
    return found


def _hint(unknown: str, schema: type[BaseModel]) -> str:
    if unknown in RETIRED:
        return ". It showed no gain and was removed: delete it"
    described = schema.model_json_schema()
    groups = [described, *described.get("$defs", {}).values()]
    names = {name for group in groups for name in group.get("properties", {})}
    meant = {name: name for name in names | _of_kinds("pretrained", "lstm")} | _SYNONYMS
    close = difflib.get_close_matches(unknown, meant, 1)
    if close == [unknown] and unknown not in _SYNONYMS:
        return "; it belongs elsewhere, as docs/reference.md shows"
    return f"; did you mean `{meant[close[0]]}`?" if close else ""
