import pandas as pd
from competition.models.extra_edits import transfer_edits, unfun_edits

from competition.data.humicroedit import edit_keys


def test_transfer_edits_are_new_ungraded_and_free_of_row_order(sample):
    train = sample.edits["train"]
    edits = transfer_edits(train, 500, seed=0)
    keys = edit_keys(edits)
    assert keys.is_unique and (~keys.isin(edit_keys(train))).sum() == 500
    assert set(edits["edit"]) == set(train["edit"]) and "grade" not in edits
    assert edits.equals(transfer_edits(train[::-1], 500, seed=0))


def test_unfun_pairs_become_edits_both_ways():
    pairs = pd.DataFrame(
        {
            "funny": ["city bans all gravity today", "moon wins a long debate"],
            "serious": ["city bans all fireworks today", "mayor wins a long race"],
        }
    )
    assert unfun_edits(pairs).drop(columns="id").to_numpy().tolist() == [
        ["city bans all ", "fireworks", " today", "gravity", 1],
        ["city bans all ", "gravity", " today", "fireworks", -1],
    ]
