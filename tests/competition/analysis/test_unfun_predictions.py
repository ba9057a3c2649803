import pandas as pd
import pytest

from competition.analysis.unfun_predictions import answer_paired, text_id


@pytest.mark.parametrize("outputs", [[[1], [-1]], [[0, 1, -1], [0, -1, 1]]], ids=["score", "terms"])
def test_the_funny_side_wins_in_either_place(outputs):
    names = pd.Series(range(40)).astype(str)
    pairs = pd.DataFrame({"id": names, "funny": "f" + names, "serious": "s" + names})
    by_text = pd.DataFrame(
        [outputs[0]] * 40 + [outputs[1]] * 40, [*pairs["funny"], *pairs["serious"]]
    )
    hits, rows = answer_paired(pairs, by_text)
    assert hits.all() and set(rows["label"]) == {0, 1}
    assert ((rows["pred"] > 0.5) == rows["first"].str.startswith("f")).all()


def test_listed_ids_stay_as_they_were_released():
    assert text_id("man bites dog") == "h149e3b7303d3"
