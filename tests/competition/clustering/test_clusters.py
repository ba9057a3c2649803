import networkx as nx
import numpy as np
import pytest

from competition.clustering import graph
from competition.clustering.clusters import ClusterSettings, WordClusters, fit_clusters
from competition.clustering.slpa import slpa
from competition.errors import FunnierError

RANDOM = np.random.default_rng(0)
CENTRES = RANDOM.normal(size=(6, 32))
TOPICS = np.repeat(np.arange(6), 20)
VECTORS = CENTRES[TOPICS] + 0.3 * RANDOM.normal(size=(120, 32))
WORDS = [f"topic{topic}-{row}" for row, topic in enumerate(TOPICS)]


def test_graph_holds_positive_cosines_whatever_the_block(monkeypatch):
    monkeypatch.setattr(graph, "_SIMILARITIES_PER_BLOCK", 4)
    built = graph.neighbour_graph(np.array([[1, 0], [4, 3], [0, 2], [-1, -1]]), 1)
    assert nx.get_edge_attributes(built, "weight") == pytest.approx({(0, 1): 0.8, (1, 2): 0.6})
    assert len(built) == 4


@pytest.mark.parametrize("seed", range(3))
def test_slpa_recovers_planted_communities(seed):
    planted = nx.planted_partition_graph(4, 25, 0.6, 0.01, seed=seed)
    labels = slpa(planted, 40, 0.3, seed)
    found = {frozenset(n for n in labels if labels[n][0] == own[0]) for own in labels.values()}
    assert found == set(map(frozenset, planted.graph["partition"]))
    assert labels == slpa(planted, 40, 0.3, seed)


def test_slpa_follows_weights_and_its_threshold():
    complete = nx.complete_graph(20)
    for a, b in complete.edges:
        complete[a][b]["weight"] = 1 if a // 10 == b // 10 else 0.01
    complete.add_node(20)
    labels = slpa(complete, 30, 0.6, 0)
    assert [labels[n] for n in range(21)] == [labels[0]] * 10 + [labels[10]] * 10 + [[20]]
    assert labels[0] != labels[10]
    assert all(n in kept for n, kept in slpa(complete, 30, 0.01, 0).items())


def test_clusters_are_the_topics_and_take_unseen_words():
    clusters = fit_clusters(WORDS, VECTORS, ClusterSettings(count=6))
    assigned = clusters.assign(WORDS, VECTORS)
    assert len(set(zip(assigned, TOPICS, strict=True))) == len(set(assigned)) == 6
    loaded = WordClusters.from_json(clusters.to_json())
    assert loaded.assign(list("abcdef"), CENTRES).tolist() == assigned[::20].tolist()
    assert loaded.assign([WORDS[0].upper()], CENTRES[[5]]).tolist() == [assigned[0]]
    assert [word[:6] for word in loaded.typical_words(2)[assigned[0]]] == ["topic0"] * 2


@pytest.mark.parametrize(("size", "count"), [(120, 1), (120, 3), (120, 50), (7, 50), (1, 50)])
def test_the_count_is_exact_and_word_order_does_not_matter(size, count):
    settings = ClusterSettings(count=count)
    clusters = fit_clusters(WORDS[:size], VECTORS[:size], settings)
    assert len(clusters.members) == min(size, count)
    assert all(clusters.members)
    assert sorted(word for words in clusters.members for word in words) == sorted(WORDS[:size])
    rows = np.random.default_rng(1).permutation(2 * size) % size
    again = fit_clusters([WORDS[row] for row in rows], VECTORS[rows], settings)
    assert again.to_json() == clusters.to_json()


def test_bad_input_is_refused():
    with pytest.raises(FunnierError, match="one finite vector"):
        fit_clusters(WORDS, VECTORS[:5], ClusterSettings())
    with pytest.raises(FunnierError, match="version 9"):
        WordClusters.from_json('{"version": 9}')
