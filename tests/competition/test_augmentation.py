import numpy as np
import pandas as pd

from competition.augmentation import augment


def pairs_of(*rows):
    frame = pd.DataFrame(rows, columns=["edit1", "grade1", "edit2", "grade2"])
    shared = {"before": "Man bites ", "word": "dog", "after": " again", "grades": ""}
    sides = {name + n: value for name, value in shared.items() for n in "12"}
    return frame.assign(id=frame.index.astype(str), headline="man bites dog", label=1.0, **sides)


def test_each_funny_edit_beats_its_headline_once():
    pairs = pairs_of(("cat", 2.0, "bus", 0.8), ("cat", 2.0, "moon", 1.0), ("Dog", 3.0, "x", np.nan))
    new = augment(pairs)
    assert list(new.columns) == list(pairs.columns)
    assert {
        (r.edit1, r.grade1) if r.label == 1 else (r.edit2, r.grade2) for r in new.itertuples()
    } == {
        ("cat", 2),
        ("moon", 1),
    }
    assert np.where(new["label"] == 1, new["edit2"], new["edit1"]).tolist() == ["dog", "dog"]
    assert new["headline"].tolist() == ["man bites dog"] * 2
    assert pd.concat([pairs, new])["id"].is_unique
    assert augment(pairs, threshold=3).empty
    assert augment(pairs[:0]).empty


def test_labels_are_balanced_whatever_the_order():
    pairs = pairs_of(*[(f"funny{n}", 2.0, f"dull{n}", 0.0) for n in range(30)])
    assert augment(pairs)["label"].value_counts().to_dict() == {1: 15, 2: 15}
    pd.testing.assert_frame_equal(augment(pairs.sample(frac=1, random_state=0)), augment(pairs))
