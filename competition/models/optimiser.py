"""Which weights train, and how fast."""

from collections import defaultdict

import torch
from torch import nn

from competition.models.encoders import Encoder
from competition.models.hardware import resolved
from competition.models.network import Network
from competition.models.settings import ModelSettings

# A step whose gradients overflow is skipped. Torch's 2**16 would cost a short run its first steps.
_FIRST_LOSS_SCALE = 2.0**10


def freeze(encoder: Encoder, settings: ModelSettings) -> None:
    depths = encoder.depths()
    for name, parameter in encoder.named_parameters():
        if settings.frozen_layers and depths[name] <= settings.frozen_layers:
            parameter.requires_grad_(False)
    if not settings.train_embeddings:
        encoder.word_embeddings().requires_grad_(False)


def weight_groups(model: nn.Module, encoder: Encoder, settings: ModelSettings) -> list[dict]:
    """The weights that train, by peak rate and decay. `model` is the encoder with a head."""
    depths = {encoder.get_parameter(name): depth for name, depth in encoder.depths().items()}
    top = max(depths.values(), default=0)
    groups = defaultdict(list)
    for weight in model.parameters():
        if weight.requires_grad:
            rate = settings.lr * settings.layer_decay ** (top - depths.get(weight, top))
            groups[rate, settings.weight_decay if weight.ndim > 1 else 0.0].append(weight)
    return [{"params": own, "lr": lr, "weight_decay": decay} for (lr, decay), own in groups.items()]


class Optimiser:
    """Fused AdamW. Its learning rates are views of one tensor, which a CUDA graph can follow."""

    def __init__(self, network: Network, total_steps: int) -> None:
        settings = network.settings
        self.total_steps, self.warmup_steps = total_steps, int(settings.warmup * total_steps)
        self.clip = settings.clip
        freeze(network.encoder, settings)
        self.parameters = {
            name: parameter
            for name, parameter in network.named_parameters()
            if parameter.requires_grad
        }
        groups = weight_groups(network, network.encoder, settings)
        self._peaks = torch.tensor([group["lr"] for group in groups], device=network.device)
        self._rates = self._peaks.clone()
        self.adamw = torch.optim.AdamW(
            [group | {"lr": rate} for group, rate in zip(groups, self._rates, strict=True)],
            fused=True,
            capturable=network.device.type == "cuda",
        )
        # Small gradients would round to zero in fp16.
        in_fp16 = resolved(settings.precision) == "fp16"
        self.scaler = torch.amp.GradScaler(network.device.type, _FIRST_LOSS_SCALE, enabled=in_fp16)

    def schedule(self, step: int) -> None:
        """Linear warm-up, then linear decay."""
        rising = (step + 1) / (self.warmup_steps + 1)
        falling = (self.total_steps - step) / (self.total_steps - self.warmup_steps)
        torch.mul(self._peaks, min(rising, falling), out=self._rates)

    def update(self) -> None:
        self.scaler.unscale_(self.adamw)
        nn.utils.clip_grad_norm_(self.parameters.values(), self.clip)
        self.scaler.step(self.adamw)
        self.scaler.update()
        self.adamw.zero_grad()

    def state(self) -> dict[str, torch.Tensor]:
        state = {f"weight/{name}": weight.data for name, weight in self.parameters.items()}
        for name, weight in self.parameters.items():
            state |= {f"{kind}/{name}": value for kind, value in self.adamw.state[weight].items()}
        for name, value in self.scaler.state_dict().items():
            state[f"scaler/{name}"] = torch.tensor(value)
        return state

    def restore(self, state: dict[str, torch.Tensor]) -> None:
        scaler = {name: state.pop(f"scaler/{name}").item() for name in self.scaler.state_dict()}
        self.scaler.load_state_dict(scaler)
        for key, value in state.items():
            kind, name = key.split("/")
            weight = self.parameters[name]
            if kind == "weight":
                weight.data.copy_(value)
            else:
                self.adamw.state[weight][kind] = value.to(weight.device, copy=True)
