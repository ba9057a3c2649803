"""Both subtasks: from the corpus to predictions, scores and the CodaLab zips."""

from pathlib import Path

import numpy as np
import pandas as pd

from competition.data.corpus import Corpus
from competition.data.export import write_csv
from competition.data.folds import assign_folds
from competition.data.humicroedit import edit_keys, side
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
    def __init__(self, recipe: Recipe, corpus: Corpus) -> None:
        self.corpus, self.data_hashes, self.is_sample = corpus, corpus.hashes, corpus.is_sample
        self.notes = list(corpus.notes)
        self.edits = _all_edits(corpus)
        training = [frames["train"] for frames in (self.edits, corpus.pairs) if "train" in frames]
        if not training:
            raise FunnierError("The data has FunLines rows only; train.csv is missing.")
        fold_of = assign_folds(pd.concat(training)["headline"], recipe.folds, recipe.seed)
        self.scorers = self.classifiers = None
        if recipe.edits and "train" in self.edits:
            self.scorers = EditScorers(recipe.edits, Splits(recipe, self.edits, fold_of))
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
                tables["pairs"][split] = _joined(pairs, compared)
            elif pairs is not None and split in classified:
                tables["pairs"][split] = _joined(pairs, classified[split])
        return tables

    def finish(self, store: JobStore, folder: Path) -> Findings:
        findings = Findings()
        for subtask, (task, splits) in enumerate(self.tables(store, findings).items(), 1):
            for split, rows in splits.items():
                write_csv(_readable(rows), folder / "predictions" / f"{task}-{split}.csv")
                if scores := score_rows(task, rows):
                    findings.scores.setdefault(task, {})[split] = scores
            given = getattr(self.corpus, task).get("test")
            if given is not None and "test" in splits:
                path, rows = folder / f"task-{subtask}-output.zip", splits["test"]
                write_submission(path, subtask, rows["id"], rows["pred"], given["id"])
        return findings

    def save_model(self, store: JobStore, folder: Path) -> dict[str, str]:
        parts = {"edits": self.scorers, "pairs": self.classifiers}
        saved = {
            name: part.save_model(store, folder / name) for name, part in parts.items() if part
        }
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
    return leads.assign(pred=np.where(leads["margin"] >= 0, 1, 2))


def _readable(rows: pd.DataFrame) -> pd.DataFrame:
    """The official columns, so that the file serves as predictions and as gold."""
    columns = {"id": rows["id"], "pred": rows["pred"]}
    for n in ("1", "2") if "label" in rows else ("",):
        marked = rows[f"before{n}"] + "<" + rows[f"word{n}"] + "/>" + rows[f"after{n}"]
        columns |= {f"original{n}": marked, f"edit{n}": rows[f"edit{n}"]}
        columns[f"meanGrade{n}"] = rows[f"grade{n}"]
    rest = rows.filter(regex="^(label$|margin$|member:|classifier:)")
    return pd.concat([pd.DataFrame(columns), rest], axis=1).round(6)
