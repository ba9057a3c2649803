"""XSYSIGMA's enhancement-inference head as published: equations 2 to 6, then max-pooling."""

import torch
from torch import Tensor

from competition.models.head import Encoded, PairHead
from competition.models.settings import ModelSettings
from competition.models.tokens import FIRST, SECOND

_MASKED = -1e30


class Head(PairHead):
    def __init__(self, width: int, settings: ModelSettings) -> None:
        super().__init__(width, settings)
        self.classify = self.classifier(8 * width)

    def forward(self, encoded: Encoded) -> Tensor:
        return self.classify(torch.cat(pooled_sides(encoded), dim=1))


def pooled_sides(encoded: Encoded, scale: float = 1.0) -> tuple[Tensor, Tensor]:
    """The max-pooled m_a and m_b. Both sentences lie in one text, so one product serves both."""
    own = encoded.hidden
    in_a, in_b = encoded.roles == FIRST, encoded.roles == SECOND
    across = in_a[:, :, None] & in_b[:, None, :]
    similarity = own @ own.mT * scale
    aligned = similarity.masked_fill(~(across | across.mT), _MASKED).softmax(2) @ own
    enhanced = torch.cat([own, aligned, own - aligned, own * aligned], dim=2)

    def max_pool(side: Tensor) -> Tensor:
        largest = enhanced.masked_fill(~side[..., None], _MASKED).amax(1)
        return largest * side.any(1, keepdim=True)

    return max_pool(in_a), max_pool(in_b)
