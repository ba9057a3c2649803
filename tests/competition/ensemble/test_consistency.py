import networkx as nx
import numpy as np
import pandas as pd
import pytest

from competition.ensemble.consistency import settle
from competition.errors import FunnierError


def pairs_of(edges):
    frame = pd.DataFrame(list(map(tuple, edges)), columns=["edit1", "edit2"]).astype(str)
    shared = {"before": "Man bites ", "word": "dog", "after": "", "grades": "", "grade": np.nan}
    sides = {name + n: value for name, value in shared.items() for n in "12"}
    return frame.assign(id=frame.index.astype(str), headline="man bites dog", label=np.nan, **sides)


def logits(*labels):
    return np.eye(3)[list(labels)]


def wins(edges, labels):
    rows = zip(edges.tolist(), labels, strict=True)
    return nx.DiGraph([(a, b) if y == 1 else (b, a) for (a, b), y in rows if y and a != b])


def test_the_weakest_vote_in_a_cycle_gives_way():
    members = [logits(1, 1, 1, 2), logits(1, 1, 1, 2), logits(1, 2, 1, 2)]
    result = settle(pairs_of(["ab", "bc", "ca", "cd"]), logits(1, 1, 1, 1), members)
    assert result.predictions.tolist() == [1, 2, 1, 1]
    assert result[1:] == (1, 0, 1)


def test_a_zero_goes_to_the_vote_unless_that_makes_a_cycle():
    members = [logits(1, 1, 2, 2), logits(1, 1, 2, 2), logits(1, 1, 2, 1)]
    result = settle(pairs_of(["ab", "bc", "ac", "xy"]), logits(1, 1, 0, 0), members)
    assert result.predictions.tolist() == [1, 1, 1, 2]
    assert result[1:] == (0, 2, 2)


@pytest.mark.parametrize("seed", range(60))
def test_properties_with_repeated_mirrored_and_tied_pairs(seed):
    random = np.random.default_rng(seed)
    size = random.integers(1, 60)
    edges = random.integers(random.integers(2, 25), size=(size, 2))
    fused, *members = random.normal(size=(random.integers(1, 6), size, 3)).round(seed % 3)
    result = settle(pairs_of(edges), fused, members)
    assert set(result.predictions) <= {1, 2}
    assert nx.is_directed_acyclic_graph(wins(edges, result.predictions))

    before = fused.argmax(axis=1)
    circles = [c for c in nx.strongly_connected_components(wins(edges, before)) if len(c) > 1]
    assert result.cycles == len(circles)
    for edge, old, new in zip(edges, before, result.predictions, strict=True):
        assert old in (0, new) or any(set(edge) <= circle for circle in circles)

    order = random.permutation(size)
    shuffled = settle(pairs_of(edges[order]), fused[order], [m[order] for m in members])
    assert shuffled.predictions.tolist() == result.predictions[order].tolist()


def test_no_pairs_and_wrong_logits():
    assert settle(pairs_of([]), logits(), [])[1:] == (0, 0, 0)
    with pytest.raises(FunnierError, match="three finite logits"):
        settle(pairs_of(["ab"]), logits(1, 2), [])
