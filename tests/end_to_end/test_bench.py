import json

import pytest

from pipelines.bench import harness, prediction, training


@pytest.fixture
def in_process(monkeypatch):
    """Starting a process for each contender would take most of the test's time."""

    def race(contenders):
        return {name: harness._with_peak_memory(run) for name, run in contenders.items()}

    for module in (training, prediction):
        monkeypatch.setattr(module, "race", race)


def result_of(printed):
    return json.loads(printed.splitlines()[0])


def test_bench_train_gives_our_speed_over_the_tuned_trainers(funnier, tiny, in_process):
    result = result_of(funnier("bench", "--encoder", tiny("roberta"), "--steps", 2, "--json"))
    speed = {name: found["examples_per_second"] for name, found in result["contenders"].items()}
    assert len(speed) >= 3
    assert result["ratio"] == round(speed["funnier"] / speed["Trainer, tuned"], 2)
    if training.PARTIAL in speed:
        assert result["ratio_partial"] == round(speed[training.PARTIAL] / speed[training.TUNED], 2)


def test_bench_predict_compares_with_the_best_batch_size(funnier, tiny, in_process):
    result = result_of(funnier("bench", "predict", "--encoder", tiny("bert"), "--json"))
    speed = {name: found["examples_per_second"] for name, found in result["contenders"].items()}
    peers = [value for name, value in speed.items() if name.startswith("pipeline")]
    assert result["ratio"] == round(speed["funnier"] / max(peers), 2)


def test_a_contender_runs_in_its_own_process():
    assert harness.race({"nothing": dict})["nothing"]["peak_gb"] >= 0


def test_bench_stages_times_two_sizes(funnier, tiny):
    result = result_of(funnier("bench", "stages", "--encoder", tiny("bert"), "--json"))
    assert list(result["contenders"]["report"]) == ["seconds_at_1×", "seconds_at_10×"]
