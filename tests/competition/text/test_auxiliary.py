import pandas as pd
import pytest

from competition.errors import FunnierError
from competition.text.auxiliary import auxiliary_sentences

EDITS = pd.DataFrame([{"before": "cat bites ", "word": "dog", "after": " again", "edit": "cat"}])


@pytest.mark.parametrize(
    ("kind", "tail"),
    [(1, ""), (2, " . We replaced dog with cat"), (3, " . We replaced dog with cat , cluster 7")],
)
def test_the_three_inputs(kind, tail):
    assert auxiliary_sentences(EDITS, kind, {"cat": 7}) == [
        ("cat bites cat again" + tail, (10, 13))
    ]


def test_input3_needs_a_cluster():
    with pytest.raises(FunnierError, match="'cat'"):
        auxiliary_sentences(EDITS, 3, None)
