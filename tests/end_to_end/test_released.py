"""What format 1 stored still opens whole.

`format-1.tar.xz` was written by the code of commit 9560f9e, with tiny encoders on the sample.
`answers.json` in it holds what that code answered in fp32.
"""

import json
import tarfile
from pathlib import Path

import pandas as pd
import pytest
from safetensors.numpy import load_file, save_file

from competition import load
from competition.data.corpus import SAMPLE
from competition.files import checksums

HEADLINE = "Mayor opens new <bridge/> today"


@pytest.fixture
def answers(funnier):
    with tarfile.open(Path(__file__).parents[1] / "released/format-1.tar.xz") as archive:
        archive.extractall(filter="data")
    return json.loads(Path("answers.json").read_text())


def sample_test(subtask):
    path = SAMPLE / f"humicroedit/subtask-{subtask}/test.csv"
    return pd.read_csv(path, dtype=str, keep_default_na=False)


@pytest.mark.parametrize("run", ["whole", "student", "pairs"])
def test_its_models_answer_as_before(answers, run):
    model, edits = load(f"runs/{run}"), sample_test(1)
    asked = {
        "pairs": lambda: model.compare(sample_test(2)),
        "edits": lambda: model.score(edits),
        "explain": lambda: model.explain(HEADLINE, "cheese")["effect"],
        "headlines": lambda: model.score(
            edits["original"].str.replace("<|/>", "", regex=True).tolist()
        ),
    }
    assert answers[run]
    for what, expected in answers[run].items():
        assert list(asked[what]()) == pytest.approx(expected, abs=1e-4), what


def test_its_zeroed_weights_are_refused(answers, funnier):
    path = Path("runs/student/model/edits/0-0/model.safetensors")
    save_file(
        {name: 0 * weight for name, weight in load_file(path).items()}, "zeros", {"format": "pt"}
    )
    Path("zeros").replace(path)
    assert "damaged" in funnier("rate", "runs/student", HEADLINE, "cat", fails=True)


def test_its_runs_and_studies_report_and_compare(answers, funnier):
    for run, shown in (
        ("whole", "Table 1: accuracy"),
        ("student", "dev (student)"),
        ("study", "averaged"),
    ):
        funnier("report", f"runs/{run}")
        assert shown in Path(f"runs/{run}/report.html").read_text("utf-8")
    found = json.loads(funnier("compare", "runs/whole", "runs/student", "--json"))
    assert list(found.values()) == answers["compare"]


def test_its_run_is_set_aside_by_the_next(answers, funnier):
    before = checksums(Path("runs/student/model"))
    assert "was removed" in funnier("run", "student.yaml", fails=True)
    words = "run", "quick", "sample=true", "encoder=encoders/bert", "--out", "runs/student"
    funnier(*words)
    assert [checksums(path) for path in Path("runs/student").glob("earlier/*/model")] == [before]


def test_its_tuning_study_goes_on(answers, funnier):
    words = "tune", "quick", "sample=true", "encoder=encoders/bert", "precision=fp32", "--trials", 4
    before = pd.read_csv("runs/quick-tuning/trials.csv")
    assert "other recipe settings" in funnier(*words, "epochs=2", fails=True)
    assert "Going on after 3" in funnier(*words)
    after = pd.read_csv("runs/quick-tuning/trials.csv")
    assert len(after) == 4 and after["rmse"][:3].tolist() == before["rmse"].tolist()
    assert "RMSE" in funnier("run", "runs/quick-tuning/tuned.yaml")
