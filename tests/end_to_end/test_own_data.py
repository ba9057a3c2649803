import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from competition import load
from competition.errors import FunnierError
from pipelines import train


@pytest.fixture
def texts(sample):
    """Headlines with a planted word, which lifts `stars` and decides `is_pun`."""
    rows = sample.edits["train"].drop_duplicates("headline")
    planted = np.arange(len(rows)) % 2
    text = np.where(planted, "the the the ", "") + rows["before"] + rows["edit"] + rows["after"]
    stars = 500 + 300 * planted + np.arange(len(rows)) % 3
    split = np.where(np.arange(len(rows)) < 12, "dev", "train")
    return pd.DataFrame({"title": text, "stars": stars, "is_pun": planted == 1, "split": split})


@pytest.fixture
def learns(tiny):
    return {"encoder": tiny("bert"), "lr": 5e-3, "epochs": 12, "pooling": "mean", "batch_size": 8}


@pytest.mark.parametrize(("label", "metric"), [("stars", "rmse"), ("is_pun", "f1")])
def test_texts_from_a_file_to_a_report_and_answers(funnier, texts, learns, label, metric):
    texts.to_csv("own.csv", index=False)
    given = ["--column", "text=title"]
    words = ["texts", "--data", "own.csv", *given, *(f"{k}={v}" for k, v in learns.items())]
    assert "could be stars, is_pun" in funnier("run", *words, fails=True)
    assert "one of stars, is_pun" in funnier("check", "own.csv", *given)
    words += ["--column", f"label={label}"]
    other = "stars" if label == "is_pun" else "is_pun"
    assert f"not used {other}" in " ".join(funnier("check", "own.csv", *given, *words[-2:]).split())
    funnier("run", *words)
    dev = json.loads(Path("runs/texts/metrics.json").read_text())["scores"]["texts"]["dev"]
    assert dev["rmse"] < dev["constant"] / 2 if metric == "rmse" else dev["f1"] > 0.9
    manifest = json.loads(Path("runs/texts/manifest.json").read_text())
    assert manifest["columns"] == {"text": "title", "label": label}
    assert "Worst errors" in Path("runs/texts/report.html").read_text()

    texts[:12].to_csv("new.csv", index=False)
    funnier("predict", "runs/texts", "new.csv", *given, "--out", "pred.csv")
    expected = pd.read_csv("runs/texts/predictions/texts-dev.csv")["pred"]
    assert pd.read_csv("pred.csv")["pred"].tolist() == pytest.approx(expected, rel=1e-4, abs=1e-4)
    assert ("rating" in funnier("rate", "runs/texts", "Cat naps")) == (metric == "rmse")


def test_texts_are_stacked_tuned_ablated_and_compared(funnier, texts, tiny):
    texts.rename(columns={"title": "text", "stars": "label"}).to_csv("own.csv", index=False)
    words = ["--data", "own.csv", f"encoder={tiny('bert')}", "epochs=1"]
    probe = f"texts.members.lm={{kind: probe, encoder: {tiny('gpt2')}}}"
    stacked = ["texts.cv_folds=2", "texts.stack={combiners: [mean, ridge]}", probe]
    funnier("run", "texts", *words, *stacked, "--out", "a")
    funnier("run", "texts", *words, "--out", "b")
    funnier("run", "texts", *words, "seed=1", "--out", "c")
    printed = " ".join(funnier("compare", "a", "b", "c").split())
    assert "A - B" in printed and "A - C" in printed and "RMSE on 12 rows" in printed
    assert "seed 0 0 1" in printed and "texts.cv_folds 2 0 0" in printed and "warmup" not in printed
    assert "out-of-fold rmse" in funnier("tune", "texts", *words, "--trials", 1)
    study = {"title": "t", "recipe": "texts", "task": "texts", "split": "dev", "baseline": "one"}
    Path("s.yaml").write_text(
        json.dumps(study | {"rows": {"one": {}, "two": {"set": {"seed": 1}}}})
    )
    assert "dev RMSE" in funnier("ablate", "s.yaml", *words)


def test_edits_on_a_scale_of_ones_own(funnier, sample, learns):
    rows = sample.edits["train"]
    planted = np.arange(len(rows)) % 2
    original, edited = (
        rows["before"] + own + rows["after"]
        for own in (rows["word"], np.where(planted, "the", "in"))
    )
    frame = pd.DataFrame({"original": original, "edited": edited, "grade": 20 + 60 * planted})
    run = train("quick", frame[original != edited], **learns | {"pooling": "span", "epochs": 3})
    found = run.metrics["edits"]["oof"]
    assert found["constant"] > 25 and found["rmse"] < 10
    assert run.model.score("Man bites <dog/>", "the") > 60
    assert run.model.score(frame[:2]).tolist() == pytest.approx([20, 80], abs=15)
    assert "A - B" in funnier("compare", run.folder, run.folder)


def test_python_and_the_command_share_their_cache(funnier, data, tiny, capsys):
    frames = {
        split: pd.read_csv(data / f"subtask-1/{split}.csv", dtype=str, na_filter=False)
        for split in ("train", "dev")
    }
    run = train("quick", frames, encoder=tiny("bert"), epochs=2, **{"edits.cv_folds": 1})
    dev = run.predictions.query("split == 'dev'")
    rmse = ((dev["pred"] - dev["meanGrade"]) ** 2).mean() ** 0.5
    assert run.metrics["edits"]["dev"]["rmse"] == pytest.approx(rmse, abs=1e-5)
    assert f"{rmse:.4f}" in repr(run) and isinstance(run.model, type(load(run.folder)))
    for path in [*data.glob("*/*fun*"), *data.glob("*/test.csv"), *data.glob("subtask-2/*")]:
        path.unlink(missing_ok=True)
    printed = funnier(
        "run", "quick", "--data", data, f"encoder={tiny('bert')}", "epochs=2", "edits.cv_folds=1"
    )
    assert "Reusing" in printed and "done in" not in printed
    with pytest.raises(FunnierError, match="did you mean `epochs`"):
        train("quick", frames, epoch=2)
    with pytest.raises(FunnierError, match=r"^DataFrame/train: edit is empty: row 2 "):
        train("quick", frames["train"].assign(edit=None))
    with pytest.raises(FunnierError, match="DataFrames by split"):
        train("quick", {"valid": frames["dev"]})


def test_a_run_leaves_a_card_quantiles_a_validation_curve_and_logs(quick, funnier):
    quick("--tensorboard", "epochs=2")
    model, dev = load("runs/quick"), pd.read_csv("runs/quick/predictions/edits-dev.csv")
    ranks = dev["pred"].rank(pct=True) * 100
    assert model.percentile(dev["pred"]) == pytest.approx(ranks, abs=3)
    score = model.score("Man bites <dog/>", "cat")
    said = f"funnier than {min(model.percentile(score), 99):.0f}% of the edits that people wrote"
    assert said in funnier("rate", "runs/quick", "Man bites <dog/>", "cat")

    metrics = json.loads(Path("runs/quick/metrics.json").read_text())
    [curve] = metrics["validation"].values()
    assert len(curve["points"]) == 5 and len({rmse for _, rmse in curve["points"]}) > 1
    assert curve["points"][-1][1] == pytest.approx(
        metrics["scores"]["edits"]["dev"]["rmse"], abs=2e-3
    )
    assert "Validation curves" in Path("runs/quick/report.html").read_text()
    [log] = Path("runs/quick/tensorboard").rglob("events.*")
    assert b"loss" in log.read_bytes()

    card = Path("runs/quick/model/README.md").read_text()
    rate = metrics["details"]["biases"]["rates"]["the unchanged word"]
    assert f"| the unchanged word | {rate:.0%} |" in card and "| dev | 54 | RMSE" in card


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,stars\na,1\nb,2.5\nc,#DIV/0!\nd,4\n", "would lose the label: .*row 4"),
        ("text,stars,likes\na,1,5\nb,2,6\nc,3,7\n", "would lose the label: one of stars, likes"),
        ("joke,rating\na,1\nb,2.5\n", "expected a header .* or text; found joke, rating"),
    ],
)
def test_check_prints_no_rows_without_their_labels(funnier, content, message):
    Path("own.csv").write_text(content)
    assert re.search(message, funnier("check", "own.csv", "--rows", fails=True))
