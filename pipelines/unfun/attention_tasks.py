"""The jobs that look inside a trained network."""

from typing import Any

import numpy as np
import pandas as pd

from competition.analysis.words import word_of_pieces
from competition.models.examples import Text
from competition.models.settings import ModelSettings
from pipelines.fitting import NETWORK
from pipelines.jobs import Done, Work
from pipelines.unfun.network_tasks import VALUES
from pipelines.unfun.pairs import texts_of

PRETRAINED = "pretrained"
_SURVEY = "survey.npz"


def find_head(work: Work, trained: Done, validation: pd.DataFrame) -> dict[str, Any]:
    from competition.analysis.attention import edit_finding_rates
    from competition.models.network import Network

    network = Network.load(trained.path(NETWORK), eager=True)
    rates = edit_finding_rates(network, validation, work.progress)
    head = [int(index) for index in np.unravel_index(rates.argmax(), rates.shape)]
    return {"head": head, "rate": float(rates.max())}


def survey_attention(
    work: Work,
    trained: dict[str, Done],
    untrained: ModelSettings | None,
    found: Done,
    test: pd.DataFrame,
) -> None:
    from competition.analysis.attention import survey
    from competition.models.encoders import TransformerEncoder
    from competition.models.network import Network

    head, texts, networks = _head(found), texts_of(test), {}
    if untrained:
        encoder = TransformerEncoder.load(untrained.encoder, eager=True)
        networks[PRETRAINED] = Network(encoder, untrained)
    for name, done in trained.items():
        if not done.failure:
            networks[name] = Network.load(done.path(NETWORK), eager=True)
    results = survey(networks, test, texts, head, PRETRAINED, work.progress)
    arrays: dict[str, Any] = {
        f"{name}:{key}": values for name, own in results.items() for key, values in own.items()
    }
    np.savez(work.folder / _SURVEY, **arrays)
    tokens = next(iter(networks.values())).tokenise(list(map(Text, texts)))
    pieces = (word_of_pieces(tokens, index, text) for index, text in enumerate(texts))
    most_pieces = [[np.bincount(words[words >= 0], minlength=1).argmax()] for words in pieces]
    work.save_predictions({VALUES: (texts, np.array(most_pieces))})


def read_survey(done: Done) -> dict[str, dict[str, np.ndarray]]:
    results: dict[str, dict[str, np.ndarray]] = {}
    with np.load(done.path(_SURVEY), allow_pickle=False) as arrays:
        for key, values in arrays.items():
            name, measure = key.split(":")
            results.setdefault(name, {})[measure] = values
    return results


def mask_words(work: Work, trained: Done, pairs: pd.DataFrame) -> None:
    from competition.analysis.perturbation import masking_flips
    from competition.models.network import Network

    flips = masking_flips(Network.load(trained.path(NETWORK)), pairs, work.progress)
    work.save_predictions({VALUES: (pairs["headline"].tolist(), flips.reshape(-1, 4))})


def replace_words(work: Work, trained: Done, found: Done, pairs: pd.DataFrame, seed: int) -> None:
    from competition.analysis.perturbation import replacement_attention
    from competition.models.network import Network

    network = Network.load(trained.path(NETWORK), eager=True)
    received = replacement_attention(network, pairs, _head(found), seed, work.progress)
    work.save_predictions({VALUES: (pairs["headline"].tolist(), received)})


def _head(found: Done) -> tuple[int, int]:
    found.path()  # a failure passes on to this job
    layer, head = found.record["head"]
    return layer, head
