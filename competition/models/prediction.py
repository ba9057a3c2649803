"""The one prediction loop."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch

from competition.errors import FunnierError
from competition.models.examples import Text
from competition.models.hardware import is_out_of_memory
from competition.models.network import Network
from competition.models.packing import texts_of
from competition.models.sharing import plant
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
    batches, done = _plan(network, tokens, arity)[::-1], 0
    network.eval()
    while batches:
        examples = batches.pop()
        if (answers := _answer(network, tokens, texts_of(examples, arity))) is None:
            if len(examples) == 1:
                raise FunnierError("Out of GPU memory, even for one row. Try `--device cpu`.")
            batches += np.array_split(examples, 2)
            continue
        yield examples, answers
        done += 1
        if progress:
            progress(done, done + len(batches))


def _plan(network: Network, tokens: Tokens, arity: int) -> list[np.ndarray]:
    """The examples of each batch. Those whose first texts share tokens stay together."""
    budget = int(_TOKENS_PER_BATCH[network.device.type] * network.batch_share)
    examples, borrowed, tree, _ = plant(tokens, np.arange(0, len(tokens.lengths), arity))
    sizes = np.bincount(tree, tokens.lengths.reshape(-1, arity).sum(1)[examples] - borrowed)
    members = np.split(examples, np.flatnonzero(borrowed == 0)[1:])
    order = np.argsort(sizes, kind="stable")
    # An encoder that sees padding is given none.
    new_size = np.flatnonzero(np.diff(sizes[order])) + 1
    batches = []
    for group in np.split(order, new_size) if network.encoder.sees_padding else [order]:
        count = min(len(group), -(-int(sizes[group].sum()) // budget))
        if network.encoder.layout == "packed":
            batches += [group[first::count] for first in range(count)]
        elif count:
            batches += np.array_split(group, count)
    return [np.concatenate([members[tree] for tree in batch]) for batch in batches]


@torch.inference_mode()
def _answer(network: Network, tokens: Tokens, texts: np.ndarray) -> torch.Tensor | None:
    """None when the GPU runs out of memory."""
    try:
        return network.head.answer(network(network.batch(tokens, texts)))
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
        return None
