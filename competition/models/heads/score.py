"""One funniness score, trained on the mean grade."""

from torch import Tensor, nn

from competition.models.head import PooledHead


class Head(PooledHead):
    def start(self, targets: Tensor) -> None:
        nn.init.constant_(self.linear.bias, float(targets[:, 0].mean()))

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return (outputs[:, 0] - targets[:, 0]) ** 2
