"""A fixed number of word clusters from SLPA communities, and the cluster of an unseen word."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from competition.clustering.graph import neighbour_graph, unit_rows
from competition.clustering.slpa import slpa
from competition.errors import FunnierError
from competition.settings import Settings

_VERSION = 1


class ClusterSettings(Settings):
    count: int = Field(default=50, ge=1, description="Number of clusters.")
    neighbours: int = Field(default=5, ge=1, description="Nearest words that each word joins.")
    iterations: int = Field(default=30, ge=1, description="Rounds of label propagation.")
    threshold: float = Field(
        default=0.3, gt=0, le=1, description="Share of a word's memory that a label must fill."
    )
    seed: int = Field(default=0, ge=0, description="Seed of the propagation.")


@dataclass(frozen=True, eq=False)
class WordClusters:
    members: list[list[str]]
    """The words of each cluster, the most typical first. Cluster 0 is the largest."""
    origin: np.ndarray
    """The mean word vector, taken off before any comparison."""
    centres: np.ndarray

    def assign(self, words: Sequence[str], vectors: np.ndarray) -> np.ndarray:
        """A fitted word keeps its cluster, in any case; an unseen one takes the nearest centre."""
        if not len(words):
            return np.zeros(0, dtype=np.int64)
        vectors = _checked(words, vectors)
        if vectors.shape[1] != len(self.origin):
            raise FunnierError("These word vectors are not from the encoder of the clusters.")
        known = {word: cluster for cluster, group in enumerate(self.members) for word in group}
        clusters = np.array([known.get(word.lower(), -1) for word in words], dtype=np.int64)
        unseen = clusters < 0
        clusters[unseen] = ((vectors[unseen] - self.origin) @ self.centres.T).argmax(axis=1)
        return clusters

    def typical_words(self, n: int) -> dict[int, list[str]]:
        """The `n` words nearest to the centre of each cluster."""
        return {cluster: words[:n] for cluster, words in enumerate(self.members)}

    def to_json(self) -> str:
        arrays = {"origin": self.origin.tolist(), "centres": self.centres.tolist()}
        return json.dumps({"version": _VERSION, "members": self.members, **arrays})

    @classmethod
    def from_json(cls, text: str) -> "WordClusters":
        try:
            stored = json.loads(text)
            if stored["version"] != _VERSION:
                raise ValueError(f"format version {stored['version']}, not {_VERSION}")
            origin = np.array(stored["origin"], dtype=np.float32)
            centres = np.array(stored["centres"], dtype=np.float32)
            return cls(stored["members"], origin, centres.reshape(len(stored["members"]), -1))
        except (KeyError, TypeError, ValueError) as error:
            raise FunnierError(f"The saved word clusters cannot be read: {error}") from error


def fit_clusters(
    words: Sequence[str], vectors: np.ndarray, settings: ClusterSettings
) -> WordClusters:
    """Exactly `settings.count` clusters, or one for each word if there are fewer words.

    SLPA finds overlapping communities, and as many as it likes. A word in several goes to the
    smallest, the most specific. While there are too many, the smallest community joins the one
    with the nearest centre; while there are too few, the largest is cut in half.
    """
    if not len(words):
        raise FunnierError("There are no replacement words to cluster.")
    vectors = _checked(words, vectors)
    # Sorted, so that the given order cannot matter. `cat` comes after `Cat`, and replaces it.
    row_of = {words[row].lower(): row for row in sorted(range(len(words)), key=words.__getitem__)}
    vocabulary = sorted(row_of)
    vectors = vectors[[row_of[word] for word in vocabulary]]
    # Input embeddings share one large direction, which would make all words look alike.
    origin = vectors.mean(axis=0)
    points = unit_rows(vectors - origin)

    groups = _communities(points, settings)
    count = min(settings.count, len(vocabulary))
    groups = _split_largest(_merge_smallest(groups, points, count), points, count)
    groups.sort(key=lambda rows: (-len(rows), min(rows)))
    centres = unit_rows(_sums(groups, points))
    members = [
        [vocabulary[rows[i]] for i in np.argsort(-(points[rows] @ centre), kind="stable")]
        for rows, centre in zip(groups, centres, strict=True)
    ]
    return WordClusters(members, origin, centres)


def _checked(words: Sequence[str], vectors: np.ndarray) -> np.ndarray:
    vectors = np.asarray(vectors, dtype=np.float32)
    if vectors.ndim != 2 or len(vectors) != len(words) or not np.isfinite(vectors).all():
        raise FunnierError("Clustering needs one finite vector for each word.")
    return vectors


def _communities(points: np.ndarray, settings: ClusterSettings) -> list[list[int]]:
    graph = neighbour_graph(points, settings.neighbours)
    labels_of = slpa(graph, settings.iterations, settings.threshold, settings.seed)
    sizes = Counter(label for labels in labels_of.values() for label in labels)
    groups: dict[int, list[int]] = {}
    for row, labels in labels_of.items():
        groups.setdefault(min(labels, key=sizes.__getitem__), []).append(row)
    return list(groups.values())


def _sums(groups: list[list[int]], points: np.ndarray) -> np.ndarray:
    return np.stack([points[rows].sum(axis=0) for rows in groups])


def _merge_smallest(groups: list[list[int]], points: np.ndarray, count: int) -> list[list[int]]:
    groups = [list(rows) for rows in groups]
    sums = _sums(groups, points)
    centres = unit_rows(sums)
    sizes = np.array([len(rows) for rows in groups], dtype=float)
    for _ in range(len(groups) - count):
        smallest = int(sizes.argmin())
        size, sizes[smallest] = sizes[smallest], np.inf
        nearest = int(np.where(np.isinf(sizes), -np.inf, centres @ centres[smallest]).argmax())
        groups[nearest] += groups[smallest]
        sizes[nearest] += size
        sums[nearest] += sums[smallest]
        centres[nearest] = unit_rows(sums[[nearest]])[0]
    return [rows for rows, size in zip(groups, sizes, strict=True) if np.isfinite(size)]


def _split_largest(groups: list[list[int]], points: np.ndarray, count: int) -> list[list[int]]:
    while len(groups) < count:
        *groups, rows = sorted(groups, key=len)
        spread = points[rows] - points[rows].mean(axis=0)
        along_main_axis = np.linalg.svd(spread, full_matrices=False)[0][:, 0]
        ordered = np.array(rows)[np.argsort(along_main_axis, kind="stable")]
        groups += [half.tolist() for half in np.array_split(ordered, 2)]
    return groups
