import json
from importlib.util import find_spec
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from competition import load
from competition.data.humicroedit import marked
from competition.models import hardware
from competition.models.settings import ModelSettings
from pipelines.bench import harness, peers, prediction, training


@pytest.fixture
def bench(funnier, monkeypatch):
    """In this process, and with a clock that gains a second each time that it is read."""

    def race(contenders):
        return {name: harness._with_peak_memory(run) for name, run in contenders.items()}

    monkeypatch.setattr(harness, "race", race)
    for module in (training, prediction):
        clock = SimpleNamespace(perf_counter=iter(range(10**6)).__next__)
        monkeypatch.setattr(module, "time", clock)

    def run(*words):
        return json.loads(funnier("bench", *words, "--json").splitlines()[0])

    return run


@pytest.fixture
def without_onnx(monkeypatch):
    monkeypatch.setattr(prediction, "find_spec", lambda name: None)


def dev_rmse(folder, dev):
    scores = load(folder).score(list(marked(dev)), list(dev["edit"]))
    return np.sqrt(np.mean((scores - dev["grade"]) ** 2))


def test_a_ratio_is_over_the_fastest_peer_of_the_same_precision():
    speeds = {"funnier": 90, "slow": 30, "funnier, fp32": 40, "slow, fp32": 10, "fast, fp32": 16}
    results = {name: {"examples_per_second": speed} for name, speed in speeds.items()}
    assert harness.ratios(results, {"a": "slow", "b": "fast"}) == {
        **{"ratio": 3, "ratio_a": 3},
        **{"ratio_fp32": 2.5, "ratio_a_fp32": 4, "ratio_b_fp32": 2.5},
    }


def test_a_draw_keeps_the_edits_of_a_headline_together(sample):
    train = sample.edits["train"]
    drawn = harness.drawn(train, 30)
    assert len(drawn) == 30 and drawn.index.is_monotonic_increasing
    missing = train["headline"].value_counts() - drawn["headline"].value_counts()
    assert (missing > 0).sum() <= 1


def test_bench_train_counts_the_timed_steps_in_both_precisions(bench, tiny):
    result = bench("--encoder", tiny("roberta"), "--steps", 2)
    contenders = result["contenders"]
    suffixes = {"", ", fp32" * (hardware.resolved("auto") != "fp32")}
    names = {name + suffix for name in ("funnier", training.TUNED) for suffix in suffixes}
    assert names | {training.PAPER} <= set(contenders)
    assert (result["steps"], result["form"], result["ratio"]) == (2, "shared", 1)
    for found in contenders.values():
        assert found["examples_per_second"] == 2 * 32
        assert 0.1 < found["dev_rmse"] < 3


def test_a_whole_run_gives_the_time_to_the_trainers_score(bench, tiny, sample):
    result = bench("--encoder", tiny("roberta"), "--whole", "--precision", "fp32")
    ours, theirs = result["contenders"]["funnier"], result["contenders"][training.TUNED]
    assert (result["steps"], result["dev_rows"]) == (5, len(sample.edits["dev"]))
    # Only our head starts at the mean grade, so it is ahead at its first check.
    assert ours["dev_rmse"] < theirs["dev_rmse"]
    assert ours["seconds_to_the_trainers_rmse"] == 1 < ours["job_seconds"]
    assert result["ratio_to_rmse"] == theirs["job_seconds"]


def test_the_trainer_learns_the_grades(tiny, sample):
    edits = sample.edits["train"][:32]
    settings = ModelSettings(encoder=tiny("bert"), epochs=60, lr=5e-3, precision="fp32")
    scores = peers.trainer(settings, edits, lambda *_: None, "tuned")(edits)
    assert harness.scored(edits, scores)["dev_rmse"] < 0.6 * edits["grade"].std()


def test_bench_predict_gives_the_saved_models_own_score(bench, quick, sample, without_onnx):
    quick("edits.members.roberta.form=shared")
    result = bench("predict", "--model", "runs/quick", "--precision", "fp32")
    ours, dev = result["contenders"]["funnier"], sample.edits["dev"]
    assert ours["dev_rmse"] == pytest.approx(dev_rmse("runs/quick", dev), abs=1e-4)
    assert ours["examples_per_second"] == result["rows"] == len(dev)
    assert result["ratio"] == result["ratio_pipeline"] == 1
    assert "dev_rmse" not in result["contenders"]["pipeline"]


@pytest.mark.skipif(not find_spec("onnxscript"), reason="needs the bench extra")
def test_the_two_peers_compute_the_same(tiny, sample):
    settings, edits = ModelSettings(encoder=tiny("roberta"), precision="fp32"), sample.edits["dev"]
    exported = np.concatenate([logits[:, 0] for [logits] in peers.onnx_runtime(settings)(edits, 8)])
    piped = pd.DataFrame(peers.pipeline(settings)(edits, 8))["score"]
    np.testing.assert_allclose(np.sort(1 / (1 + np.exp(-exported))), np.sort(piped), atol=1e-5)


def test_bench_shapes_times_three_inputs(bench, tiny):
    table = bench("shapes", "--encoder", tiny("bert"), "--rows", 40)["contenders"]
    assert [(row["rows"], row["examples_per_second"]) for row in table.values()] == [
        (count, count) for count in (10, 40, 5)
    ]


def test_bench_scale_scores_every_row_of_two_files(bench, tiny):
    table = bench("scale", "--encoder", tiny("bert"), "--rows", 50)["contenders"]
    speeds = {name: row["examples_per_second"] for name, row in table.items()}
    assert speeds == {"50 rows": 50, "500 rows": 500}


def test_bad_options_are_named(funnier):
    assert "form must be one of" in funnier("bench", "--form", "sideways", fails=True)
    assert "--steps or --whole" in funnier("bench", "--steps", 2, "--whole", fails=True)


def test_a_contender_runs_in_its_own_process():
    assert harness.race({"nothing": dict})["nothing"]["peak_gb"] > 0.05


def test_bench_stages_times_two_sizes(bench, tiny):
    result = bench("stages", "--encoder", tiny("bert"))
    assert list(result["contenders"]["report"]) == ["seconds_at_1×", "seconds_at_10×"]


def test_the_pipeline_peer_answers_for_every_family(tiny, family, sample):
    score = peers.pipeline(ModelSettings(encoder=tiny(family), precision="fp32"))
    assert len(score(sample.edits["dev"][:6], 4)) == 6
