"""The plain sentence-pair classifier, on the classification token."""

from torch import Tensor

from competition.models.head import Encoded, PairHead
from competition.models.settings import ModelSettings


class Head(PairHead):
    def __init__(self, width: int, settings: ModelSettings) -> None:
        super().__init__(width, settings)
        self.classify = self.classifier(width)

    def reads(self) -> str:
        return "first"

    def forward(self, encoded: Encoded) -> Tensor:
        return self.classify(encoded.summary())
