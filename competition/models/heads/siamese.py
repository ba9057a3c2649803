"""Laughing Heads' paired classifier: a linear layer on the two headlines' states, side by side.

That layer is a sum of one term for each side. A headline's outputs are its term as the first and
as the second of a pair, so prediction encodes it once, however many pairs it is in.
"""

from torch import Tensor
from torch.nn.functional import softplus

from competition.models.head import PooledHead


class Head(PooledHead):
    outputs = 2

    def start(self, targets: Tensor) -> None:
        # Opposite halves: the first steps need not unlearn a liking for one side.
        for values in (self.linear.weight.data, self.linear.bias.data):
            values[1] = -values[0]

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """The cross-entropy of (funny, serious) in both orders, which costs no more than one."""
        funny, serious = outputs[0::2], outputs[1::2]
        in_order, swapped = funny[:, 0] + serious[:, 1], serious[:, 0] + funny[:, 1]
        return (softplus(-in_order) + softplus(swapped)) / 2
