"""One score for each headline, trained on (funny, serious) pairs to serve both Unfun setups."""

from torch import Tensor
from torch.nn.functional import softplus

from competition.models.head import PooledHead


class Head(PooledHead):
    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """Each side's own cross-entropy, and that of their order, in which the topic cancels."""
        funny, serious = outputs[0::2, 0], outputs[1::2, 0]
        return (softplus(-funny) + softplus(serious)) / 2 + softplus(serious - funny)
