"""Both subtasks of SemEval-2020 Task 7: from the corpus to scores and the CodaLab zips."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from competition.analysis.biases import bias_rates, bias_trials
from competition.data.corpus import TRAINING, Corpus
from competition.data.export import write_csv
from competition.data.folds import assign_folds
from competition.data.humicroedit import edit_keys, marked, side
from competition.ensemble.pair_blend import fit_pair_blend
from competition.errors import FunnierError
from competition.files import write_json
from competition.nonsense import with_nonsense
from competition.percentiles import save_quantiles
from competition.saved_model import BLEND
from competition.submission import write_submission
from competition.tasks import EDITS, PAIRS, SCALED_EDITS
from competition.tasks.edits import centred
from pipelines.engine.jobs import Derived
from pipelines.engine.store import JobStore
from pipelines.recipes.models import Rows, merged
from pipelines.recipes.paper import Findings, Paper, Tables, with_labels
from pipelines.recipes.saving import SavedPart
from pipelines.recipes.settings import EditStageSettings, OutsideFiles, Recipe, Role
from pipelines.recipes.splits import HELD_OUT, Splits
from pipelines.recipes.stack import Features
from pipelines.recipes.stage import TRIALS, Stage
from pipelines.recipes.xsysigma import PairStage


class EditStage(Stage):
    settings: EditStageSettings

    def training(self, sources: Tables, member: Role) -> Rows:
        rows = super().training(sources, member)
        if self.settings.centre_funlines and "funlines" in sources:
            rows = Derived(merged, sources=Derived(centred, sources=sources))
        if count := getattr(member, "nonsense", 0):
            rows = Derived(with_nonsense, rows=rows, count=count, seed=self.splits.recipe.seed)
        return rows

    def trials(self) -> pd.DataFrame:
        return bias_trials(self.splits.frames.get("dev", self.splits.frames["train"]))

    def features(self) -> Features | None:
        stack = self.settings.stack
        if not stack or "lightgbm" not in stack.combiners:
            return None
        return Features(self.splits, stack.language_model, stack.clusters)

    def outside(self) -> dict[str, OutsideFiles]:
        return self.settings.stack.outside if self.settings.stack else {}


class SemEval(Paper):
    def __init__(self, recipe: Recipe, corpus: Corpus, precision: str) -> None:
        self.recipe, self.corpus, self.edits = recipe, corpus, _all_edits(corpus)
        training = [frames["train"] for frames in (self.edits, corpus.pairs) if "train" in frames]
        if not training:
            raise FunnierError("The data has FunLines rows only; train.csv is missing.")
        fold_of = assign_folds(pd.concat(training)["headline"], recipe.folds, recipe.seed)
        self.scorers = self.classifiers = None
        if recipe.edits and "train" in self.edits:
            splits = Splits(
                SCALED_EDITS if corpus.has_own_scale else EDITS, recipe, self.edits, fold_of
            )
            self.scorers = EditStage(recipe.edits, splits, precision)
        if recipe.pairs and "train" in corpus.pairs:
            splits = Splits(PAIRS, recipe, corpus.pairs, fold_of)
            self.classifiers = PairStage(recipe.pairs, splits, precision)
        if not (stages := [stage for stage in (self.scorers, self.classifiers) if stage]):
            needs, other = ("grades", "paper-short") if recipe.edits else ("pairs", "quick")
            raise FunnierError(
                f"The recipe {recipe.name} trains on {needs}, and the data has none. "
                f"The recipe {other} can use it."
            )
        super().__init__(stages, corpus.hashes, corpus.notes, corpus.is_sample)
        for task, frames in ((EDITS, self.edits), (PAIRS, corpus.pairs)):
            self.constants[task.name] = task.constant(frames["train"]) if "train" in frames else 1
        self._blends = bool(self.scorers) and self._can_blend()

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

    def tables(self, store: JobStore, findings: Findings) -> dict[str, Tables]:
        scores = self.scorers.tables(store, findings) if self.scorers else {}
        classified = {
            split: found.rename(columns=lambda name: name.replace("member:", "classifier:", 1))
            for split, found in (
                self.classifiers.tables(store, findings) if self.classifiers else {}
            ).items()
        }
        tables: dict[str, Tables] = {"edits": {}, "pairs": {}}
        for split in HELD_OUT:
            source = "train" if split == "oof" else split
            found, pairs = classified.get(split), self.corpus.pairs.get(source)
            if split in scores:
                edits = self.corpus.edits.get(source, self.edits[source])
                tables["edits"][split] = with_labels(edits, scores[split])
            if pairs is not None and split in scores:
                compared = _compared(pairs, with_labels(self.edits[source], scores[split]))
                found = (
                    compared if found is None else compared.join(found.filter(like="classifier:"))
                )
            if pairs is not None and found is not None:
                tables["pairs"][split] = with_labels(pairs, found)
        if self._blends and "oof" in tables["pairs"] and "oof" in classified:
            tables["pairs"] = self._blended(tables["pairs"], classified, findings)
        return tables

    def _blended(self, compared: Tables, classified: Tables, findings: Findings) -> Tables:
        blended = {}
        for split, rows in compared.items():  # `oof` comes first
            rows = rows[rows["id"].isin(classified[split].index)].reset_index(drop=True)
            both = rows["score"].to_numpy(), classified[split]["score"][rows["id"]].to_numpy()
            if split == "oof":
                blend, score = fit_pair_blend(rows, *both, self.recipe.seed)
                findings.details["stack"]["pair_blend"] = blend._asdict()
            else:
                score = blend(*both)
            blended[split] = rows.assign(score=score, pred=PAIRS.answers(score))
        return blended

    def finish(self, store: JobStore, folder: Path, findings: Findings) -> None:
        tables = self.tables(store, findings)
        for subtask, (task, splits) in enumerate(tables.items(), 1):
            for split, rows in splits.items():
                write_csv(
                    readable(rows, self.corpus.has_own_scale),
                    folder / "predictions" / f"{task}-{split}.csv",
                )
            given = getattr(self.corpus, task).get("test")
            if given is not None and "test" in splits and not self.corpus.has_own_scale:
                path, rows = folder / f"task-{subtask}-output.zip", splits["test"]
                write_submission(path, subtask, rows["id"], rows["pred"], given["id"])
        if self.classifiers and (clusters := store[self.classifiers.prepared].record["clusters"]):
            findings.details["clusters"] = clusters
        self.add_scores(store, tables, findings)

    def add_to_model(
        self, store: JobStore, folder: Path, parts: Mapping[str, SavedPart], findings: Findings
    ) -> None:
        if not (scorer := parts.get("edits")):
            return
        scores = scorer.scores("dev")
        if (tried := scorer.scores(TRIALS)) is not None:
            rates, split = bias_rates(tried), "training" if scores is None else "dev"
            count = len(tried) // (len(rates) + 1)
            findings.details["biases"] = {"rates": rates, "split": split, "headlines": count}
        if scores is None:  # it trained on dev, or there is none
            tables = scorer.stage.tables(store, Findings())
            scores = next((tables[s]["score"] for s in HELD_OUT if s in tables), None)
        if scores is not None:
            save_quantiles(scores, folder / "edits")
        blend = findings.details.get("stack", {}).get("pair_blend")
        if blend and self.recipe.keep_members:
            write_json(folder / BLEND, blend)


def _all_edits(corpus: Corpus) -> Tables:
    """Each split's edits, with those that only its pairs hold."""
    found = dict(corpus.edits)
    for split, pairs in corpus.pairs.items():
        sides = pd.concat([side(pairs, 1), side(pairs, 2)], ignore_index=True)
        if split in TRAINING:
            sides = sides[sides["grade"].notna()]
        keys = edit_keys(sides)
        known = edit_keys(found[split]) if split in found else []
        extra = sides[~keys.isin(known) & ~keys.duplicated()]
        if len(extra):
            found[split] = pd.concat([found.get(split), extra], ignore_index=True)
    return found


def _compared(pairs: pd.DataFrame, scored: pd.DataFrame) -> pd.DataFrame:
    """By id, the first edit's lead in each score, for the pairs with both edits scored."""
    by_key = scored.filter(regex="^(score$|member:)").groupby(edit_keys(scored)).mean()
    first, second = (by_key.reindex(edit_keys(side(pairs, n))).to_numpy() for n in (1, 2))
    leads = pd.DataFrame(first - second, pairs["id"], by_key.columns).dropna()
    return leads.assign(pred=PAIRS.answers(leads["score"].to_numpy()))


def readable(rows: pd.DataFrame, has_own_scale: bool = False) -> pd.DataFrame:
    """The official columns, so that the file serves as predictions and as gold."""
    columns = {"id": rows["id"], "pred": rows["pred"]}
    for n in ("1", "2") if "label" in rows else ("",):
        columns |= {f"original{n}": marked(rows, n), f"edit{n}": rows[f"edit{n}"]}
        if has_own_scale:  # with this column, a reader takes grades of any size
            columns[f"edited{n}"] = rows[f"before{n}"] + rows[f"edit{n}"] + rows[f"after{n}"]
        columns[f"meanGrade{n}"] = rows[f"grade{n}"]
    if "label" in rows:
        columns |= {"label": rows["label"], "margin": rows.get("score")}
    members = rows.filter(regex="^(member|classifier):")
    return pd.concat([pd.DataFrame(columns), members], axis=1).round(6)
