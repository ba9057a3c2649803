import gc
import io
import json
import re
import shutil
import weakref
import zipfile
import zlib
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.numpy import load_file, save_file

from competition import load, members
from competition.data import tables
from competition.ensemble import ensemble
from competition.errors import FunnierError
from competition.tasks.pairs import outputs_of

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


def test_out_writes_what_its_name_says(model, funnier, data):
    edits = data / "subtask-1/dev.csv"
    rows = read_csv(edits)
    rows.loc[0, "id"] = "=1+1"
    rows.to_csv(edits, index=False)
    readers = {
        "x.tsv": partial(read_csv, sep="\t"),
        "x.csv.gz": read_csv,
        "x.XLSX": partial(pd.read_excel, dtype={"id": str}),
        "x.jsonl": partial(pd.read_json, lines=True),
        "x.zip": read_csv,
    }
    for name, read in readers.items():
        funnier("predict", "model", edits, "--out", name)
        assert read(name)["pred"].tolist() == pytest.approx(model.score(rows).tolist(), abs=1e-5)
    assert pd.read_excel("x.XLSX")["id"][0] == "=1+1"
    assert zipfile.ZipFile("x.zip").namelist() == ["task-1-output.csv"]
    funnier("predict", "model", data / "subtask-2/dev.csv", "--out", "pairs.zip")
    assert "accuracy" in funnier("score", "pairs.zip", "--gold", data / "subtask-2/dev.csv")
    assert "writes only" in funnier("predict", "model", edits, "--out", "x.parquet", fails=True)


@pytest.mark.parametrize("name", ["model.safetensors", "head.safetensors", "tokenizer.json"])
def test_a_damaged_model_is_refused(model, funnier, name):
    path = Path("model/edits/0-0", name)
    if name.endswith(".json"):
        path.unlink()
    else:
        save_file({key: 0 * weight for key, weight in load_file(path).items()}, "zeros")
        Path("zeros").replace(path)
    assert f"damaged: {path}" in funnier("rate", "model", HEADLINE, "cat", fails=True)


def test_by_default_other_rows_do_not_move_a_score(quick, data):
    quick("precision=bf16")
    edits, model = read_csv(data / "subtask-1/dev.csv"), load("runs/quick")
    together, alone = model.score(edits), [model.score(edits[n : n + 1])[n] for n in range(10)]
    assert together[:10].tolist() == pytest.approx(alone, abs=1e-5)
    saved = read_csv("runs/quick/predictions/edits-dev.csv")["pred"]
    assert together.tolist() == pytest.approx(saved.tolist(), abs=1e-5)
    assert (load("runs/quick", "bf16").score(edits) - together).abs().max() > 1e-4


def test_blocks_change_neither_cycles_nor_repeated_ids(funnier, paper_words, data, monkeypatch):
    small = "pairs.members={xlnet: null, roberta: null}", "pairs.cv_folds=0", "lr=1e-5"
    funnier("run", "paper-short", "--data", data, *paper_words, *small)

    def at_random(member, rows):
        """A tiny model's own answers hold a cycle only by luck."""
        keys = (rows["edit1"] + " " + rows["edit2"]).tolist()
        leads = np.array([zlib.crc32(key.encode()) / 2**31 - 1 for key in keys])
        return outputs_of(np.column_stack([np.full(len(rows), -9.0), leads, -leads]))

    monkeypatch.setattr("competition.members.finetuned.Member.predict", at_random)
    file, model = data / "subtask-2/dev.csv", "runs/paper-short"
    whole, rows, loaded = funnier("predict", model, file), read_csv(file), load(model)
    alone = pd.concat(loaded.compare(rows[n : n + 2]) for n in range(0, len(rows), 2))
    assert alone.tolist() != read_csv(io.StringIO(whole))["pred"].tolist(), "there must be a cycle"
    in_twos = partial(tables.iter_table, rows=2)
    monkeypatch.setattr(tables, "iter_table", in_twos)
    monkeypatch.setattr("competition.data.ids.iter_table", in_twos)
    assert funnier("predict", model, file) == whole
    pd.concat([rows, rows[:1]]).to_csv(file, index=False)
    assert "id is repeated: row 2" in funnier("predict", model, file, fails=True)


def test_members_that_do_not_fit_are_loaded_one_at_a_time(quick, tiny, monkeypatch):
    quick(f"edits.members.two.encoder={tiny('bert')}")
    alive, opened = weakref.WeakSet(), members.load
    counts = []

    def counting(folder):
        gc.collect()
        alive.add(member := opened(folder))
        counts.append(len(alive))
        return member

    monkeypatch.setattr(members, "load", counting)
    expected = load("runs/quick").score(HEADLINE, "cat")
    monkeypatch.setattr(ensemble, "available_memory", lambda: 0)
    assert load("runs/quick").score(HEADLINE, "cat") == expected
    assert counts == [1, 2, 1, 1]


def test_rows_that_are_cut_are_counted(quick, funnier):
    assert re.search(r"cut down.*: \d+ in training, \d+ in dev", quick("max_length=12"))
    long = "word " * 200 + HEADLINE
    printed = funnier("rate", "runs/quick", long, "cat", "tunnel")
    assert "2 text(s) were longer" in printed
    assert np.ptp(load("runs/quick").score(long, ["cat", "tunnel"])) > 0
