"""The share of judges who give each grade. The score is the expected grade."""

import torch
from torch import Tensor

from competition.models.forms import GRADE, SHARES, SHIFT
from competition.models.head import PooledHead


class Head(PooledHead):
    outputs = 4

    def start(self, targets: Tensor) -> None:
        self.linear.bias.data = targets[:, SHARES].mean(0).clamp(min=1e-3).log()

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        # A source with kinder judges tilts the distribution. Grades have a variance near 1, so
        # this tilt moves their mean by about the shift.
        tilted = outputs + targets[:, SHIFT, None] * _grades(outputs)
        distribution = -(targets[:, SHARES] * tilted.log_softmax(1)).sum(1)
        return distribution + (self.answer(outputs)[:, 0] - targets[:, GRADE]) ** 2

    def answer(self, outputs: Tensor) -> Tensor:
        return (outputs.softmax(1) * _grades(outputs)).sum(1, keepdim=True)


def _grades(outputs: Tensor) -> Tensor:
    return torch.arange(4, device=outputs.device)
