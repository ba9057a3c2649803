"""Which weights train, and how fast."""

from collections import defaultdict

import torch
from torch import nn

from competition.models.network import Network


def freeze(network: Network) -> None:
    settings, encoder = network.settings, network.encoder
    depths = encoder.depths()
    for name, parameter in encoder.named_parameters():
        if settings.frozen_layers and depths[name] <= settings.frozen_layers:
            parameter.requires_grad_(False)
    if not settings.train_embeddings:
        encoder.word_embeddings().requires_grad_(False)


class Optimiser:
    """Fused AdamW. Its learning rates are views of one tensor, which a CUDA graph can follow."""

    def __init__(self, network: Network, total_steps: int) -> None:
        settings = network.settings
        self.total_steps, self.warmup_steps = total_steps, int(settings.warmup * total_steps)
        self.clip = settings.clip
        freeze(network)
        self.parameters = {
            name: parameter
            for name, parameter in network.named_parameters()
            if parameter.requires_grad
        }
        depths = {f"encoder.{name}": depth for name, depth in network.encoder.depths().items()}
        top = max(depths.values(), default=0)
        groups: dict[tuple[float, float], list[nn.Parameter]] = defaultdict(list)
        for name, parameter in self.parameters.items():
            rate = settings.lr * settings.layer_decay ** (top - depths.get(name, top))
            groups[rate, settings.weight_decay if parameter.ndim > 1 else 0.0].append(parameter)
        self._peaks = torch.tensor([rate for rate, _ in groups], device=network.device)
        self._rates = self._peaks.clone()
        self.adamw = torch.optim.AdamW(
            [
                {"params": members, "lr": self._rates[index], "weight_decay": decay}
                for index, ((_, decay), members) in enumerate(groups.items())
            ],
            fused=True,
            capturable=network.device.type == "cuda",
        )

    def schedule(self, step: int) -> None:
        """Linear warm-up, then linear decay."""
        rising = (step + 1) / (self.warmup_steps + 1)
        falling = (self.total_steps - step) / (self.total_steps - self.warmup_steps)
        torch.mul(self._peaks, min(rising, falling), out=self._rates)

    def update(self) -> None:
        nn.utils.clip_grad_norm_(self.parameters.values(), self.clip)
        self.adamw.step()
        self.adamw.zero_grad()

    def state(self) -> dict[str, torch.Tensor]:
        state = {f"weight/{name}": weight.data for name, weight in self.parameters.items()}
        for name, weight in self.parameters.items():
            state |= {f"{kind}/{name}": value for kind, value in self.adamw.state[weight].items()}
        return state

    def restore(self, state: dict[str, torch.Tensor]) -> None:
        for key, value in state.items():
            kind, name = key.split("/")
            weight = self.parameters[name]
            if kind == "weight":
                weight.data.copy_(value)
            else:
                self.adamw.state[weight][kind] = value.to(weight.device, copy=True)
