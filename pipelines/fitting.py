"""The body of every training job: train one network, then store what it predicts."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from competition.errors import DivergedError
from competition.models.examples import Examples
from competition.models.settings import ModelSettings
from pipelines.jobs import Work

if TYPE_CHECKING:
    from competition.models.network import Network

NETWORK = "network"


def fit(
    work: Work,
    settings: ModelSettings,
    examples: Examples,
    targets: Mapping[str, Examples],
    seed: int,
    keep: bool = False,
    create: "Callable[[], Network] | None" = None,
) -> dict[str, Any]:
    """Returns the job's record. With `keep`, the weights stay in the job's `network` folder."""
    from competition.models import hardware
    from competition.models.network import Network
    from competition.models.prediction import predict
    from competition.models.training import train

    make = create or partial(Network.create, settings, seed)

    def make_and_check() -> Network:
        network = make()
        # A held-out text that cannot be read should stop the job now, not after its training.
        for target in targets.values():
            network.tokenise(target.texts)
        return network

    trained = train(
        make_and_check, examples, seed, checkpoint_folder=work.scratch, progress=work.progress
    )
    predictions = {
        split: (target.ids, predict(trained.network, target.texts, target.arity, work.progress))
        for split, target in targets.items()
    }
    if not all(np.isfinite(values).all() for _, values in predictions.values()):
        raise DivergedError("Some predictions are not finite. Try a lower `lr`.")
    work.save_predictions(predictions)
    if keep:
        trained.network.save(work.folder / NETWORK)
    return {
        "settings": settings.model_dump(),
        "seed": seed,
        "examples": len(examples),
        "hardware": hardware.describe(settings.precision),
        "curve": [(step, round(loss, 5)) for step, loss in trained.curve],
        "pieces_per_step": trained.pieces,
        "resumed_after_epoch": trained.resumed_after_epoch,
    }
