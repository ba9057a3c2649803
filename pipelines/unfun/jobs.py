"""Every job of the Unfun stage."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from competition.data.sheets import reading
from competition.files import sha256
from competition.models.settings import ModelSettings
from pipelines.jobs import Job
from pipelines.unfun import attention_tasks, linear_tasks, network_tasks, published
from pipelines.unfun.pairs import SIDES, capped, texts_of
from pipelines.unfun.settings import UnfunMember, UnfunStageSettings

SETUPS: tuple[str, ...] = ("single", "paired")
SURFACE, OURS = "surface", "ours"
_WHAT_FROZEN_FEATURES_NEED = {"encoder", "pretrained", "pooling", "max_length", "precision"}


@dataclass(frozen=True)
class Model:
    """A row of Table 1. Its jobs, by setup, score the test headlines."""

    key: str
    group: str
    name: str
    jobs: dict[str, Job]
    detail: str = ""


@dataclass(frozen=True)
class Analysis:
    """The jobs that look inside one trained network."""

    member: str
    name: str
    setup: str
    run: int
    scores: Job
    head: Job
    survey: Job
    replacement: Job | None
    masking: Job | None


class UnfunJobs:
    def __init__(
        self,
        settings: UnfunStageSettings,
        splits: dict[str, pd.DataFrame],
        seed: int,
        extra_pairs: Callable[[float], pd.DataFrame],
    ) -> None:
        self.settings, self.splits, self.seed = settings, splits, seed
        self._extra_pairs = extra_pairs
        self.validation, self.test = (splits[name][SIDES] for name in ("validation", "test"))
        self.texts = {"validation": texts_of(self.validation), "test": texts_of(self.test)}
        self.analyses: list[Analysis] = []
        self.our_networks: dict[str, Job] = {}
        self.test_likelihoods: Job | None = None
        self.blend: Job | None = None
        self._file_vectors = self._read_vectors() if settings.vectors else None

        surface = self._probes(SURFACE, linear_tasks.surface_baseline, splits["train"])
        self.models = [Model(SURFACE, SURFACE, "case, punctuation, length", surface)]
        if settings.language_model:
            self._add_likelihood(settings.language_model)
        for name, member in settings.members.items():
            if member.kind == "pretrained":
                self._add_pretrained(name, member)
            else:
                self._add_baseline(name, member)
        if self.our_networks:
            self._add_blend()

    def all(self) -> list[Job]:
        looks = [(a.scores, a.survey, a.replacement, a.masking) for a in self.analyses]
        scoring = [job for model in self.models for job in model.jobs.values()]
        return scoring + [job for jobs in looks for job in jobs if job]

    def _training(self, member: UnfunMember) -> pd.DataFrame:
        return capped(self.splits["train"], member.edits_per_headline)[SIDES]

    def _probes(
        self, key: str, task: Callable, train: pd.DataFrame, **more: list
    ) -> dict[str, Job]:
        inputs = {"train": train[SIDES], "validation": self.validation, "texts": self.texts["test"]}
        return {s: Job(f"unfun/{key}/{s}", task, inputs | more | {"setup": s}) for s in SETUPS}

    def _likelihoods(self, split: str, texts: list[str]) -> Job:
        name = str(self.settings.language_model)
        inputs = {"name": name, "texts": texts}
        return Job(f"unfun/likelihood/{split}", network_tasks.likelihoods, inputs, (name,))

    def _add_likelihood(self, name: str) -> None:
        train = self.splits["train"][SIDES].iloc[: self.settings.threshold_pairs]
        self.test_likelihoods = self._likelihoods("test", self.texts["test"])
        known = self._likelihoods("train", texts_of(train))
        inputs = {"train": train, "known": known, "test": self.test_likelihoods}
        job = Job("unfun/likelihood/threshold", linear_tasks.likelihood_threshold, inputs)
        jobs, detail = dict.fromkeys(SETUPS, job), f"{len(train):,} pairs"
        group = published.LIKELIHOOD
        self.models.append(Model(group, group, published.model_name(name), jobs, detail))

    def _read_vectors(self) -> Job:
        path = Path(str(self.settings.vectors)).absolute()
        with reading(path):
            inputs = {"path": str(path), "checksum": sha256(path)}
        texts = texts_of(pd.concat(self.splits.values()))
        return Job("unfun/vectors", network_tasks.file_vectors, inputs | {"texts": texts})

    def _add_baseline(self, name: str, member: UnfunMember) -> None:
        source, train = published.model_name(member.encoder), self._training(member)
        task, encoder = network_tasks.embedding_vectors, member.encoder
        vectors = Job(f"unfun/vectors/{source}", task, {"encoder": encoder}, (encoder,))
        inputs = {
            "architecture": (member.kind, member.width, member.layers),
            "vectors": self._file_vectors or vectors,
            "pairs": train,
            "texts": self.texts["test"],
            "seed": self.seed,
        }
        jobs: dict[str, Job] = {
            setup: Job(
                f"unfun/{name}/{setup}",
                network_tasks.train_baseline,
                inputs | {"setup": setup, "settings": member.for_setup(setup)},
            )
            for setup in SETUPS
            if setup in member.setups
        }
        file = self.settings.vectors
        detail = f"{len(train):,} pairs; {Path(file).name if file else source + ' embeddings'}"
        row = published.BASELINES[member.kind]
        self.models.append(Model(f"trained-{name}", published.BASELINE, row, jobs, detail))

    def _add_pretrained(self, name: str, member: UnfunMember) -> None:
        row, train = published.model_name(member.encoder), self._training(member)
        row += "" if member.pretrained else " (random weights)"
        detail = f"{len(train):,} pairs"
        if "frozen" in member.setups:
            frozen = self._frozen(name, member)
            self.models.append(Model(f"frozen-{name}", published.FROZEN, row, frozen, detail))
        trained: dict[str, list[Job]] = {
            setup: self._runs(name, member, setup) for setup in (*SETUPS, OURS)
        }
        if jobs := {s: self._scores(trained[s][0], "test") for s in SETUPS if trained[s]}:
            self.models.append(Model(f"trained-{name}", published.FINE_TUNED, row, jobs, detail))
        self.our_networks |= {f"{name}.{run}": job for run, job in enumerate(trained[OURS])}
        if member.attention != "none":
            setup = "single" if trained["single"] else OURS
            for run in range(member.seeds):
                self._add_analysis(name, member, row, setup, run, trained)

    def _frozen(self, name: str, member: UnfunMember) -> dict[str, Job]:
        settings = ModelSettings(**member.model_dump(include=_WHAT_FROZEN_FEATURES_NEED))
        train = self._training(member)
        features = [
            Job(
                f"unfun/{name}/frozen/features/{split}",
                network_tasks.frozen_features,
                {"settings": settings, "texts": texts, "seed": self.seed},
                (member.encoder,),
            )
            for split, texts in ({"train": texts_of(train)} | self.texts).items()
        ]
        task = linear_tasks.frozen_classifier
        return self._probes(f"{name}/frozen", task, train, features=features)

    def _runs(self, name: str, member: UnfunMember, setup: str) -> list[Job]:
        if setup not in member.setups:
            return []
        pairs = self._training(member)
        if setup == OURS and member.humicroedit is not None:
            pairs = pd.concat([pairs, self._extra_pairs(member.humicroedit)], ignore_index=True)
        inputs = {"settings": member.for_setup(setup), "setup": setup, "pairs": pairs}
        return [
            Job(
                f"unfun/{name}/{setup}/seed-{seed}",
                network_tasks.fine_tune,
                inputs | {"seed": seed},
                (member.encoder,),
            )
            for seed in range(self.seed, self.seed + (1 if setup == "paired" else member.seeds))
        ]

    def _scores(self, trained: Job, split: str) -> Job:
        inputs = {"trained": trained, "texts": self.texts[split]}
        return Job(f"{trained.name}/{split}", network_tasks.score_headlines, inputs)

    def _add_analysis(
        self,
        name: str,
        member: UnfunMember,
        row: str,
        setup: str,
        run: int,
        trained: dict[str, list[Job]],
    ) -> None:
        network, is_full = trained[setup][run], member.attention == "full" and run == 0

        def job(what: str, task: Callable, **inputs: object) -> Job:
            return Job(f"{network.name}/{what}", task, {"trained": network} | inputs)

        head = job("head", attention_tasks.find_head, validation=self.validation)
        paired = {"paired": trained["paired"][0]} if is_full and trained["paired"] else {}
        survey = job(
            "attention",
            attention_tasks.survey_attention,
            trained={setup: network} | paired,
            untrained=member.for_setup(setup) if is_full and member.pretrained else None,
            found=head,
            test=self.test,
        )
        pairs = self.splits["test"][[*SIDES, "headline"]].iloc[: self.settings.perturbed_pairs]
        replacement = masking = None
        if len(pairs):
            task = attention_tasks.replace_words
            replacement = job("replacement", task, found=head, pairs=pairs, seed=self.seed)
            masking = job("masking", attention_tasks.mask_words, pairs=pairs) if is_full else None
        jobs = self._scores(network, "test"), head, survey, replacement, masking
        self.analyses.append(Analysis(name, row, setup, run, *jobs))

    def _add_blend(self) -> None:
        members = {
            name: [self._scores(network, split) for split in self.texts]
            for name, network in self.our_networks.items()
        }
        surprisal = []
        if self.settings.language_model and self.settings.surprisal:
            surprisal = [self._likelihoods(split, texts) for split, texts in self.texts.items()]
        inputs = {"members": members, "surprisal": surprisal, "validation": self.validation}
        self.blend = Job("unfun/ours/blend", linear_tasks.blend, inputs)
        ours = [m for m in self.settings.members.values() if OURS in m.setups]
        name = " + ".join(published.model_name(member.encoder) for member in ours)
        detail = "; ".join(
            f"{len(job.inputs['pairs']):,} pairs" for job in self.our_networks.values()
        )
        name += " + surprisal" if surprisal else ""
        self.models.append(Model(OURS, OURS, name, dict.fromkeys(SETUPS, self.blend), detail))
