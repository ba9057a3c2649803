"""The enhancement-inference head that converges fast.

Attention is scaled by the root of the width, and each side also brings the mean state of its edit.
The classifier is an odd function of the difference between the sides, so swapping them flips its
answer. It never predicts a tie.
"""

from dataclasses import replace

import torch
from torch import Tensor

from competition.models.head import Encoded, PairHead
from competition.models.heads.ei import pooled_sides
from competition.models.settings import ModelSettings
from competition.models.tokens import FIRST, SECOND

_NEVER = -30.0


class Head(PairHead):
    def __init__(self, width: int, settings: ModelSettings) -> None:
        super().__init__(width, settings)
        self.scale = width**-0.5
        self.classify = self.classifier(5 * width, classes=1, bias=False)

    def forward(self, encoded: Encoded) -> Tensor:
        first, second = pooled_sides(encoded, self.scale)
        edit_a, edit_b = (
            replace(encoded, focus=encoded.focus & (encoded.roles == role)).pool("span")
            for role in (FIRST, SECOND)
        )
        lead = self.classify(torch.cat([first - second, edit_a - edit_b], dim=1)) / 2
        return torch.cat([torch.full_like(lead, _NEVER), lead, -lead], dim=1)

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        # A tie is half a win for each side.
        return super().loss(outputs[:, 1:], targets[:, 1:] + targets[:, :1] / 2)
