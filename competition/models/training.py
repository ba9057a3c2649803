"""The one training loop."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType

import numpy as np
import torch
from torch import Tensor

from competition.errors import DivergedError, FunnierError
from competition.models import checkpoints
from competition.models.cuda_graph import GraphedStep
from competition.models.examples import NO_SPAN, Examples
from competition.models.hardware import is_out_of_memory, release_memory, reproducible
from competition.models.network import Network
from competition.models.optimiser import Optimiser
from competition.models.packing import Batch, common_shape, plan_epoch, texts_of
from competition.models.prediction import Progress

# Reading a loss makes the host wait for the device, so it is read only this often.
_STEPS_PER_READING = 10
# Saving takes some seconds, and an epoch on a CPU can take hours.
CHECKPOINT_SECONDS = 300.0
_MOST_PASSES = 32


@dataclass
class Trained:
    network: Network
    curve: list[tuple[int, float]] = field(default_factory=list)  # step, mean training loss
    passes_per_step: int = 1  # more than 1 when gradients were accumulated to save memory
    resumed_after_step: int = 0
    earlier_seconds: float = 0  # what the steps before that one took


def train(
    create: Callable[[], Network],
    examples: Examples,
    seed: int = 0,
    *,
    checkpoint_folder: Path | None = None,
    progress: Progress | None = None,
    on_loss: Callable[[int, float], None] = lambda step, loss: None,
) -> Trained:
    """Train the network that `create` makes.

    When the GPU runs out of memory, training starts again with twice as many passes to a step.
    Their gradients add up to the same step.
    """
    if not len(examples):
        raise FunnierError("There are no labelled rows to train on.")
    examples, passes = examples.in_content_order(), 1
    while True:
        try:
            return _Run(create(), examples, seed, passes, on_loss).finish(
                checkpoint_folder, progress
            )
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            passes *= 2
            if passes > _MOST_PASSES:
                raise FunnierError(
                    "Out of GPU memory, even with the smallest steps. Raise `frozen_layers`, "
                    "lower `max_length`, or choose a smaller `encoder`."
                ) from None
        release_memory()


class _Run:
    def __init__(
        self, network: Network, examples: Examples, seed: int, passes: int, on_loss: Callable
    ) -> None:
        self.on_loss = on_loss
        self.network, self.examples, self.seed = network, examples, seed
        self.result = Trained(network, passes_per_step=passes)
        settings, layout = network.settings, network.encoder.layout
        self.tokens = network.tokenise(examples.texts)
        lengths = self.tokens.lengths.reshape(-1, examples.arity).sum(1)
        rng = np.random.default_rng(seed)
        leading = enumerate(examples.texts[:: examples.arity])
        kin = [row if text.slot == NO_SPAN else text.first for row, text in leading]
        self.epochs = [
            plan_epoch(lengths, settings.batch_size, layout, rng, kin)
            for _ in range(settings.epochs)
        ]
        self.total_steps = sum(map(len, self.epochs))
        network.head.start(network.to_device(examples.targets))
        if settings.level_head:
            first_step = network.batch(self.tokens, texts_of(self.epochs[0][0], examples.arity))
            with torch.no_grad():
                network.head.level(network.encode(first_step))
        self.optimiser = Optimiser(network, self.total_steps)
        self.shape = None
        if passes == 1 and replays_graphs(network) and not self.optimiser.scaler.is_enabled():
            steps = [texts_of(step, examples.arity) for epoch in self.epochs for step in epoch]
            self.shape = common_shape(self.tokens, steps, layout)

    def finish(self, checkpoint_folder: Path | None, progress: Progress | None) -> Trained:
        if checkpoint_folder and (state := checkpoints.load(checkpoint_folder)):
            self._restore(state)
            del state
        whole_step = GraphedStep(self._whole_step) if self.shape else self._whole_step
        started = last_saved = time.monotonic()
        self.network.train()
        with reproducible(self.network.device):
            for done in self._readings(whole_step, progress):
                now = time.monotonic()
                is_due = now - last_saved >= CHECKPOINT_SECONDS and done < self.total_steps
                if checkpoint_folder and is_due:
                    checkpoints.save(checkpoint_folder, self._state(now - started))
                    last_saved = time.monotonic()
        self.network.eval()
        return self.result

    def _readings(
        self, whole_step: Callable[..., Tensor], progress: Progress | None
    ) -> Iterator[int]:
        """Train, and yield the number of steps done whenever the loss has been read."""
        per_epoch, losses = len(self.epochs[0]), []
        for step in range(self.result.resumed_after_step, self.total_steps):
            epoch, place = divmod(step, per_epoch)
            if not place:
                torch.manual_seed(self.seed * 10_007 + epoch)
            chosen = self.epochs[epoch][place]
            self.optimiser.schedule(step)
            *early, last = np.array_split(chosen, min(self.result.passes_per_step, len(chosen)))
            loss = sum(self._backward(*self._inputs(part, len(chosen))) for part in early)
            losses.append(loss + whole_step(*self._inputs(last, len(chosen))))
            if len(losses) == _STEPS_PER_READING or place + 1 == per_epoch:
                self._record(step + 1, float(torch.stack(losses).mean()))
                losses = []
                yield step + 1
            if progress:
                progress(step + 1, self.total_steps)

    def _inputs(self, chosen: np.ndarray, step_size: int) -> tuple[Tensor, ...]:
        arity = self.examples.arity
        spare = self.shape.texts // arity - len(chosen) if self.shape else 0
        targets = np.pad(self.examples.targets[chosen], ((0, spare), (0, 0)))
        weights = np.pad(self.examples.weights[chosen] / step_size, (0, spare))
        batch = self.network.batch(self.tokens, texts_of(chosen, arity), self.shape)
        return self.network.to_device(targets), self.network.to_device(weights), *batch

    def _backward(self, targets: Tensor, weights: Tensor, *batch: Tensor) -> Tensor:
        network = self.network
        loss = (network.head.loss(network(Batch(*batch)), targets) * weights).sum()
        self.optimiser.scaler.scale(loss).backward()
        return loss.detach()

    def _whole_step(self, *inputs: Tensor) -> Tensor:
        loss = self._backward(*inputs)
        self.optimiser.update()
        return loss

    def _record(self, step: int, loss: float) -> None:
        if not np.isfinite(loss):
            other = ", or `precision=fp32`" if self.optimiser.scaler.is_enabled() else ""
            raise DivergedError(f"The loss is {loss} at step {step}. Try a lower `lr`{other}.")
        self.result.curve.append((step, loss))
        self.on_loss(step, loss)

    def _state(self, seconds: float) -> dict[str, Tensor]:
        return {
            "seconds": torch.tensor(self.result.earlier_seconds + seconds),
            "dropout": _generator(self.network.device).get_rng_state(),
            "curve": torch.tensor(self.result.curve, dtype=torch.float64),
            **self.optimiser.state(),
        }

    def _restore(self, state: dict[str, Tensor]) -> None:
        self.result.earlier_seconds = float(state.pop("seconds"))
        _generator(self.network.device).set_rng_state(state.pop("dropout"))
        self.result.curve = [(int(step), loss) for step, loss in state.pop("curve").tolist()]
        self.result.resumed_after_step = self.result.curve[-1][0]
        self.optimiser.restore(state)


def _generator(device: torch.device) -> ModuleType:
    return torch.random if device.type == "cpu" else torch.get_device_module(device)


def replays_graphs(network: Network) -> bool:
    return network.device.type == "cuda" and network.encoder.graph_safe
