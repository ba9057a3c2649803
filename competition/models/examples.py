"""What the trainer takes: texts with their targets, before any tokenizer sees them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

Span = tuple[int, int]
NO_SPAN: Span = (0, 0)


class Text(NamedTuple):
    """One or two sentences that the encoder reads together.

    A focus is the characters that a head pools and that truncation must keep. Truncation also
    keeps the `keep` spans, as far as they fit, but no head pools them. With `cuts_focus`, the
    focus is kept only as those are.

    With a `slot`, the second sentence's focus is an edit of those characters of the first. Such
    texts train together when their first sentence is the same, and share its tokens.
    """

    first: str
    second: str = ""
    first_focus: Span = NO_SPAN
    second_focus: Span = NO_SPAN
    first_keep: tuple[Span, ...] = ()
    second_keep: tuple[Span, ...] = ()
    slot: Span = NO_SPAN
    cuts_focus: bool = False


@dataclass(frozen=True)
class Examples:
    """`texts` holds `arity` texts for each example in turn: two for a siamese model."""

    ids: list[str]
    texts: list[Text]
    targets: np.ndarray
    weights: np.ndarray
    arity: int = 1

    @classmethod
    def of(
        cls,
        ids: Sequence[str],
        texts: Sequence[Text],
        targets: ArrayLike | None = None,
        weights: ArrayLike = 1.0,
        arity: int = 1,
    ) -> Self:
        count = len(ids)
        if len(texts) != count * arity:
            raise ValueError(f"{count} examples need {count * arity} texts, not {len(texts)}")
        table = np.zeros((count, 0)) if targets is None else np.asarray(targets)
        return cls(
            list(ids),
            list(texts),
            (table[:, None] if table.ndim == 1 else table).astype(np.float32),
            np.broadcast_to(weights, count).astype(np.float32),
            arity,
        )

    def __len__(self) -> int:
        return len(self.ids)

    def __add__(self, other: Self) -> Self:
        return replace(
            self,
            ids=self.ids + other.ids,
            texts=self.texts + other.texts,
            targets=np.concatenate([self.targets, other.targets]),
            weights=np.concatenate([self.weights, other.weights]),
        )

    def in_content_order(self) -> Self:
        """Sorted by text and target, so that neither ids nor row order can reach a model."""
        texts = [self.texts[at : at + self.arity] for at in range(0, len(self.texts), self.arity)]
        numbers = np.column_stack([self.targets, self.weights]).tolist()
        # The `keep` spans come last, since they mean nothing to a text that fits.
        read = [[text[:4] for text in example] for example in texts]
        order = sorted(range(len(self)), key=lambda row: (read[row], numbers[row], texts[row]))
        return replace(
            self,
            ids=[self.ids[row] for row in order],
            texts=[text for row in order for text in texts[row]],
            targets=self.targets[order],
            weights=self.weights[order],
        )
