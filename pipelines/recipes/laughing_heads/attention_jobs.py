"""The jobs that look inside a fitted network."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from competition.analysis.laughing_head import PRETRAINED, LaughingHead
from competition.analysis.words import word_of_tokens
from competition.models.examples import Text
from competition.models.settings import ModelSettings
from competition.tasks.unfun import SIDES, texts_of
from pipelines.engine.jobs import Done, Job, Weights, Work
from pipelines.engine.store import JobStore
from pipelines.recipes.models import Model

_SURVEY = "survey.npz"


def find_head(work: Work, network: Path, validation: pd.DataFrame) -> dict[str, Any]:
    from competition.analysis.attention import edit_finding_rates
    from competition.models.network import Network

    rates = edit_finding_rates(Network.load(network, eager=True), validation, work.progress)
    head = [int(index) for index in np.unravel_index(rates.argmax(), rates.shape)]
    return {"head": head, "rate": float(rates.max())}


def survey_attention(
    work: Work,
    network: dict[str, Path],
    untrained: ModelSettings | None,
    found: Done,
    test: pd.DataFrame,
) -> None:
    from competition.analysis.attention import survey
    from competition.models.encoders import TransformerEncoder
    from competition.models.network import Network

    texts, networks = texts_of(test), {}
    if untrained:
        encoder = TransformerEncoder.load(untrained.encoder, eager=True)
        networks[PRETRAINED] = Network(encoder, untrained)
    networks |= {name: Network.load(folder, eager=True) for name, folder in network.items()}
    results = survey(networks, test, texts, tuple(found.record["head"]), PRETRAINED, work.progress)
    arrays: dict[str, Any] = {
        f"{name}:{key}": values for name, own in results.items() for key, values in own.items()
    }
    np.savez(work.folder / _SURVEY, **arrays)
    tokens = next(iter(networks.values())).tokenise(list(map(Text, texts)))
    owners = (word_of_tokens(tokens, index, text) for index, text in enumerate(texts))
    longest = [np.bincount(words[words >= 0], minlength=1).argmax() for words in owners]
    work.save_predictions(texts, np.array(longest))


def mask_words(work: Work, network: Path, pairs: pd.DataFrame) -> None:
    from competition.analysis.perturbation import masking_flips
    from competition.models.network import Network

    flips = masking_flips(Network.load(network), pairs, work.progress)
    # As a record holds them, so that both round alike in a table.
    work.save_predictions(pairs["headline"], flips.reshape(-1, 4).astype(np.float32))


def replace_words(work: Work, network: Path, found: Done, pairs: pd.DataFrame, seed: int) -> None:
    from competition.analysis.perturbation import replacement_attention
    from competition.models.network import Network

    loaded, head = Network.load(network, eager=True), tuple(found.record["head"])
    work.save_predictions(
        pairs["headline"], replacement_attention(loaded, pairs, head, seed, work.progress)
    )


JOBS = find_head, survey_attention, mask_words, replace_words


@dataclass(frozen=True)
class Analysis:
    """The jobs that look inside one network of a member."""

    member: str
    name: str
    setup: str
    is_first: bool
    seed: int
    scores: Job
    head: Job
    survey: Job
    replacement: Job | None
    masking: Job | None

    @classmethod
    def of(
        cls,
        names: tuple[str, str, str, bool],
        model: Model,
        pairs: dict[str, pd.DataFrame],
        seed: int,
        beside: dict[str, Any] | None,
    ) -> Self:
        """`pairs` has dev, test and perturbed. `beside` makes it the full analysis: it has the
        `untrained` network's settings, and the `paired` model; either can be None."""
        fit, others = model.fit, beside or {}

        def job(what: str, function: Any, **inputs: object) -> Job:
            return Job(f"{fit.name}: {what}", function, {"network": Weights(fit)} | inputs)

        head = job("head", find_head, validation=pairs["dev"][SIDES])
        networks = {names[2]: model, "paired": others.get("paired")}
        survey = job(
            "attention",
            survey_attention,
            network={name: Weights(own.fit) for name, own in networks.items() if own},
            untrained=others.get("untrained"),
            found=head,
            test=pairs["test"][SIDES],
        )
        replacement = masking = None
        if len(some := pairs["perturbed"]):
            replacement = job("replacement", replace_words, found=head, pairs=some, seed=seed)
            masking = job("masking", mask_words, pairs=some) if beside else None
        scores = model.predictions["test"]
        return cls(*names, fit.inputs["seed"], scores, head, survey, replacement, masking)

    @property
    def jobs(self) -> list[Job]:
        return [job for job in (self.head, self.survey, self.replacement, self.masking) if job]


class FoundHead(LaughingHead):
    """From the finished jobs of an analysis."""

    def __init__(
        self, analysis: Analysis, store: JobStore, test: pd.DataFrame, choices: dict[str, pd.Series]
    ) -> None:
        done, found = store[analysis.survey], store[analysis.head].record
        survey: dict[str, dict[str, np.ndarray]] = {}
        with np.load(done.path(_SURVEY), allow_pickle=False) as arrays:
            for key, values in arrays.items():
                network, measure = key.split(":")
                survey.setdefault(network, {})[measure] = values
        choices = {"word of most pieces": done.predictions()[0]} | choices
        scores = store[analysis.scores].predictions()[0]
        super().__init__(
            analysis.name, analysis.setup, found["head"], survey, test, choices, scores
        )
        self.analysis, self.validation_rate = analysis, found["rate"]
        self.replaced, self.masked = (
            store[job].predictions() if job else None
            for job in (analysis.replacement, analysis.masking)
        )
        """By headline, what `replace_words` and `mask_words` found, or None."""
