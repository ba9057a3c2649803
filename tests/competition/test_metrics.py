import itertools

import numpy as np
import pytest

from competition.metrics import edit_metrics, pair_metrics


def official_squared_error(gold, pred, percent):
    order, count = np.argsort(gold, kind="stable"), round(len(gold) * percent / 100)
    extremes = np.r_[order[:count], order[-count:]]
    return np.mean((gold[extremes] - pred[extremes]) ** 2)


def test_edit_metrics_without_ties():
    gold, pred = np.random.default_rng(0).uniform(0, 3, (2, 57))
    expected = {f"rmse@{k}": official_squared_error(gold, pred, k) ** 0.5 for k in (10, 20, 30, 40)}
    expected |= {"n": 57, "rmse": np.mean((gold - pred) ** 2) ** 0.5}
    assert edit_metrics(gold, pred) == pytest.approx(expected)


def test_ties_give_the_official_error_averaged_over_all_row_orders():
    gold, pred = np.array([0, 1, 1, 1, 2.0]), np.array([0.5, 0.1, 1.2, 2.9, 1])
    orders = [list(order) for order in itertools.permutations(range(5))]
    mean = np.mean([official_squared_error(gold[order], pred[order], 40) for order in orders])
    [result] = {edit_metrics(gold[order], pred[order])["rmse@40"] for order in orders}
    assert result == pytest.approx(mean**0.5)


def test_pair_metrics_leave_out_gold_ties():
    label, pred = [1, 2, 0, 2, 1], [1, 1, 0, 2, 0]
    assert pair_metrics(label, pred) == {"n": 4, "accuracy": 0.5}
    assert pair_metrics(label, pred, [1, 0.2, 0, 0.4, 0.4])["reward"] == pytest.approx(0.2)


def test_shapes_are_never_broadcast():
    with pytest.raises(ValueError, match="one length"):
        edit_metrics(np.zeros(3), np.zeros((3, 1)))
