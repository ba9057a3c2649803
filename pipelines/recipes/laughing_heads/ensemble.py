"""Our Unfun model: the members with the setup `ours`, on the path that every task takes."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from competition.data.corpus import TRAINING, Corpus
from competition.data.folds import assign_folds
from competition.data.sheets import reading
from competition.data.twins import twin_keys
from competition.data.unfun import UnfunCorpus
from competition.data.unfun_text import normalise
from competition.files import sha256
from competition.tasks import UNFUN
from competition.tasks.unfun import SIDES, rows_of, texts_of
from pipelines.engine.jobs import Derived, Done, Job, Work
from pipelines.recipes.laughing_heads.published import ENSEMBLE
from pipelines.recipes.models import Rows
from pipelines.recipes.paper import Tables
from pipelines.recipes.settings import BASELINE_KINDS, Recipe, Role, UnfunStageSettings
from pipelines.recipes.splits import Splits, TrainingSet
from pipelines.recipes.stack import Features
from pipelines.recipes.stage import Slot, Stage

_SPLITS = {"train": "train", "dev": "validation", "test": "test"}


def file_vectors(work: Work, path: str, checksum: str, texts: list[str]) -> dict[str, Any]:
    from competition.models.baselines import read_vectors

    vectors = read_vectors(Path(path), texts)
    vectors.save(work.folder)
    return {"words": len(vectors.table) - 1, "checksum": checksum}


def folder_of(done: Done) -> str:
    return str(done.path())


def first_pairs(rows: pd.DataFrame, count: int | None, of: str | None = None) -> pd.DataFrame:
    """At most `count` pairs, in all or `of` each headline. Their ids are hashes: a fair draw."""
    if count is None:
        return rows
    pairs = rows.drop_duplicates("pair").sort_values("pair")
    return rows[rows["pair"].isin((pairs.groupby(of) if of else pairs).head(count)["pair"])]


def humicroedit_pairs(corpus: Corpus, grade: float, taken: list[str]) -> pd.DataFrame:
    """Well-graded training edits beside their originals, but for twins of a `taken` text."""
    found = set()
    for edits in (corpus.edits[split] for split in TRAINING if split in corpus.edits):
        good = edits.loc[edits["grade"] >= grade, ["before", "word", "after", "edit"]]
        for before, word, after, edit in good.to_numpy():
            found.add((normalise(before + edit + after), normalise(before + word + after)))
    key_of = twin_keys([*taken, *(text for sides in found for text in sides)])
    banned = {key_of[text] for text in taken}
    found = {(a, b) for a, b in found if a != b and banned.isdisjoint((key_of[a], key_of[b]))}
    pairs = pd.DataFrame(sorted(found), columns=SIDES, dtype=str)
    return pairs.assign(id="edit " + pairs.index.astype(str), headline=pairs["serious"])


class UnfunStage(Stage):
    settings: UnfunStageSettings
    student_splits = frozenset({"dev", "test"})

    def __init__(
        self,
        recipe: Recipe,
        corpus: UnfunCorpus,
        precision: str,
        edits: Callable[[], Corpus | None],
    ) -> None:
        """`edits` loads Humicroedit, and is called only if a member trains on it."""
        assert recipe.unfun
        self.pairs = {
            split: corpus.pairs[corpus.pairs["split"] == name].reset_index(drop=True)
            for split, name in _SPLITS.items()
        }
        self.data_hashes = {f"unfun/{name}": value for name, value in corpus.hashes.items()}
        self._texts, self._edits = texts_of(corpus.pairs), edits
        self._extra, self._vectors = cache(self._extra_rows), cache(self._vectors_job)
        frames = {split: rows_of(pairs) for split, pairs in self.pairs.items()}
        headlines = self.pairs["train"]["headline"]
        count = recipe.folds if recipe.unfun.cv_folds or recipe.final_on_dev else 1
        splits = Splits(UNFUN, recipe, frames, assign_folds(headlines, count, recipe.seed))
        super().__init__(recipe.unfun, splits, precision)

    def ensemble_members(self) -> dict[str, Any]:
        return {name: own for name, own in self.settings.members.items() if ENSEMBLE in own.setups}

    def training_sets(self, member: str) -> list[TrainingSet]:
        seeds = self.settings.full_runs * self.settings.members[member].seeds
        return self.splits.training_sets(self.settings.cv_folds, seeds)

    def slots_to_save(self) -> list[Slot]:
        """Every seed joins our model."""
        first = super().slots_to_save()
        return [s for s in self.models if s in first or (first and s.subset.fold is None)]

    def training(self, sources: Tables, member: Role) -> Rows:
        sources = {"main": self.capped(sources["main"], member)}
        if (grade := getattr(member, "humicroedit", None)) is not None:
            sources |= self._extra(grade)
        return super().training(sources, member)

    def capped(self, rows: pd.DataFrame, member: Role) -> pd.DataFrame:
        return first_pairs(rows, getattr(member, "edits_per_headline", None), "headline")

    def resolved(self, member: Role) -> dict[str, Any]:
        own = super().resolved(member)
        if self.settings.vectors and member.kind in BASELINE_KINDS:
            own["vectors"] = Derived(folder_of, done=self._vectors())
        return own

    def features(self) -> Features | None:
        model = self.settings.language_model
        return Features(self.splits, model) if model and self.settings.surprisal else None

    def transfer(self, rows: pd.DataFrame) -> pd.DataFrame:
        found = super().transfer(rows)
        if not (self.settings.student and self.settings.student.news):
            return found
        for news in self._extra(0.0).values():
            news = news[found.columns].sort_values(["text", "headline"])
            found = pd.concat([found, news]).drop_duplicates("id", ignore_index=True)
        return found

    def _extra_rows(self, grade: float) -> Tables:
        corpus = self._edits()
        if corpus is None or not corpus.edits:
            self.notes.append("The data has no Humicroedit edits, so Unfun trains without them.")
            return {}
        self.data_hashes |= corpus.hashes
        return {"humicroedit": rows_of(humicroedit_pairs(corpus, grade, self._texts))}

    def _vectors_job(self) -> Job:
        path = Path(str(self.settings.vectors)).absolute()
        with reading(path):
            inputs = {"path": str(path), "checksum": sha256(path), "texts": self._texts}
        return Job("unfun/vectors", file_vectors, inputs)
