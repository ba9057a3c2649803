import json

import pandas as pd
import pytest

from pipelines.studies import comparison


def compared(funnier, *words):
    return json.loads(funnier("compare", *words, "--json"))


def test_a_run_against_a_file_in_any_order(funnier, saved_run, tmp_path):
    theirs = pd.read_csv(saved_run("theirs", error=0.5) / "predictions/edits-dev.csv")
    theirs[["id", "pred"]][::-1].to_csv(tmp_path / "theirs.csv", index=False)
    found = compared(funnier, saved_run(), "theirs.csv")["edits"]
    assert (found["a"]["rmse"], found["b"]["rmse"]) == pytest.approx((0.2, 0.5))
    assert [found[name] for name in ("difference", "low", "high")] == pytest.approx([-0.3] * 3)
    assert (found["n"], found["on"], found["resampled"]) == (40, "dev", "headlines")
    assert found["p"] < 0.01
    assert "A - B  +0.3000" in funnier("compare", "theirs.csv", "run")
    theirs[1:].to_csv(tmp_path / "theirs.csv", index=False)
    assert "missing ids: 0" in funnier("compare", "run", "theirs.csv", fails=True)


def test_runs_meet_on_the_rows_that_both_predicted(funnier, saved_run):
    whole = saved_run("whole", splits=["oof"])
    found = compared(funnier, whole, saved_run("part", splits=["oof"], count=10))["edits"]
    assert [found[name] for name in ("n", "left_out", "difference", "p")] == [10, 30, 0, 1]
    other_data = saved_run("other", splits=["oof"], text="City")
    assert "share no dev or out-of-fold row" in funnier("compare", whole, other_data, fails=True)


def test_bare_gold_is_grouped_by_the_runs_headlines(funnier, saved_run, tmp_path):
    run = saved_run(splits=["test"])
    rows = pd.read_csv(run / "predictions/edits-test.csv")
    rows[["id", "meanGrade"]].to_csv(tmp_path / "gold.csv", index=False)
    rows.assign(pred=rows["meanGrade"]).to_csv(tmp_path / "exact.csv", index=False)
    found = compared(funnier, "exact.csv", run, "--gold", "gold.csv")["edits"]
    assert (found["difference"], found["resampled"]) == (pytest.approx(-0.2), "headlines")


def test_two_files_of_pairs_need_gold_and_leave_ties_out(funnier, tmp_path):
    (tmp_path / "gold.csv").write_text("id,label\na,1\nb,2\nc,0\nd,1\ne,1\n")
    (tmp_path / "a.csv").write_text("id,pred\na,1\nb,2\nc,1\nd,1\ne,2\n")
    (tmp_path / "b.csv").write_text("id,pred\ne,2\nd,2\nc,1\nb,1\na,1\n")
    assert "add --gold" in funnier("compare", "a.csv", "b.csv", fails=True)
    found = compared(funnier, "a.csv", "b.csv", "--gold", "gold.csv")["pairs"]
    assert (found["a"]["accuracy"], found["b"]["accuracy"]) == (0.75, 0.25)
    assert (found["n"], found["difference"], found["resampled"]) == (4, 0.5, "rows")


@pytest.mark.parametrize(("labels", "metric"), [((0, 1), "accuracy"), ((10, 250, 120), "rmse")])
def test_a_run_on_texts_against_a_file(funnier, tiny, tmp_path, labels, metric):
    texts = [f"Mayor {n} opens bridge {n * n}" for n in range(60)]
    rows = pd.DataFrame({"text": texts, "mark": (labels * 30)[:60], "split": "train"})
    rows.loc[40:, "split"] = "dev"
    rows.loc[59, "mark"] = None
    rows.to_csv(tmp_path / "own.csv", index=False)
    named = "--column", "label=mark"
    funnier("run", "texts", "--data", "own.csv", f"encoder={tiny('roberta')}", "lr=2e-3", *named)
    perfect = pd.DataFrame({"id": range(1, 61), "pred": rows["mark"].fillna(0)})
    perfect.to_csv(tmp_path / "perfect.csv", index=False)
    found = compared(funnier, "runs/texts", "perfect.csv", "--gold", "own.csv", *named)["texts"]
    own = json.loads((tmp_path / "runs/texts/metrics.json").read_text())["scores"]["texts"]["dev"]
    assert found["a"][metric] == pytest.approx(own[metric], abs=1e-4)
    assert (found["n"], found["b"][metric]) == (19, metric == "accuracy")
    assert "on 59 rows" in funnier("compare", "perfect.csv", "perfect.csv", "--gold", "own.csv")


def test_a_part_that_a_run_lacks_is_one_line(monkeypatch, tmp_path):
    students = {"none": None, "slow": {"lr": 1, "epochs": 2}, "fast": {"lr": 3, "epochs": 2}}
    monkeypatch.setattr(
        comparison,
        "read_manifest",
        lambda path: {"settings": {"edits": {"student": students[path.name]}}, "data": {}},
    )
    for name in students:
        (tmp_path / name).mkdir()
    assert comparison.differing_settings([tmp_path / name for name in [*students, "a.csv"]]) == {
        "edits.student": [None, "yes", "yes", None],
        "edits.student.lr": [None, 1, 3, None],
    }
