"""Both subtasks: from the corpus to predictions, scores and the CodaLab zips."""

from pathlib import Path

import numpy as np
import pandas as pd

from competition.data.corpus import Corpus
from competition.data.export import write_csv
from competition.data.folds import assign_folds
from competition.data.humicroedit import edit_keys, marked, side
from competition.ensemble.edit_model import save_blend
from competition.ensemble.pair_blend import PairBlend, fit_pair_blend
from competition.errors import FunnierError
from competition.submission import write_submission
from pipelines.recipe import Recipe
from pipelines.scores import score_rows
from pipelines.semeval.edits import EditScorers
from pipelines.semeval.pairs import PairClassifiers
from pipelines.semeval.splits import Splits
from pipelines.stages import Findings
from pipelines.store import JobStore

Tables = dict[str, pd.DataFrame]


class SemEvalStage:
    def __init__(self, recipe: Recipe, corpus: Corpus, data: Path | None = None) -> None:
        """`data` is where Unfun is, for the members that train on it."""
        self.recipe = recipe
        self.corpus, self.data_hashes, self.is_sample = corpus, corpus.hashes, corpus.is_sample
        self.notes = list(corpus.notes)
        self.edits = _all_edits(corpus)
        training = [frames["train"] for frames in (self.edits, corpus.pairs) if "train" in frames]
        if not training:
            raise FunnierError("The data has FunLines rows only; train.csv is missing.")
        fold_of = assign_folds(pd.concat(training)["headline"], recipe.folds, recipe.seed)
        self.scorers = self.classifiers = None
        if recipe.edits and "train" in self.edits:
            self.scorers = EditScorers(recipe.edits, Splits(recipe, self.edits, fold_of), data)
            self.notes += self.scorers.notes
            self.data_hashes = self.data_hashes | self.scorers.data_hashes
        if recipe.pairs and "train" in corpus.pairs:
            self.classifiers = PairClassifiers(recipe.pairs, Splits(recipe, corpus.pairs, fold_of))
        self.jobs = [job for part in (self.scorers, self.classifiers) if part for job in part.jobs]
        if not self.jobs:
            needs, other = ("grades", "paper-short") if recipe.edits else ("pairs", "quick")
            raise FunnierError(
                f"The recipe {recipe.name} trains on {needs}, and the data has none. "
                f"The recipe {other} can use it."
            )
        if not recipe.grouped:
            self.notes.append("Folds are random, so out-of-fold scores are too good.")
        self._blends = bool(self.scorers) and self._can_blend()
        self._blend: PairBlend | None = None

    def _can_blend(self) -> bool:
        edits, pairs = self.recipe.edits, self.recipe.pairs
        if not (edits and edits.stack and edits.stack.pair_classifiers):
            return False
        if not (pairs and self.classifiers and edits.cv_folds and pairs.cv_folds):
            raise FunnierError(
                "edits.stack.pair_classifiers needs a `pairs` stage, pairs in the data, and "
                "`cv_folds` of 1 or more in both stages."
            )
        return True

    def drop_all_data_classifiers(self) -> None:
        """For out-of-fold scores alone. With `full_runs=0`, a fold would keep its weights."""
        if part := self.classifiers:
            unwanted = [model.job for model in part.models.values() if model.fold is None]
            part.models = {n: model for n, model in part.models.items() if model.fold is not None}
            part.jobs = [job for job in part.jobs if job not in unwanted]
            self.jobs = [job for job in self.jobs if job not in unwanted]

    def tables(self, store: JobStore, findings: Findings) -> dict[str, Tables]:
        """By task and split: the labelled rows with `pred` and the members' predictions."""
        scores = self.scorers.scores(store, findings) if self.scorers else {}
        classified = self.classifiers.predictions(store, findings) if self.classifiers else {}
        tables: dict[str, Tables] = {"edits": {}, "pairs": {}}
        for split in ("oof", "dev", "test"):
            source = "train" if split == "oof" else split
            pairs = self.corpus.pairs.get(source)
            if split in scores:
                edits = self.corpus.edits.get(source, self.edits[source])
                tables["edits"][split] = _joined(edits, scores[split])
            if pairs is not None and split in scores:
                compared = _compared(pairs, _joined(self.edits[source], scores[split]))
                if split in classified:
                    compared = compared.join(classified[split].filter(regex="^classifier:"))
                tables["pairs"][split] = _joined(pairs, compared)
            elif pairs is not None and split in classified:
                tables["pairs"][split] = _joined(pairs, classified[split])
        if self._blends and "oof" in tables["pairs"] and "oof" in classified:
            tables["pairs"] = self._blended(tables["pairs"], classified, findings)
        return tables

    def _blended(self, compared: Tables, classified: Tables, findings: Findings) -> Tables:
        blended = {}
        for split, rows in compared.items():  # `oof` comes first
            rows = rows[rows["id"].isin(classified[split].index)].reset_index(drop=True)
            margins = rows["margin"].to_numpy(), classified[split]["margin"][rows["id"]].to_numpy()
            if split == "oof":
                self._blend, margin = fit_pair_blend(rows, *margins, self.recipe.seed)
                findings.details["stack"]["pair_blend"] = self._blend._asdict()
            elif self._blend:
                margin = self._blend(*margins)
            blended[split] = rows.assign(margin=margin, pred=_winner(margin))
        return blended

    def finish(self, store: JobStore, folder: Path) -> Findings:
        findings = Findings()
        for subtask, (task, splits) in enumerate(self.tables(store, findings).items(), 1):
            for split, rows in splits.items():
                write_csv(readable(rows), folder / "predictions" / f"{task}-{split}.csv")
                if scores := score_rows(task, rows):
                    findings.scores.setdefault(task, {})[split] = scores
            given = getattr(self.corpus, task).get("test")
            if given is not None and "test" in splits:
                path, rows = folder / f"task-{subtask}-output.zip", splits["test"]
                write_submission(path, subtask, rows["id"], rows["pred"], given["id"])
        if self.scorers:
            self.scorers.report(store, findings)
        return findings

    def save_model(self, store: JobStore, folder: Path) -> dict[str, str]:
        parts = {"edits": self.scorers, "pairs": self.classifiers}
        saved = {
            name: part.save_model(store, folder / name) for name, part in parts.items() if part
        }
        if self._blends and self.recipe.keep_members and all(saved.values()):
            self.tables(store, Findings())
            if self._blend:
                save_blend(self._blend, folder / "edits")
        return {name: what for name, what in saved.items() if what}


def _all_edits(corpus: Corpus) -> Tables:
    """Each split's edits, with those that only its pairs hold."""
    found = dict(corpus.edits)
    for split, pairs in corpus.pairs.items():
        sides = pd.concat([side(pairs, 1), side(pairs, 2)], ignore_index=True)
        if split in ("train", "funlines"):
            sides = sides[sides["grade"].notna()]
        keys = edit_keys(sides)
        known = edit_keys(found[split]) if split in found else []
        extra = sides[~keys.isin(known) & ~keys.duplicated()]
        if len(extra):
            found[split] = pd.concat([found.get(split), extra], ignore_index=True)
    return found


def _joined(rows: pd.DataFrame, by_id: pd.DataFrame) -> pd.DataFrame:
    return rows.join(by_id, on="id", how="inner").reset_index(drop=True)


def _compared(pairs: pd.DataFrame, scored: pd.DataFrame) -> pd.DataFrame:
    """By id, the first edit's lead in each score, for the pairs with both edits scored."""
    by_key = scored.filter(regex="^(pred$|member:)").groupby(edit_keys(scored)).mean()
    first, second = (by_key.reindex(edit_keys(side(pairs, n))).to_numpy() for n in (1, 2))
    leads = pd.DataFrame(first - second, pairs["id"], by_key.columns).dropna()
    leads = leads.rename(columns={"pred": "margin"})
    return leads.assign(pred=_winner(leads["margin"].to_numpy()))


def _winner(margin: np.ndarray) -> np.ndarray:
    return np.where(margin >= 0, 1, 2)


def readable(rows: pd.DataFrame) -> pd.DataFrame:
    """The official columns, so that the file serves as predictions and as gold."""
    columns = {"id": rows["id"], "pred": rows["pred"]}
    for n in ("1", "2") if "label" in rows else ("",):
        columns |= {f"original{n}": marked(rows, n), f"edit{n}": rows[f"edit{n}"]}
        columns[f"meanGrade{n}"] = rows[f"grade{n}"]
    rest = rows.filter(regex="^(label$|margin$|member:|classifier:)")
    return pd.concat([pd.DataFrame(columns), rest], axis=1).round(6)
