import numpy as np
import pandas as pd

from competition.linear import for_both_setups, logistic_by_setup
from competition.tasks.unfun import rows_of


def test_both_setups_weigh_a_feature_that_only_pairs_reveal():
    """`topical` hides the label behind a large part that the two sides of a pair share."""
    rng, names = np.random.default_rng(0), pd.Series(range(2000)).astype(str)
    rows = rows_of(
        pd.DataFrame({"id": names, "headline": names, "funny": "f" + names, "serious": "s" + names})
    )
    noise, topics = rng.normal(size=(2, len(rows))), np.tile(rng.normal(0, 5, len(names)), 2)
    scores = pd.DataFrame({"plain": noise[0], "topical": noise[1] + topics}).add(
        rows["label"], axis=0
    )
    single, paired = (
        logistic_by_setup(scores.set_axis(rows["text"]), rows, setup)[0]
        for setup in ("single", "paired")
    )
    both, bias = for_both_setups(scores, rows)
    assert 2 * single[1] / single[0] < both[1] / both[0] < paired[1] / paired[0] / 2
    assert abs((scores @ both + bias).mean()) < 0.05
