"""The enhancement-inference head that converges fast.

Attention is scaled by the root of the width. The classifier is an odd function of the difference
between the pooled sides, so swapping them flips its answer. It never predicts a tie.
"""

import torch
from torch import Tensor

from competition.models.head import Encoded, PairHead
from competition.models.heads.ei import pooled_sides
from competition.models.settings import ModelSettings

_NEVER = -30.0


class Head(PairHead):
    def __init__(self, width: int, settings: ModelSettings) -> None:
        super().__init__(width, settings)
        self.scale = width**-0.5
        self.classify = self.classifier(4 * width, classes=1, bias=False)

    def forward(self, encoded: Encoded) -> Tensor:
        first, second = pooled_sides(encoded, self.scale)
        lead = self.classify(first - second) / 2
        return torch.cat([torch.full_like(lead, _NEVER), lead, -lead], dim=1)

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        # A tie is half a win for each side.
        return super().loss(outputs[:, 1:], targets[:, 1:] + targets[:, :1] / 2)
