"""Laughing Heads: from the Unfun pairs to tables, figures and a saved model."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import pandas as pd

from competition.data.corpus import Corpus
from competition.data.unfun import SPLITS, UnfunCorpus
from competition.ensemble import headline_model
from competition.files import write_json
from pipelines.fitting import NETWORK
from pipelines.recipe import Recipe
from pipelines.stages import Findings
from pipelines.store import JobStore
from pipelines.unfun.accuracy_tables import scores_of, write_accuracy, write_steps
from pipelines.unfun.jobs import OURS, UnfunJobs
from pipelines.unfun.laughing_head import LaughingHead
from pipelines.unfun.network_tasks import values_of
from pipelines.unfun.pages import Pages
from pipelines.unfun.pairs import SIDES, humicroedit_pairs, share_of, texts_of
from pipelines.unfun.predictions import Judge


class UnfunStage:
    def __init__(
        self, recipe: Recipe, corpus: UnfunCorpus, edits: Callable[[], Corpus | None] = lambda: None
    ) -> None:
        """`edits` loads Humicroedit, and is called only if a member trains on it."""
        assert recipe.unfun
        self.settings, self.seed, self._edits = recipe.unfun, recipe.seed, edits
        self.notes, self.is_sample = list(corpus.notes), corpus.is_sample
        self.data_hashes = {f"unfun/{name}": value for name, value in corpus.hashes.items()}
        pairs = corpus.pairs
        self.splits = {
            name: pairs[pairs["split"] == name].reset_index(drop=True) for name in SPLITS
        }
        self.splits["train"] = share_of(self.splits["train"], recipe.train_share, recipe.seed)
        self.parts = UnfunJobs(self.settings, self.splits, self.seed, cache(self._extra_pairs))
        self.jobs = self.parts.all()

    def _extra_pairs(self, grade: float) -> pd.DataFrame:
        corpus = self._edits()
        if corpus is None or not corpus.edits:
            self.notes.append("The data has no Humicroedit edits, so Unfun trains without them.")
            return pd.DataFrame(columns=SIDES, dtype=str)
        self.data_hashes |= corpus.hashes
        held_out = texts_of(self.splits["validation"]) + texts_of(self.splits["test"])
        return humicroedit_pairs(corpus, grade, held_out)

    def finish(self, store: JobStore, folder: Path) -> Findings:
        from pipelines.unfun.attention_tables import write_attention

        pages, test = Pages(folder / "unfun", self.is_sample), self.splits["test"]
        judge, hits = Judge(test), {}
        scores: dict[str, dict] = {}
        for model in self.parts.models:
            for setup, job in model.jobs.items():
                if not store[job].failure:
                    outcome = getattr(judge, setup)(values_of(store[job]))
                    pages.csv(f"predictions/{model.key}-{setup}.csv", outcome.rows)
                    hits[model.key, setup] = outcome.hits
                    scores.setdefault(model.key, {})[setup] = scores_of(test, outcome.hits, setup)
        write_accuracy(pages, test, self.parts.models, hits, scores)
        write_steps(pages, self.splits, store[self.parts.blend] if self.parts.blend else None)

        heads = [
            LaughingHead(analysis, store, test, self.parts.test_likelihoods)
            for analysis in self.parts.analyses
            if not (store[analysis.survey].failure or store[analysis.scores].failure)
        ]
        heads.sort(key=lambda head: self.settings.members[head.analysis.member].attention != "full")
        write_attention(pages, heads, store, self.seed)
        verdict = heads[0].verdict() if heads else "The laughing head analysis was not run."
        if self.is_sample:
            verdict = f"This is the sample, so it is no result. {verdict}"
        pages.close(heads[0].examples() if heads else [], verdict)
        ours = {f"unfun-{setup}": found for setup, found in scores.get(OURS, {}).items()}
        return Findings(ours, {"unfun": {"models": scores, "verdict": verdict}})

    def save_model(self, store: JobStore, folder: Path) -> dict[str, str]:
        if not self.parts.blend or store[self.parts.blend].failure:
            return {}
        folder, record = folder / "headlines", store[self.parts.blend].record
        for name in record["weights"]:
            store.export(store[self.parts.our_networks[name]].path(NETWORK), folder / name)
        what = f"{len(record['weights'])} headline scorer(s)"
        if record["surprisal"]:
            from competition.models.encoders import TransformerEncoder

            encoder = TransformerEncoder.load(str(self.settings.language_model))
            encoder.save(folder / headline_model.LANGUAGE_MODEL)
            what += " and a language model"
        stored = {key: record[key] for key in ("weights", "surprisal", "bias")}
        write_json(folder / "members.json", {"format": headline_model.FORMAT, **stored})
        return {"headlines": what}
