import io
import json
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from competition import load
from competition.data import tables
from competition.errors import FunnierError

HEADLINE = "Mayor opens new <bridge/> today"
read_csv = partial(pd.read_csv, dtype={"id": str}, keep_default_na=False)


@pytest.fixture
def model(quick, tmp_path):
    """Away from its run, which is deleted: the folder must be self-contained."""
    quick("precision=fp32")
    shutil.move("runs/quick/model", "model")
    shutil.move("runs/quick/predictions", "predictions")
    shutil.rmtree("runs")
    return load("model", "fp32")


@pytest.mark.parametrize(("subtask", "task"), [(1, "edits"), (2, "pairs")])
def test_predict_streams_what_the_run_predicted(model, funnier, data, subtask, task, monkeypatch):
    monkeypatch.setattr(tables, "iter_table", partial(tables.iter_table, rows=7))
    printed = funnier(
        "predict", "model", data / f"subtask-{subtask}/test.csv", "--precision", "fp32"
    )
    expected = read_csv(f"predictions/{task}-test.csv")[["id", "pred"]]
    pd.testing.assert_frame_equal(read_csv(io.StringIO(printed)), expected, atol=1e-4)


def test_strings_lists_and_frames_agree_and_keep_their_order(model):
    words = ["cheese", "None", "tunnel", "cheese"]
    scores = model.score(HEADLINE, words)
    assert scores.tolist() == pytest.approx([model.score(HEADLINE, w) for w in words], abs=1e-4)
    frame = pd.DataFrame({"Edit": words, "original": HEADLINE, "id": 1}, index=list("dcba"))
    pd.testing.assert_series_equal(model.score(frame), pd.Series(scores, frame.index, name="pred"))
    winner = 1 if scores[0] > scores[2] else 2
    assert model.compare(HEADLINE, "cheese", "tunnel") == winner
    assert model.compare(HEADLINE, ["tunnel"], HEADLINE, ["cheese"]).tolist() == [3 - winner]
    assert model.score([], []).size == 0


def test_explain_gives_the_fall_without_each_word(model, funnier):
    effects = model.explain(HEADLINE, "cheese").set_index("word")["effect"]
    whole = model.score(HEADLINE, "cheese")
    assert list(effects.index) == ["Mayor", "opens", "new", "cheese", "today"]
    without = model.score("Mayor opens <bridge/> today", "cheese"), model.score(HEADLINE, "bridge")
    assert effects[["new", "cheese"]].tolist() == pytest.approx(whole - np.array(without), abs=1e-4)
    assert "Funniness" in funnier("explain", "model", HEADLINE, "cheese")


def test_rate_ranks_the_candidates(model, funnier):
    words = ["cheese", "tunnel", "goat"]
    ranked = [line.split()[1] for line in funnier("rate", "model", HEADLINE, *words).splitlines()]
    assert ranked == [words[at] for at in np.argsort(-load("model").score(HEADLINE, words))]


@pytest.mark.skipif(torch.accelerator.is_available(), reason="int8 is for a CPU")
def test_int8_stays_close_and_ignores_the_rest_of_the_batch(quick, tiny, family, data):
    quick(f"encoder={tiny(family)}", "train_share=0.2")
    edits = read_csv(data / "subtask-1/dev.csv")
    exact, fast = load("runs/quick", "fp32").score(edits), load("runs/quick", "int8")
    assert 0 < (fast.score(edits) - exact).abs().mean() < 0.02
    assert fast.score(edits[:1])[0] == pytest.approx(fast.score(edits)[0], abs=5e-3)


def test_bad_input_is_named(model, funnier):
    for call, message in [
        (lambda: model.score("no marker", "cat"), "has no <word/> marker"),
        (lambda: model.score("a plain headline"), "recipe unfun"),
        (lambda: model.score([HEADLINE] * 2, ["a"] * 3), "differ in length"),
        (lambda: model.score(HEADLINE, [None]), "edit is empty"),
        (lambda: model.score(pd.DataFrame({"headline": ["x"]})), "needs the columns"),
        (lambda: load("nowhere"), "not a saved model"),
    ]:
        with pytest.raises(FunnierError, match=message):
            call()
    index = Path("model/model.json")
    index.write_text(json.dumps(json.loads(index.read_text()) | {"format": 99}))
    assert "newer funnier" in funnier("rate", "model", HEADLINE, "cat", fails=True)


def test_out_replaces_only_an_earlier_prediction(model, funnier, data):
    edits = data / "subtask-1/dev.csv"
    for _ in range(2):
        funnier("predict", "model", edits, "--out", "out.csv")
    before = edits.read_bytes()
    assert "in the way" in funnier("predict", "model", edits, "--out", edits, fails=True)
    assert edits.read_bytes() == before
