"""The jobs that run a network. Their predictions are keyed by text."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from competition.analysis.words import word_of_pieces
from competition.ensemble.headline_model import surprisal_features
from competition.errors import DivergedError
from competition.files import replacing
from competition.models.examples import Examples, Text
from competition.models.settings import ModelSettings
from pipelines.fitting import NETWORK, fit
from pipelines.jobs import Done, Work
from pipelines.unfun.pairs import examples_of

if TYPE_CHECKING:
    from competition.models.network import Network

VALUES = "values"
SURPRISAL, MOST_SURPRISING = [0, 1], 2


def values_of(done: Done, name: str = VALUES) -> pd.DataFrame:
    found = done.predictions(name)
    assert found is not None
    return found.astype(float)


def fine_tune(
    work: Work, settings: ModelSettings, setup: str, pairs: pd.DataFrame, seed: int
) -> dict[str, Any]:
    """Keeps the weights in half precision. Everything else is computed from the kept ones."""
    from safetensors.torch import load_file, save_file

    record = fit(work, settings, examples_of(pairs, setup), {}, seed, keep=True)
    for path in (work.folder / NETWORK).glob("model*.safetensors"):
        stored = load_file(path).items()
        halved = {name: w.half() if w.is_floating_point() else w for name, w in stored}
        with replacing(path) as spare:
            save_file(halved, spare, {"format": "pt"})
    return record


def score_headlines(work: Work, trained: Done, texts: list[str]) -> None:
    from competition.models.network import Network

    _save_answers(work, Network.load(trained.path(NETWORK)), texts)


def frozen_features(work: Work, settings: ModelSettings, texts: list[str], seed: int) -> None:
    from torch import nn

    from competition.models.network import Network

    network = Network.create(settings, seed)
    network.head.linear = nn.Identity()
    _save_answers(work, network, texts)


def _save_answers(work: Work, network: "Network", texts: list[str]) -> None:
    from competition.models.prediction import predict

    answers = predict(network, list(map(Text, texts)), progress=work.progress)
    if not np.isfinite(answers).all():
        raise DivergedError("Some predictions are not finite. Try a lower `lr`.")
    work.save_predictions({VALUES: (texts, answers)})


def likelihoods(work: Work, name: str, texts: list[str]) -> None:
    """The columns are SURPRISAL, then the word that holds the MOST_SURPRISING token."""
    from competition.models.surprisal import language_model, token_surprisal

    tokens, nats = token_surprisal(language_model(name), list(map(Text, texts)), work.progress)
    words = [
        word_of_pieces(tokens, index, text)[nats[tokens.of_text(index)].argmax()]
        for index, text in enumerate(texts)
    ]
    values = np.column_stack([surprisal_features(tokens, nats), words])
    work.save_predictions({VALUES: (texts, values)})


def embedding_vectors(work: Work, encoder: str) -> None:
    from competition.models.word_vectors import WordVectors

    WordVectors.from_encoder(encoder).save(work.folder)


def file_vectors(work: Work, path: str, checksum: str, texts: list[str]) -> dict[str, Any]:
    from competition.models.baselines import read_vectors

    vectors = read_vectors(Path(path), texts)
    vectors.save(work.folder)
    return {"words": len(vectors.table) - 1, "checksum": checksum}


def train_baseline(
    work: Work,
    settings: ModelSettings,
    architecture: tuple[str, int, int],
    vectors: Done,
    setup: str,
    pairs: pd.DataFrame,
    texts: list[str],
    seed: int,
) -> dict[str, Any]:
    from competition.models.baselines import baseline_network
    from competition.models.word_vectors import WordVectors

    kind, width, layers = architecture
    table = WordVectors.load(vectors.path())
    create = partial(baseline_network, kind, table, width, layers, settings, seed)
    targets = {VALUES: Examples.of(texts, list(map(Text, texts)))}
    return fit(work, settings, examples_of(pairs, setup), targets, seed, create=create)
