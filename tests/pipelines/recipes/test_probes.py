import json
from pathlib import Path

import pandas as pd
import pytest

from competition import load
from competition.members import probe


@pytest.fixture
def recipe(tiny, tmp_path, monkeypatch):
    """Writes a recipe of one probe for a task. Its `read` lists the texts that the model read."""

    def write(task):
        member = {"kind": "probe", "encoder": tiny("llama"), "layers": [1, 2]}
        stage = {"cv_folds": 3, "keep_weights": False, "members": {"lm": member}}
        stage |= {"input": 1, "augmentation": None} if task == "pairs" else {}
        (tmp_path / "mine.yaml").write_text(json.dumps({"sample": True, task: stage}))
        return "mine.yaml"

    def counted(member, texts, read=probe.Member._read):
        write.read += texts
        return read(member, texts)

    write.read = []
    monkeypatch.setattr(probe.Member, "_read", counted)
    return write


@pytest.mark.parametrize("task", ["edits", "pairs", "unfun"])
def test_each_row_is_read_once_for_all_folds_and_runs(funnier, recipe, task):
    funnier("run", recipe(task))
    assert len(recipe.read) == len(set(recipe.read)) > 200
    recipe.read.clear()
    assert "fold 4: done" in funnier("run", "mine.yaml", f"{task}.cv_folds=4")
    assert not recipe.read


def test_the_saved_model_is_a_head_that_gives_the_runs_answers(funnier, recipe, data):
    funnier("run", recipe("edits"), "edits.cv_folds=0", "edits.keep_weights=true")
    assert not list(Path("runs/mine/model").rglob("*.safetensors"))
    rows = pd.read_csv("runs/mine/predictions/edits-dev.csv")
    assert load("runs/mine").score(rows).tolist() == pytest.approx(rows["pred"], abs=1e-3)


def test_records_stand_for_the_states_until_a_new_fold_needs_them(
    funnier, recipe, tmp_path, monkeypatch
):
    monkeypatch.setenv("FUNNIER_RECORDS", str(tmp_path / "records"))
    funnier("run", recipe("edits"), "--record", "--out", "first")
    recipe.read.clear()
    funnier("run", "mine.yaml", "--published", "--out", "second")
    assert not recipe.read
    printed = funnier("run", "mine.yaml", "edits.cv_folds=4", "--published", "--out", "third")
    assert recipe.read and "published records" not in printed
