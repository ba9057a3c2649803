import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from competition import load
from competition.files import checksums
from competition.members import finetuned

RUN = Path("runs/quick")
HEADLINE = "Mayor opens new <bridge/> today"


def results(folder):
    mine = ("manifest", "metrics", "model/", "predictions/", "task-")
    return {name: found for name, found in checksums(folder).items() if name.startswith(mine)}


@pytest.mark.parametrize("change", ["data", "settings"])
def test_other_results_are_set_aside_and_still_open(quick, funnier, data, change):
    quick("--submissions", "submissions")
    before, score = results(RUN), load(RUN).score(HEADLINE, "cat")
    submitted = results(Path("submissions/quick"))
    words = ["--data", data / "subtask-1/train.csv"] if change == "data" else ["seed=1"]
    printed = quick(*words, "--submissions", "submissions")
    [earlier] = RUN.glob("earlier/*")
    assert str(earlier) in printed and results(earlier) == before
    assert load(earlier).score(HEADLINE, "cat") == score != load(RUN).score(HEADLINE, "cat")
    assert "report.html" in funnier("report", earlier)
    kept = (
        Path("submissions/quick")
        if change == "data"
        else next(Path("submissions").glob("*/earlier/*"))
    )
    assert results(kept) == submitted and len(submitted) == 3


def test_a_plain_rerun_leaves_no_copy(quick):
    words = "--submissions", "submissions"
    quick(*words)
    quick(*words, "description=reworded")
    shutil.rmtree(RUN / "jobs")
    quick(*words)
    assert not list(Path().rglob("earlier"))


def test_a_copy_without_dot_files_goes_on_and_loses_nothing(quick):
    quick()
    for name in ("same", "annotated"):
        shutil.copytree(RUN, name, ignore=shutil.ignore_patterns(".*"))
    assert "done in" not in quick("--out", "same")
    assert results(Path("same")) == results(RUN) and not Path("same/earlier").exists()
    Path("annotated/predictions/edits-dev.csv").write_text("my notes")
    quick("--out", "annotated")
    assert [p.read_text() for p in Path("annotated").glob("earlier/*/*/edits-dev.csv")] == [
        "my notes"
    ]


@pytest.mark.parametrize(("scale", "shift", "cause"), [(1e-3, 0, "collapsed"), (1, 50, "diverged")])
def test_the_very_model_that_would_be_saved_is_checked(
    quick, data, monkeypatch, scale, shift, cause
):
    """The fold's model is good, and the one on all the rows has nothing held out to show it."""
    fit = finetuned.Member.fit

    def spoiling(member, rows, seed):
        fit(member, rows, seed)
        if len(rows) == 180:
            member.network.head.linear.weight.data *= scale
            member.network.head.linear.bias.data += shift

    monkeypatch.setattr(finetuned.Member, "fit", spoiling)
    printed = quick("--data", data / "subtask-1/train.csv", fails=True)
    assert f"all data 1: It {cause}" in printed and "lower `lr`" in printed
    assert not results(RUN)


def test_the_next_seed_is_saved_in_place_of_one_that_failed(quick, monkeypatch):
    fit = finetuned.Member.fit

    def spoiling(member, rows, seed):
        fit(member, rows, seed)
        member.network.head.linear.weight.data *= seed != 0

    monkeypatch.setattr(finetuned.Member, "fit", spoiling)
    assert "all data 1' failed. It collapsed" in quick("edits.full_runs=2", "precision=fp32")
    dev = pd.read_csv(RUN / "predictions/edits-dev.csv", keep_default_na=False)
    assert load(RUN).score(dev).tolist() == pytest.approx(dev["pred"].tolist(), abs=1e-4)


@pytest.mark.parametrize("lr", [1e-2, 10])
def test_a_real_encoder_at_too_high_a_rate_is_never_published(funnier, lr):
    words = "sample=true", "encoder=sentence-transformers/all-MiniLM-L6-v2", "layer_decay=1"
    assert "lower `lr`" in funnier("run", "quick", *words, f"lr={lr}", "batch_size=16", fails=True)
    assert not results(RUN)


@pytest.mark.parametrize(("recipe", "subtask"), [("quick", 1), ("paper-short", 2)])
def test_a_short_run_that_has_not_learned_finishes_and_says_so(
    funnier, tiny, data, recipe, subtask
):
    pd.read_csv(data / f"subtask-{subtask}/train.csv", dtype=str, keep_default_na=False)[
        :48
    ].to_csv("few.csv", index=False)
    words = [f"encoder={tiny('roberta')}", "lr=1e-7", "epochs=1", "head_scale=0.05"]
    words += ["pairs.input=2", "head=pair"] * (subtask == 2)
    printed = funnier("run", recipe, "--data", "few.csv", *words)
    [[scores]] = map(
        dict.values, json.loads(Path(f"runs/{recipe}/metrics.json").read_text())["scores"].values()
    )
    lead = (
        scores["constant"] - scores["rmse"]
        if subtask == 1
        else scores["accuracy"] - scores["constant"]
    )
    assert f"{scores['constant']:.4f}" in printed and ("does not beat" in printed) == (lead <= 0)
    assert load(f"runs/{recipe}").compare(HEADLINE, "cat", "bus") in (1, 2)


def test_a_run_says_first_what_it_runs_on(quick, funnier):
    printed = quick("--device", "cpu", "precision=fp32", "--dry-run")
    assert "CPU" in next(line for line in printed.splitlines() if "Precision: fp32" in line)
    assert funnier("--version").split()[0] == "funnier"
