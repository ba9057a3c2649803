"""Laughing Heads' single-sentence classifier: the logit that a headline is funny."""

from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from competition.models.head import PooledHead


class Head(PooledHead):
    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return binary_cross_entropy_with_logits(outputs[:, 0], targets[:, 0], reduction="none")
