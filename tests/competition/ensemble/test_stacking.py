import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from competition.data.folds import assign_folds
from competition.ensemble import boosting
from competition.ensemble.combiner import Combiner
from competition.ensemble.pair_blend import fit_pair_blend
from competition.ensemble.stacking import FOLDS, stack
from competition.errors import FunnierError
from competition.features import FEATURES
from competition.tasks import PAIRS

KINDS = ["mean", "linear", "ridge", "lightgbm"]


def problem(count=1200, words=40):
    """Grades are 0.7 a + 0.3 b and noise, and `junk` knows nothing."""
    rng = np.random.default_rng(0)
    scores = pd.DataFrame(rng.normal(1.4, 0.3, (count, 3)), columns=["a", "b", "junk"])
    scores["b"] = (scores["a"] + scores["b"]) / 2
    edits = pd.DataFrame(rng.normal(size=(count, len(FEATURES))), columns=FEATURES).assign(
        cluster=rng.integers(5, size=count),
        before=[f"{row} " for row in range(count)],
        word="dog",
        after="",
        edit=[f"w{word}" for word in rng.integers(words, size=count)],
        headline=[f"h{row // 3}" for row in range(count)],
        grade=0.7 * scores["a"] + 0.3 * scores["b"] + rng.normal(0, 0.1, count),
        source="main",
    )
    return scores, edits


def stacked(scores, edits, kinds=KINDS):
    return stack(scores, edits, dict.fromkeys(scores, 1.0), kinds, edits)


def test_the_blend_finds_the_true_weights_and_names_a_useless_member():
    found = stacked(*problem(), ["mean", "linear"])
    assert found.chosen == "linear"
    assert found.combiner.weights == pytest.approx({"a": 0.7, "b": 0.3}, abs=0.04)
    assert list(found.left_out) == ["junk"]
    assert found.candidates["linear"] == pytest.approx(0.1, abs=0.005)


def test_a_blend_is_never_a_constant():
    scores, edits = problem()
    found = stacked(3 - scores[["a"]], edits, ["linear"])
    assert found.combiner.weights == {"a": 1} and found.nested.std() > 0.2


def test_only_ridge_gives_a_negative_weight():
    scores, edits = problem()
    edits["grade"] += scores["a"] - scores["b"]
    assert stacked(scores, edits, ["linear"]).combiner.weights["b"] == 0
    assert stacked(scores, edits, ["ridge"]).combiner.weights["b"] < -0.1


def test_lightgbm_wins_when_the_word_matters_and_survives_saving(tmp_path):
    scores, edits = problem()
    edits["grade"] += np.where(edits["edit"].str[1:].astype(int) % 2, 0.2, -0.2)
    found = stacked(scores, edits)
    assert found.chosen == "lightgbm"
    assert found.candidates["lightgbm"] < 0.6 * found.candidates["linear"]
    found.combiner.save(tmp_path)
    again = Combiner.load(tmp_path).predict(scores, edits)
    assert again.tolist() == found.combiner.predict(scores, edits).tolist()


def test_a_fold_s_labels_change_nothing_in_its_own_scores():
    scores, edits = problem(600)
    edits["grade"] += np.where(edits["edit"].str[1:].astype(int) % 2, 0.2, -0.2)
    own = edits["headline"].map(assign_folds(edits["headline"], FOLDS, 0)) == 2
    changed = edits.assign(grade=edits["grade"].mask(own, 3 - edits["grade"]))
    before, after = (stacked(scores, rows).nested.sort_index() for rows in (edits, changed))
    assert before[own].tolist() == after[own].tolist()
    assert (before[~own] != after[~own]).all()


def test_a_word_s_own_grade_is_never_its_feature():
    scores, edits = problem()
    edits["edit"] = edits["headline"]
    trees = stacked(scores, edits, ["lightgbm"]).combiner.trees
    ranges = next(line for line in trees.splitlines() if line.startswith("feature_infos="))
    # No word occurs in two folds, so both word columns were constant in training.
    assert ranges.split()[len(FEATURES) : len(FEATURES) + 2] == ["none", "none"]


def test_row_order_does_not_matter():
    scores, edits = problem(300)
    first, second = (
        stacked(scores, edits),
        stacked(scores[::-1], edits.sample(frac=1, random_state=0)),
    )
    assert first.candidates == second.candidates


def test_lightgbm_and_torch_never_share_a_process_even_in_a_daemon():
    script = (
        "import multiprocessing, sys, numpy as np\n"
        "from competition.ensemble.boosting import fit_trees, predict_trees\n"
        "multiprocessing.current_process().daemon = True\n"
        "x = np.arange(400.0)[:, None]\n"
        "print(predict_trees(fit_trees(x, (x[:, 0] > 199) * 1.0, []), x)[[0, -1]].round())\n"
        "print('lightgbm' in sys.modules)\n"
    )
    # The child inherits this variable, and lists every module that it imports.
    env = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    ran = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True)
    assert ran.stdout.splitlines() == ["[0. 1.]", "False"]
    imported = {line.split("|")[-1].strip() for line in ran.stderr.splitlines()}
    assert "lightgbm" in imported and "torch" not in imported


def test_damaged_trees_give_a_message():
    with pytest.raises(FunnierError, match="LightGBM failed"):
        boosting.predict_trees("no trees", np.zeros((1, 1)))


@pytest.mark.parametrize("kind", ["linear", "ridge"])
def test_a_stack_of_logits_is_calibrated_and_flips_with_the_sides(sample, kind):
    rng, pairs = (
        np.random.default_rng(0),
        pd.concat([sample.pairs["train"]] * 20, ignore_index=True),
    )
    truth = rng.normal(0, 2, len(pairs))
    pairs["label"] = np.where(rng.logistic(size=len(pairs)) < truth, 1, 2)
    scores = pd.DataFrame({"timid": truth / 4, "junk": rng.normal(size=len(pairs))})
    found = stack(scores, pairs, dict.fromkeys(scores, 1.0), ["mean", kind], pairs, task=PAIRS)
    assert (found.chosen, found.combiner.intercept) == (kind, 0)
    assert found.combiner.weights == pytest.approx({"timid": 4, "junk": 0}, abs=0.35)


def test_the_pair_blend_trusts_the_margin_that_knows():
    rng = np.random.default_rng(0)
    margin, lead = rng.normal(size=(2, 500))
    pairs = pd.DataFrame({"label": np.where(margin > 0, 1, 2), "headline": np.arange(500) // 2})
    blend, crossed = fit_pair_blend(pairs, lead, margin)
    assert blend.margin > 0.9
    assert np.mean((crossed > 0) == (margin > 0)) > 0.95
