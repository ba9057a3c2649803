import numpy as np
import pytest

from competition.ensemble.fusion import FusionSettings, Member, admit, fuse
from competition.errors import FunnierError

LOGITS = np.random.default_rng(0).normal(size=(100, 3))
NO_TIES = LOGITS * [0, 1, 1] + [-30, 0, 0]


def admitted(accuracies, **settings):
    members = [
        Member(name, name.split("-")[0], value, LOGITS) for name, value in accuracies.items()
    ]
    return admit(members, FusionSettings(**settings))


def test_families_weigh_three_four_three_whatever_their_size():
    result = admitted({"bert-1": 0.65, "bert-2": 0.7, "bert-3": 0.64, "xlnet": 0.7, "roberta": 0.7})
    expected = {"bert-1": 0.15, "bert-2": 0.15, "xlnet": 0.4, "roberta": 0.3}
    assert result.weights == pytest.approx(expected)
    assert list(result.left_out) == ["bert-3"]
    assert not result.fallback


def test_a_weak_family_drops_out_and_an_unnamed_one_gets_the_mean():
    result = admitted({"bert": 0.7, "xlnet": 0.6, "gpt2": 0.7})
    assert result.weights == pytest.approx({"bert": 9 / 19, "gpt2": 10 / 19})


def test_members_without_a_fold_follow_their_family():
    result = admitted({"bert-1": 0.7, "bert": None, "xlnet-1": 0.6, "xlnet": None, "gpt2": None})
    assert result.weights == {"bert-1": 0.5, "bert": 0.5}
    assert set(result.left_out) == {"xlnet-1", "xlnet", "gpt2"}


def test_the_threshold_is_waived_if_nobody_passes_or_fusion_is_off():
    result = admitted({"bert": 0.6, "xlnet": None})
    assert result.fallback
    assert result.weights == pytest.approx({"bert": 3 / 7, "xlnet": 4 / 7})
    assert admitted({"bert": 0.6, "xlnet": 0.7}, enabled=False).weights == {
        "bert": 0.5,
        "xlnet": 0.5,
    }


@pytest.mark.parametrize("enabled", [True, False])
@pytest.mark.parametrize(
    "logits", [NO_TIES * [1, 1e-5, 1e-5], *(LOGITS + 9 * np.eye(3)[:, None]), LOGITS * np.nan]
)
def test_a_collapsed_member_never_joins(logits, enabled):
    collapsed, settings = Member("bad", "bert", 0.9, logits), FusionSettings(enabled=enabled)
    result = admit([collapsed, Member("good", "bert", 0.5, NO_TIES)], settings)
    assert result.weights == {"good": 1}
    assert list(result.left_out) == ["bad"]
    with pytest.raises(FunnierError, match="bad: "):
        admit([collapsed], settings)


def test_a_short_run_that_has_not_learned_yet_goes_on():
    one_sided = Member("young", "bert", 0.5, NO_TIES + np.array([0, 9, 0]))
    assert admit([one_sided], FusionSettings(), barely_trained=True).weights == {"young": 1}
    both = [one_sided, Member("good", "bert", 0.5, NO_TIES)]
    assert admit(both, FusionSettings(), barely_trained=True).collapsed == {"young"}


def test_fuse_is_the_weighted_mean_of_the_admitted():
    logits = {"a": np.array([[4, 2, 0]]), "b": np.array([[-30, 0, 4]]), "out": LOGITS}
    assert fuse(logits, {"a": 0.75, "b": 0.25}).tolist() == [[-4.5, 1.5, 1]]
    with pytest.raises(FunnierError, match="'c'"):
        fuse(logits, {"c": 1})
