"""What a tuning study of format 1 was known by, from today's settings."""

from typing import Any

import optuna
from optuna.distributions import CategoricalDistribution

from pipelines.engine.jobs import digest
from pipelines.recipes.config import RETIRED
from pipelines.recipes.settings import Recipe
from pipelines.studies.tuning.space import Space, Values

_ADDED = {
    "edits": (),
    "pairs": ("stack", "student", "keep_weights"),
    "unfun": ("stack", "student", "keep_weights", "cv_folds", "full_runs"),
}
_UNLISTED: dict[str, Any] = {"head_scale": 1.0, "lora_rank": 0, "without": (), "nonsense": 0}
_UNLISTED |= dict.fromkeys(("level_head", "on_dev", "one_sentence", "title_case"), False)
_UNLISTED |= dict.fromkeys(("depth", "recall_model", "texts", "prompt"))
_OF_A_MEMBER: dict[str, dict[str, Any]] = {
    "edits": {"adapt_epochs": 0, "unfun_weight": 0.0, "pseudo_weight": 0.0},
    "pairs": {},
    "unfun": {"width": 128, "layers": 1},
}


def identity(recipe: Recipe, space: Space, study: optuna.Study) -> dict[str, str]:
    """Its hash of models and code cannot be made again, so that is not compared."""
    searched = space.model_dump()
    for name, drawn in (study.trials[0].distributions if study.trials else {}).items():
        if name.rpartition(".")[2] in RETIRED:
            is_list = isinstance(drawn, CategoricalDistribution)
            fields = ("choices",) if is_list else ("low", "high", "log")
            searched["settings"][name] = Values(
                **{f: getattr(drawn, f) for f in fields}
            ).model_dump()
    tree = _listed(recipe.model_dump(), "description")
    for task, added in _ADDED.items():
        if not (stage := tree[task]):
            continue
        tree[task] = stage = _listed(stage, *added)
        for name, own in stage["members"].items():
            gone = {"edits": ["kind"], "pairs": ["kind", "weight"], "unfun": ["weight", "vectors"]}
            stage["members"][name] = (
                _OF_A_MEMBER[task] | _listed(own, *gone[task]) | {"averaging": 0.0}
            )
        if stage.get("stack"):
            stage["stack"] = _listed(stage["stack"])
        if stage.get("student"):
            stage["student"] = _listed(stage["student"], "kind") | {"averaging": 0.0}
    return {"search settings": digest(searched), "recipe settings": digest([tree])}


def _listed(settings: dict[str, Any], *without: str) -> dict[str, Any]:
    listed = {k: v for k, v in settings.items() if k not in _UNLISTED or v != _UNLISTED[k]}
    return {name: value for name, value in listed.items() if name not in without}
