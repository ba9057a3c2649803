"""What a head is given, and what it must do."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from competition.models.settings import ModelSettings
from competition.models.tokens import FIRST, PADDING

_OUTSIZED = 3  # times the median feature


@dataclass(frozen=True)
class Encoded:
    """The encoder's output, unpacked to [text, token]. A siamese example has two texts in a row."""

    hidden: Tensor
    roles: Tensor
    focus: Tensor
    ids: Tensor
    causal: bool = False
    summary_is_last: bool = False

    @property
    def words(self) -> Tensor:
        return self.roles >= FIRST

    def summary(self) -> Tensor:
        """The state of the family's classification token."""
        return self.pool("first")

    def pool(self, pooling: str) -> Tensor:
        """[text, width]: `span`, `first`, `mean` or `last`."""
        return (self.hidden * self.shares(pooling)[..., None]).sum(1)

    def shares(self, pooling: str) -> Tensor:
        """[text, token]: each token's part in the pooled state."""
        if pooling == "first":
            place = (self.roles != PADDING).sum(1, keepdim=True) - 1 if self.summary_is_last else 0
            places = torch.arange(self.roles.shape[1], device=self.roles.device)
            return (places == place).expand_as(self.roles).float()
        chosen = self.words
        if pooling == "last":
            chosen = chosen & (chosen.cumsum(1) == chosen.sum(1, keepdim=True))
        elif pooling == "span":
            chosen = torch.where(self.focus.any(1, keepdim=True), self.focus, chosen)
        shares = chosen / chosen.sum(1, keepdim=True).clamp(min=1)
        # In a left-to-right model the span has not seen the words after it.
        return (shares + self.shares("first")) / 2 if pooling == "span" and self.causal else shares


class BaseHead(nn.Module):
    """`forward` maps `Encoded` to [example, output].

    `forward` and `loss` run inside a CUDA graph: no `.item()`, no boolean indexing, and finite
    results for an empty text, which fills a short step.
    """

    def __init__(self, width: int, settings: ModelSettings) -> None:
        super().__init__()
        self.settings = settings

    def reads(self) -> str | None:
        """The one pooling that `forward` uses, which lets the encoder skip work; else None."""
        return None

    def start(self, targets: Tensor) -> None:
        """See the training targets once, before the first step."""

    def level(self, encoded: Encoded) -> None:
        """With `level_head`, see one batch before the first step."""

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """One loss for each example."""
        raise NotImplementedError

    def answer(self, outputs: Tensor) -> Tensor:
        """What is stored as the prediction."""
        return outputs


class PooledHead(BaseHead):
    """A linear layer on the pooled state."""

    outputs = 1

    def __init__(self, width: int, settings: ModelSettings) -> None:
        super().__init__(width, settings)
        self.linear = nn.Linear(width, self.outputs)
        self.linear.weight.data *= settings.head_scale

    def reads(self) -> str:
        return self.settings.pooling

    def level(self, encoded: Encoded) -> None:
        """A few of GPT-2's features are hundreds of times the rest, and swamp a random head."""
        pooled = encoded.pool(self.reads())
        sizes = pooled.square().mean(0).sqrt()
        self.linear.weight.data *= (_OUTSIZED * sizes.median() / sizes).clamp(max=1)
        self.linear.bias.data -= self.linear.weight.data @ pooled.mean(0)

    def forward(self, encoded: Encoded) -> Tensor:
        return self.linear(encoded.pool(self.reads()))


class PairHead(BaseHead):
    """Three logits: a tie, the first edit, the second edit."""

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return -(targets * outputs.log_softmax(1)).sum(1)

    def classifier(self, features: int, classes: int = 3, bias: bool = True) -> nn.Module:
        size = self.settings.pool_size
        if not size:
            return nn.Linear(features, classes, bias)
        return nn.Sequential(
            nn.Linear(features, size, bias), nn.Tanh(), nn.Linear(size, classes, bias)
        )
