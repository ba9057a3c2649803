"""A recipe and its data, as a list of jobs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

from competition.data.corpus import SAMPLE, load_corpus
from competition.data.sheets import UnknownFormat
from competition.data.unfun import load_unfun
from competition.errors import FunnierError
from competition.models.sources import ModelUnavailableError
from pipelines.config import settings_with
from pipelines.jobs import in_order
from pipelines.recipe import Recipe
from pipelines.semeval.stage import SemEvalStage
from pipelines.stages import Findings, Stage
from pipelines.store import JobStore
from pipelines.unfun.stage import UnfunStage

Loaded = TypeVar("Loaded")
_SEMEVAL, _UNFUN = "edits or pairs of edits", "funny and serious headlines"
# A folder with one of these is meant to hold that data, so a fault in it stops the run.
_FOLDERS = {_SEMEVAL: ("*task-[12]", "*/*task-[12]", "*/*/*task-[12]"), _UNFUN: ("unfun",)}


class Data:
    """The user's data path. Each part is read once, however many recipes ask for it."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.corpus = cache(load_corpus)
        self.unfun = cache(load_unfun)

    def path_for(self, recipe: Recipe) -> Path:
        if self.path is None and not recipe.sample:
            raise FunnierError(
                f"The recipe {recipe.name} needs data: give --download, or --data with the "
                "official zip, its folder or a file of your own. `sample=true` tries it on the "
                "embedded sample."
            )
        return self.path or SAMPLE


class Plan:
    def __init__(self, recipe: Recipe, data: Data) -> None:
        self.recipe = recipe
        path = data.path_for(recipe)
        self.stages: list[Stage] = []
        lacking: dict[str, FunnierError] = {}
        with naming_the_setting(recipe):
            if (recipe.edits or recipe.pairs) and (
                corpus := _if_there(_SEMEVAL, data.corpus, path, lacking)
            ):
                self.stages.append(SemEvalStage(recipe, corpus, path))
            if recipe.unfun and (
                pairs := _if_there(_UNFUN, lambda p: data.unfun(p, recipe.seed), path, lacking)
            ):
                edits = partial(_if_there, _SEMEVAL, data.corpus, path, {})
                self.stages.append(UnfunStage(recipe, pairs, edits))
            if not self.stages:
                raise _nothing_to_train(recipe, lacking)
            self.jobs = in_order(job for stage in self.stages for job in stage.jobs)
        self.is_sample = any(stage.is_sample for stage in self.stages)
        self.notes = [note for stage in self.stages for note in stage.notes]
        self.notes += [f"The data has no {what}: those stages were not run." for what in lacking]
        self.data_hashes = {k: v for stage in self.stages for k, v in stage.data_hashes.items()}

    def finish(self, store: JobStore, folder: Path) -> Findings:
        findings = Findings(notes=list(self.notes))
        for job in self.jobs:
            if failure := store[job].failure:
                findings.notes.append(f"The job '{job.name}' failed: {failure}")
        for stage in self.stages:
            findings.add(stage.finish(store, folder))
        return findings


def _if_there(
    what: str, load: Callable[[Path], Loaded], path: Path, lacking: dict[str, FunnierError]
) -> Loaded | None:
    """None if `path` holds another kind of data. The reason goes into `lacking`."""
    try:
        return load(path)
    except FunnierError as error:
        if path.is_dir() and any(any(path.glob(pattern)) for pattern in _FOLDERS[what]):
            raise
        lacking[what] = error
        return None


def _nothing_to_train(recipe: Recipe, lacking: dict[str, FunnierError]) -> FunnierError:
    if not lacking:
        return FunnierError(f"The recipe {recipe.name} has nothing to train.")
    # A reader that knew the file's kind has the message that helps.
    known = {what: e for what, e in lacking.items() if not isinstance(e, UnknownFormat)} or lacking
    if len(set(map(str, known.values()))) == 1:
        return next(iter(known.values()))
    reasons = " ".join(f"As {what}: {error}." for what, error in known.items())
    return FunnierError(f"The data serves no stage of the recipe {recipe.name}. {reasons}")


@contextmanager
def naming_the_setting(*recipes: Recipe) -> Iterator[None]:
    """Add the override that swaps a model to the message that it cannot be had."""
    try:
        yield
    except ModelUnavailableError as error:
        settings = {key: None for recipe in recipes for key in settings_with(recipe, error.name)}
        swap = " ".join(f"{key}=NAME" for key in settings if not key.endswith("name"))
        raise FunnierError(f"{error}. To use another, add: {swap}") from error
