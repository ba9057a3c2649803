"""A user's own texts: from the corpus to scores and predictions."""

from pathlib import Path

import pandas as pd

from competition.data.export import write_csv
from competition.data.folds import assign_folds
from competition.data.texts import TextCorpus
from competition.tasks import RATINGS, TEXTS
from pipelines.engine.store import JobStore
from pipelines.recipes.paper import Findings, Paper, Tables, with_labels
from pipelines.recipes.settings import Recipe
from pipelines.recipes.splits import Splits
from pipelines.recipes.stage import Stage


class OwnTexts(Paper):
    def __init__(self, recipe: Recipe, corpus: TextCorpus, precision: str) -> None:
        assert recipe.texts
        fold_of = assign_folds(corpus.frames["train"]["headline"], recipe.folds, recipe.seed)
        splits = Splits(RATINGS if corpus.is_rating else TEXTS, recipe, corpus.frames, fold_of)
        self.stage = Stage(recipe.texts, splits, precision)
        super().__init__([self.stage], corpus.hashes, corpus.notes, is_sample=False)
        self.constants = {"texts": splits.constant}
        self.tasks["texts"] = splits.task

    def tables(self, store: JobStore, findings: Findings) -> dict[str, Tables]:
        found, labelled = self.stage.tables(store, findings), self.stage.splits.labelled
        return {"texts": {split: with_labels(labelled(split), own) for split, own in found.items()}}

    def finish(self, store: JobStore, folder: Path, findings: Findings) -> None:
        tables = self.tables(store, findings)
        for split, rows in tables["texts"].items():
            shown = pd.concat(
                [rows[["id", "pred", "text", "label"]], rows.filter(like="member:")], axis=1
            )
            write_csv(
                shown.assign(group=pd.factorize(rows["headline"])[0]),
                folder / f"predictions/texts-{split}.csv",
            )
        self.add_scores(store, tables, findings)
