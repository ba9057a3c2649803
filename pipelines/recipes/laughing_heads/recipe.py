"""Around our model: the paper's own models, the look inside them, and the `unfun/` folder."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from competition.analysis.unfun_predictions import answer_paired, answer_single
from competition.data.corpus import Corpus
from competition.data.unfun import UnfunCorpus
from competition.ensemble.stacking import stack
from competition.features import MOST_SURPRISING
from competition.members.probe import HeadlineProbe
from competition.members.surface import VALIDATION
from competition.models.settings import ModelSettings
from competition.tasks import TASKS, UNFUN
from pipelines.engine.jobs import Derived
from pipelines.engine.store import JobStore
from pipelines.recipes.laughing_heads import accuracy_tables, published
from pipelines.recipes.laughing_heads.accuracy_tables import TableRow
from pipelines.recipes.laughing_heads.attention_jobs import Analysis, FoundHead
from pipelines.recipes.laughing_heads.claims import write_claims
from pipelines.recipes.laughing_heads.ensemble import UnfunStage, first_pairs
from pipelines.recipes.laughing_heads.pages import Pages
from pipelines.recipes.laughing_heads.published import ENSEMBLE, SETUPS, SURFACE, model_name
from pipelines.recipes.laughing_heads.recall import recall_job, write_recall
from pipelines.recipes.models import Model, label, merged
from pipelines.recipes.paper import Findings, Paper, Tables, with_labels
from pipelines.recipes.settings import Recipe, UnfunRole
from pipelines.recipes.splits import TrainingSet
from pipelines.recipes.stack import Features, features_in, with_features

_HEADS = {"single": "single", "paired": "siamese"}


class LaughingHeads(Paper):
    def __init__(
        self,
        recipe: Recipe,
        corpus: UnfunCorpus,
        precision: str,
        edits: Callable[[], Corpus | None] = lambda: None,
        whole: bool = True,
    ) -> None:
        """Unless `whole`, it is only our model, which is what studies score."""
        self.stage = stage = UnfunStage(recipe, corpus, precision, edits)
        super().__init__([stage], stage.data_hashes, corpus.notes, corpus.is_sample)
        self.constants = dict.fromkeys(("unfun", "unfun-paired"), stage.splits.constant)
        self.rows: list[tuple[TableRow, dict[str, Model]]] = []
        self.analyses: list[Analysis] = []
        self._surprisal = self._recall = None
        if not whole:
            return
        self._train = stage.splits.training(None, with_dev=False)["main"]
        self._all_data = stage.splits.training_sets(0, 1)[-1]
        sources = {"main": self._train, VALIDATION: stage.splits.frames["dev"]}
        surface = dict.fromkeys(SETUPS, self._fit(SURFACE, {"kind": SURFACE}, sources))
        self.rows.append((TableRow(SURFACE, SURFACE, "case, punctuation, length"), surface))
        if name := stage.settings.language_model:
            self._add_likelihood(name)
        for name, member in stage.settings.members.items():
            self._add_member(name, member)
        self.jobs += [job for analysis in self.analyses for job in analysis.jobs]
        if self.analyses and stage.settings.language_model:
            self._surprisal = Features(stage.splits, stage.settings.language_model).job("test")
            self.jobs.append(self._surprisal)
        if stage.members and (name := stage.settings.recall_model):
            self._recall = recall_job(name, stage.pairs["test"], precision)
            self.jobs.append(self._recall)

    def _fit(
        self, name: str, settings: dict, sources: Tables, subset: TrainingSet | None = None
    ) -> Model:
        rows, seed = Derived(merged, sources=sources), (subset or self._all_data).seed
        test = {"test": self.stage.splits.unlabelled("test")}
        to_prepare = {"main": UNFUN.unlabelled(sources["main"]), **test}
        model = Model.of(f"unfun/{name}", UNFUN, settings, rows, seed, to_prepare)
        self.jobs += model.predicting(test).jobs
        return model

    def _frozen(self, name: str, settings: dict, rows: pd.DataFrame) -> dict[str, Model]:
        """A linear layer on the top layer's pooled state, for each setup."""
        own = {key: settings[key] for key in ("encoder", "pretrained", "max_length", "precision")}
        own |= {"kind": "probe", "parts": ["summary" if settings["pooling"] == "first" else "span"]}
        probes = (
            HeadlineProbe(**own, pair_share=share).model_dump(mode="json") for share in (0, 1)
        )
        return {
            setup: self._fit(f"{name}/frozen/{setup}", probe, {"main": rows})
            for setup, probe in zip(SETUPS, probes, strict=True)
        }

    def _add_likelihood(self, name: str) -> None:
        rows = first_pairs(self._train, self.stage.settings.threshold_pairs)
        key = published.LIKELIHOOD
        model = self._fit(key, {"kind": key, "language_model": name}, {"main": rows})
        row = TableRow(key, key, model_name(name), SETUPS, _pairs_in(rows))
        self.rows.append((row, dict.fromkeys(SETUPS, model)))

    def _add_member(self, name: str, member: UnfunRole) -> None:
        stage, settings = self.stage, self.stage.resolved(member)
        shown, rows = label(name, member), stage.capped(self._train, member)
        title, detail = model_name(settings.get("encoder", name)), _pairs_in(rows)
        title += "" if settings.get("pretrained", True) else " (random weights)"
        if "frozen" in member.setups:
            models = self._frozen(shown, settings, rows)
            self.rows.append(
                (TableRow(f"frozen-{name}", published.FROZEN, title, SETUPS, detail), models)
            )
        subsets = [
            subset for subset in stage.splits.training_sets(0, member.seeds) if subset.fold is None
        ]
        trained: dict[str, list[Model]] = {
            setup: [
                self._fit(
                    f"{shown}/{setup}/{subset.name}",
                    settings | {"head": head},
                    {"main": rows},
                    subset,
                )
                for subset in (
                    subsets if setup == "single" and member.attention != "none" else subsets[:1]
                )
            ]
            for setup, head in _HEADS.items()
            if setup in member.setups
        }
        group = published.FINE_TUNED
        if member.kind in published.BASELINES:
            file = stage.settings.vectors
            detail += f"; {Path(file).name if file else title + ' embeddings'}"
            group, title = published.BASELINE, published.BASELINES[member.kind]
        elif stage.settings.keep_weights:  # to look into them later
            self.keep += [model.fit for models in trained.values() for model in models]
        if trained:
            row = TableRow(f"trained-{name}", group, title, list(trained), detail)
            self.rows.append((row, {setup: models[0] for setup, models in trained.items()}))
        if member.attention != "none":
            self._add_analyses(name, member, title, trained)

    def _add_analyses(
        self, name: str, member: UnfunRole, title: str, trained: dict[str, list[Model]]
    ) -> None:
        stage, setup = self.stage, "single" if "single" in trained else ENSEMBLE
        ours = [model for slot, model in stage.models.items() if slot.member == name]
        perturbed = stage.pairs["test"][["funny", "serious", "headline"]]
        pairs = stage.pairs | {"perturbed": perturbed.iloc[: stage.settings.perturbed_pairs]}
        for number, model in enumerate(trained.get("single") or ours[-member.seeds :]):
            beside: dict[str, Any] | None = None
            if member.attention == "full" and not number:
                own = {key: model.fit.inputs["settings"][key] for key in ModelSettings.model_fields}
                beside = {"paired": trained.get("paired", [None])[0]}
                beside["untrained"] = ModelSettings(**own) if own["pretrained"] else None
            names = name, title, setup, not number
            self.analyses.append(Analysis.of(names, model, pairs, stage.splits.recipe.seed, beside))

    def tables(self, store: JobStore, findings: Findings) -> dict[str, Tables]:
        found = self.stage.tables(store, findings) if self.stage.members else {}
        labelled = {s: with_labels(self.stage.splits.labelled(s), own) for s, own in found.items()}
        return dict.fromkeys(self.constants, labelled)

    def finish(self, store: JobStore, folder: Path, findings: Findings) -> None:
        pages, test = Pages(folder / "unfun", self.is_sample), self.stage.pairs["test"]
        tables = self.tables(store, findings)["unfun"]
        outputs = [
            (row, {s: store[m.predictions["test"]] for s, m in models.items()})
            for row, models in self.rows
        ]
        rows = [
            (row, {s: d.predictions() for s, d in own.items() if not d.failure})
            for row, own in outputs
        ]
        if tables:
            ours = tables["test"].groupby("id")["score"].first().to_frame(0)
            rows.append((self._our_row(), dict.fromkeys(SETUPS, ours)))
        hits, scores = {}, dict[str, dict]()
        for row, by_setup in rows:
            for setup, found in by_setup.items():
                answer = answer_single if setup == "single" else answer_paired
                hits[row.key, setup], predictions = answer(test, found)
                pages.csv(f"predictions/{row.key}-{setup}.csv", predictions)
                own = accuracy_tables.scores_of(test, hits[row.key, setup], setup)
                scores.setdefault(row.key, {})[setup] = own
        accuracy_tables.write_accuracy(pages, test, [row for row, _ in rows], hits, scores)
        validation = self.stage.pairs["dev"] if "dev" in tables else None
        accuracy_tables.write_steps(pages, validation, test, self._steps(store, tables))
        if tables and self._recall:
            ours_hits = {setup: hits[ENSEMBLE, setup] for setup in SETUPS}
            name, shares = model_name(self._recall.models[0]), store[self._recall].predictions()[0]
            write_recall(pages, name, test, shares, ours_hits)
        heads = self._heads(store)
        write_claims(pages, test, [row for row, _ in rows], hits, heads)
        verdict = self._write_attention(pages, heads)
        findings.details["unfun"] = {"models": scores, "verdict": verdict}
        if tables:
            self._add_scores(store, tables, scores[ENSEMBLE], findings)

    def _add_scores(
        self, store: JobStore, tables: Tables, on_test: dict, findings: Findings
    ) -> None:
        others = {split: rows for split, rows in tables.items() if split != "test"}
        for name, rows in self.stage.side_tables(store).items():
            others[name] = with_labels(self.stage.splits.labelled("dev"), rows)
        for setup, task in zip(SETUPS, self.constants, strict=True):
            found = {split: TASKS[task].evaluate(rows, 0.5, 0.99) for split, rows in others.items()}
            findings.scores[f"unfun-{setup}"] = on_test[setup] | {
                s: f for s, f in found.items() if f
            }

    def _our_row(self) -> TableRow:
        stage = self.stage
        names = [model_name(getattr(own, "encoder", n)) for n, own in stage.members.items()]
        names += ["surprisal"] if stage.stack and stage.stack.features else []
        sources = (stage.training({"main": self._train}, own) for own in stage.members.values())
        sizes = (_pairs_in(pd.concat(own.inputs["sources"].values())) for own in sources)
        title, detail = " + ".join(dict.fromkeys(names)), "; ".join(dict.fromkeys(sizes))
        return TableRow(ENSEMBLE, ENSEMBLE, title, SETUPS, detail)

    def _steps(self, store: JobStore, tables: Tables) -> pd.DataFrame:
        """By text, the scores of the steps that lead to our model."""
        if not tables:
            return pd.DataFrame()
        stage, rows = self.stage, pd.concat(tables.values()).drop_duplicates("id").set_index("id")
        members = rows.filter(like="member:").rename(columns=lambda n: n.removeprefix("member:"))
        steps = members.add_suffix(" alone")
        if members.shape[1] > 1 and stage.stack:
            steps["mean of the members"] = members.mean(axis=1)
        if stage.student and not any(store[job].failure for job in stage.student.jobs):
            taught = (store[job].predictions()[0] for job in stage.student.predictions.values())
            steps["the student"] = pd.concat(taught).groupby(level=0).first()
        fitted = stage.fitted_stack(store, stage.screened(store))
        if not fitted or not fitted.features:
            return steps.assign(**{"our model": rows["score"]})
        scores, own = with_features(members, fitted.job.inputs["rows"], None)
        weights, kinds = fitted.job.inputs["weights"], fitted.job.inputs["kinds"]
        plain = stack(scores, own, weights, kinds, own, stage.splits.recipe.seed, UNFUN)
        combined = pd.Series(plain.combiner.blend(members), members.index)
        combined.update(plain.nested.groupby(own["id"]).mean())
        return steps.assign(**{"the stack": combined, "the same, with surprisal": rows["score"]})

    def _heads(self, store: JobStore) -> list[FoundHead]:
        features = features_in(store[self._surprisal] if self._surprisal else None)
        choices = {} if features is None else {MOST_SURPRISING: features[MOST_SURPRISING]}
        heads = [
            FoundHead(analysis, store, self.stage.pairs["test"], choices)
            for analysis in self.analyses
            if not (store[analysis.survey].failure or store[analysis.scores].failure)
        ]
        members = self.stage.settings.members
        return sorted(heads, key=lambda head: members[head.analysis.member].attention != "full")

    def _write_attention(self, pages: Pages, heads: list[FoundHead]) -> str:
        from pipelines.recipes.laughing_heads.attention_tables import write_attention

        write_attention(pages, heads)
        verdict = heads[0].verdict() if heads else "The laughing head analysis was not run."
        if self.is_sample:
            verdict = f"This is the sample, so it is no result. {verdict}"
        pages.close(heads[0].examples() if heads else [], verdict)
        return verdict


def _pairs_in(rows: pd.DataFrame) -> str:
    return f"{len(rows) // 2:,} pairs"
