"""The one prediction loop."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch

from competition.models.examples import Text
from competition.models.network import Network
from competition.models.packing import texts_of
from competition.models.tokens import Tokens

Progress = Callable[[int, int], None]

# A CPU is fastest while a batch's activations stay in its cache.
_TOKENS_PER_BATCH = {"cpu": 1536, "mps": 4096, "cuda": 16384}


def predict(
    network: Network, texts: Sequence[Text], arity: int = 1, progress: Progress | None = None
) -> np.ndarray:
    """[example, output], in the order of `texts`. A repeated example is computed once."""
    examples = [tuple(texts[at : at + arity]) for at in range(0, len(texts), arity)]
    distinct = {example: row for row, example in enumerate(sorted(set(examples)))}
    tokens = network.tokenise([text for example in distinct for text in example])
    answers = predict_tokens(network, tokens, arity, progress)
    return answers[[distinct[example] for example in examples]]


def predict_tokens(
    network: Network, tokens: Tokens, arity: int = 1, progress: Progress | None = None
) -> np.ndarray:
    done = list(answer_batches(network, tokens, arity, progress))
    if not done:
        return np.zeros((0, 1), dtype=np.float32)
    examples, answers = zip(*done, strict=True)
    return torch.cat(answers).cpu().numpy()[np.argsort(np.concatenate(examples))]


def answer_batches(
    network: Network, tokens: Tokens, arity: int = 1, progress: Progress | None = None
) -> Iterator[tuple[np.ndarray, torch.Tensor]]:
    """Example numbers with their answers, a batch at a time."""
    lengths = tokens.lengths.reshape(-1, arity).sum(1)
    order = np.argsort(lengths, kind="stable")
    count = min(len(order), -(-int(lengths.sum()) // _TOKENS_PER_BATCH[network.device.type]))
    if network.encoder.layout == "packed":
        batches = [order[first::count] for first in range(count)]
    else:
        batches = np.array_split(order, count) if count else []
    network.eval()
    for number, examples in enumerate(batches, 1):
        with torch.inference_mode():
            answers = network.head.answer(network(network.batch(tokens, texts_of(examples, arity))))
        yield examples, answers
        if progress:
            progress(number, count)
