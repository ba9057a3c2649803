"""The weighted nearest-neighbour graph of word vectors."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import networkx as nx

_SIMILARITIES_PER_BLOCK = 1 << 22


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """Rows scaled to length 1; a zero row stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


def neighbour_graph(vectors: np.ndarray, neighbours: int) -> "nx.Graph":
    """Join each row (nodes 0 to n-1) to its nearest rows, weighted by their cosine if positive."""
    import networkx as nx

    points = unit_rows(np.asarray(vectors, dtype=np.float32))
    count = len(points)
    graph = nx.empty_graph(count)
    neighbours = min(neighbours, count - 1)
    if neighbours < 1:
        return graph
    block = max(1, _SIMILARITIES_PER_BLOCK // count)
    for start in range(0, count, block):
        rows = np.arange(start, min(start + block, count))
        cosines = points[rows] @ points.T
        cosines[rows - start, rows] = -np.inf
        nearest = np.argpartition(cosines, -neighbours, axis=1)[:, -neighbours:]
        weights = np.take_along_axis(cosines, nearest, axis=1)
        keep = weights > 0
        sources = rows[np.nonzero(keep)[0]]
        graph.add_weighted_edges_from(
            zip(sources.tolist(), nearest[keep].tolist(), weights[keep].tolist(), strict=True)
        )
    return graph
