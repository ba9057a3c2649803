"""A recipe and its data, as a list of jobs."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

from competition.data.columns import renaming
from competition.data.corpus import SAMPLE, load_corpus
from competition.data.sheets import UnknownFormat
from competition.data.texts import load_texts
from competition.data.unfun import load_unfun
from competition.errors import FunnierError
from competition.models.machine import probe
from competition.models.sources import ModelUnavailableError, revision
from pipelines.engine.jobs import Job, in_order
from pipelines.engine.memory import recycled_memory
from pipelines.recipes.config import settings_with
from pipelines.recipes.laughing_heads.recipe import LaughingHeads
from pipelines.recipes.paper import Paper
from pipelines.recipes.semeval import SemEval
from pipelines.recipes.settings import Recipe
from pipelines.recipes.texts import OwnTexts

Loaded = TypeVar("Loaded")
_HOLDS = {
    "edits": "edits or pairs of edits",
    "unfun": "funny and serious headlines",
    "texts": "labelled texts",
}


class Workplace:
    """Where recipes run: the user's data, and the precision that `auto` stands for there.

    Each part of the data is read once, however many recipes ask for it.
    """

    def __init__(
        self, path: Path | None, precision: str | None = None, columns: dict[str, str] | None = None
    ) -> None:
        self.path, self.precision, self.columns = (
            path,
            precision or probe().precision,
            columns or {},
        )
        loaders = load_corpus, load_unfun, load_texts
        self._corpus, self._unfun, self._texts = (cache(partial(self._load, f)) for f in loaders)

    def _load(self, load: Callable[..., Any], *given: Any) -> Any:
        with renaming(self.columns):
            return load(*given)

    def paper(self, recipe: Recipe, task: str, whole: bool = True) -> Paper:
        """The part of a recipe that predicts `task`. Unless `whole`, only what is scored."""
        if self.path is None and not recipe.sample:
            raise FunnierError(
                f"The recipe {recipe.name} needs data: give --download, or --data with the "
                "official zip, its folder or a file of your own. `sample=true` tries it on the "
                "embedded sample."
            )
        path = self.path or SAMPLE
        if task in ("edits", "pairs"):
            return SemEval(recipe, self._corpus(path), self.precision)
        if task == "texts":
            return OwnTexts(recipe, self._texts(path), self.precision)
        edits = partial(_if_there, partial(self._corpus, path), [])
        corpus = self._unfun(path, recipe.seed, recipe.unfun.without if recipe.unfun else ())
        return LaughingHeads(recipe, corpus, self.precision, edits, whole)


class Plan:
    def __init__(self, recipe: Recipe, place: Workplace) -> None:
        self.recipe, self.papers, self.notes = recipe, list[Paper](), list[str]()
        self.columns = place.columns
        reasons: list[UnknownFormat] = []
        wanted = {
            "edits": recipe.edits or recipe.pairs,
            "unfun": recipe.unfun,
            "texts": recipe.texts,
        }
        with naming_the_setting(recipe):
            for task in filter(wanted.get, wanted):
                if paper := _if_there(partial(place.paper, recipe, task), reasons):
                    self.papers.append(paper)
                    self.notes += paper.notes
                else:
                    self.notes.append(f"The data has no {_HOLDS[task]}: those stages were not run.")
            self.jobs = in_order(job for paper in self.papers for job in paper.jobs)
        if not self.papers:
            why = " ".join(dict.fromkeys(f"{reason}." for reason in reasons)) or "It has none."
            raise FunnierError(f"The data serves no stage of the recipe {recipe.name}. {why}")
        if not recipe.grouped:
            self.notes.append("Folds are random, so out-of-fold scores are too good.")
        self.notes = list(dict.fromkeys(self.notes))
        self.keep = [job for paper in self.papers for job in paper.keep]
        self.is_sample = any(paper.is_sample for paper in self.papers)
        self.data_hashes = {k: v for paper in self.papers for k, v in paper.data_hashes.items()}


def _if_there(load: Callable[[], Loaded], reasons: list[UnknownFormat]) -> Loaded | None:
    """None if the path holds another kind of data."""
    try:
        return load()
    except UnknownFormat as error:
        reasons.append(error)
        return None


def check_models(jobs: Iterable[Job]) -> None:
    """Load each model once, so that one that is missing or unfit stops a run before it trains."""
    for job in jobs:
        given = job.inputs | job.inputs.get("settings", {})
        depth = (
            max(given["layers"], default=None)
            if given.get("kind") == "probe"
            else given.get("depth")
        )
        for name in job.models:
            _check_model(name, revision(name), name == given.get("language_model"), depth)


@cache
def _check_model(name: str, _revision: str, is_language_model: bool, depth: int | None) -> None:
    from competition.models.encoders import TransformerEncoder
    from competition.models.surprisal import language_model

    with recycled_memory():  # a model of half precision holds itself, and its gigabytes, in a cycle
        if is_language_model:
            language_model(name)
        else:
            TransformerEncoder.load(name, frozen=True, depth=depth)


@contextmanager
def naming_the_setting(*recipes: Recipe) -> Iterator[None]:
    """Add the override that swaps a model to the message that it cannot be had."""
    try:
        yield
    except ModelUnavailableError as error:
        settings = {key: None for recipe in recipes for key in settings_with(recipe, error.name)}
        swap = " ".join(f"{key}=NAME" for key in settings if not key.endswith("name"))
        raise FunnierError(f"{error}. To use another, add: {swap}") from error
