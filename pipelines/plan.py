"""A recipe and its data, as a list of jobs."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from competition.data.corpus import SAMPLE, load_corpus
from competition.errors import FunnierError
from competition.models.sources import ModelUnavailableError
from pipelines.config import settings_with
from pipelines.jobs import in_order
from pipelines.recipe import Recipe
from pipelines.semeval.stage import SemEvalStage
from pipelines.stages import Findings, Stage
from pipelines.store import JobStore


class Data:
    """The user's data path. Each part is read once, however many recipes ask for it."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.corpus = cache(load_corpus)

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
        with naming_the_setting(recipe):
            if recipe.edits or recipe.pairs:
                self.stages.append(SemEvalStage(recipe, data.corpus(path)))
            if not self.stages:
                raise FunnierError(f"The recipe {recipe.name} has nothing to train.")
            self.jobs = in_order(job for stage in self.stages for job in stage.jobs)
        self.is_sample = any(stage.is_sample for stage in self.stages)
        self.notes = [note for stage in self.stages for note in stage.notes]
        self.data_hashes = {k: v for stage in self.stages for k, v in stage.data_hashes.items()}

    def finish(self, store: JobStore, folder: Path) -> Findings:
        findings = Findings(notes=list(self.notes))
        for job in self.jobs:
            if failure := store[job].failure:
                findings.notes.append(f"The job '{job.name}' failed: {failure}")
        for stage in self.stages:
            findings.add(stage.finish(store, folder))
        return findings


@contextmanager
def naming_the_setting(*recipes: Recipe) -> Iterator[None]:
    """Add the override that swaps a model to the message that it cannot be had."""
    try:
        yield
    except ModelUnavailableError as error:
        settings = {key: None for recipe in recipes for key in settings_with(recipe, error.name)}
        swap = " ".join(f"{key}=NAME" for key in settings if not key.endswith("name"))
        raise FunnierError(f"{error}. To use another, add: {swap}") from error
