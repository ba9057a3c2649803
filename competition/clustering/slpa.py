"""Speaker-listener label propagation (Xie, Szymanski and Liu, 2011) on a weighted graph."""

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import networkx as nx

# Listeners take turns in this many random batches a round: nearly the published one-by-one
# order, at the speed of array operations.
_BATCHES = 8


def slpa(graph: "nx.Graph", iterations: int, threshold: float, seed: int) -> dict[Any, list[int]]:
    """Each node's communities, the strongest first. Nodes must be sortable.

    Every node remembers the labels that it has accepted, starting with its own. In a round, each
    neighbour of a listener speaks a random label from its memory, and the listener accepts the
    one with the most edge weight behind it. In the end a node keeps its commonest label, and
    every other that fills at least `threshold` of its memory.
    """
    import networkx as nx

    nodes = sorted(graph)
    if not nodes:
        return {}
    adjacency = nx.to_scipy_sparse_array(graph, nodelist=nodes, format="csr")
    random = np.random.default_rng(seed)
    memory = np.repeat(np.arange(len(nodes))[:, None], iterations + 1, axis=1)
    filled = np.ones(len(nodes), dtype=np.int64)
    connected = np.flatnonzero(np.diff(adjacency.indptr))
    for step in range(1, iterations + 1):
        for listeners in np.array_split(random.permutation(connected), _BATCHES):
            if len(listeners):
                heard = adjacency[listeners]
                spoken = memory[heard.indices, random.integers(filled[heard.indices])]
                memory[listeners, step] = _loudest(heard, spoken, random)
                filled[listeners] += 1
    return {node: _kept(labels, threshold) for node, labels in zip(nodes, memory, strict=True)}


def _loudest(heard: Any, spoken: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The label with the most weight in each row of a sparse matrix, with ties drawn by lot."""
    votes = type(heard)((heard.data.astype(float), spoken, heard.indptr), shape=heard.shape)
    votes.sum_duplicates()
    weights = votes.data * (1 + 1e-9 * random.random(votes.nnz))
    starts = votes.indptr[:-1]
    best = np.repeat(np.maximum.reduceat(weights, starts), np.diff(votes.indptr))
    return np.maximum.reduceat(np.where(weights == best, votes.indices, -1), starts)


def _kept(memory: np.ndarray, threshold: float) -> list[int]:
    labels, counts = np.unique(memory, return_counts=True)
    kept = max(1, int((counts / len(memory) >= threshold).sum()))
    return labels[np.argsort(-counts, kind="stable")[:kept]].tolist()
