import json
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from competition.data.corpus import SAMPLE
from competition.files import checksums

RUN = Path("runs/quick")


def read(name, run=RUN):
    return json.loads((run / name).read_text())


def test_a_run_leaves_submissions_that_score_as_it_says(quick, funnier, data):
    quick("--submissions", "submissions")
    manifest = read("manifest.json")
    for subtask, task, metric in ((1, "edits", "rmse"), (2, "pairs", "reward")):
        submission = Path(f"submissions/quick/task-{subtask}-output.zip")
        assert zipfile.ZipFile(submission).namelist() == [f"task-{subtask}-output.csv"]
        gold = data / f"subtask-{subtask}/test.csv"
        scored = json.loads(funnier("score", submission, "--gold", gold, "--json"))
        assert scored[metric] == pytest.approx(manifest["scores"][task]["test"][metric], abs=1e-5)
    assert manifest == read("manifest.json", Path("submissions/quick"))
    assert len(manifest["data"]) == 8
    assert all(manifest[key] for key in ("settings", "models", "hardware", "job_seconds"))
    assert all(job["finished"] and job["hardware"] for job in manifest["jobs"].values())


def test_a_renamed_run_records_the_recipe_that_it_came_from(quick):
    quick("name=mine", "--submissions", "submissions")
    manifest = read("manifest.json", Path("submissions/mine"))
    assert (manifest["recipe"], manifest["config"]) == ("mine", "quick")


def test_weights_are_on_the_disk_once_unless_the_store_is_shared(quick, funnier):
    quick()
    quick("description=published again")
    quick("--store", "runs/quick/jobs", "--out", "runs/other")
    [stored] = Path("runs/quick/jobs").glob("*/weights/model.safetensors")
    own, other = (
        Path(f"runs/{run}/model/edits/0-0/model.safetensors") for run in ("quick", "other")
    )
    assert own.samefile(stored) and not other.samefile(stored)
    shutil.rmtree("runs/quick/jobs")
    assert "cat" in funnier("rate", "runs/quick", "Man bites <dog/>", "cat")


def test_a_second_run_reuses_its_jobs(quick, data):
    assert "to do" in quick("--dry-run")
    assert not RUN.exists()
    quick()
    assert "Reusing 4 of 4" in quick()
    assert "to do" not in quick("--dry-run")
    assert quick("--dry-run", "edits.cv_folds=2").count("to do") == 2 * 4
    assert "changed: `epochs`" in quick("--dry-run", "epochs=2")
    train = data / "subtask-1/train.csv"
    pd.read_csv(train, dtype=str, keep_default_na=False)[::-1].to_csv(train, index=False, sep=";")
    assert "to do" not in quick("--dry-run")
    train.write_text(train.read_text().replace("bathtub", "teapot"))
    assert "to do" in quick("--dry-run")


def test_a_changed_model_reruns_its_jobs(quick, tiny, tmp_path):
    encoder = Path(shutil.copytree(tiny("bert"), tmp_path / "encoder"))
    quick(f"encoder={encoder}")
    weights = encoder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4] + bytes(4))
    assert "to do" in quick("--dry-run", f"encoder={encoder}")


def test_a_sample_run_says_so_and_leaves_no_submission(funnier, tiny):
    words = "sample=true", f"encoder={tiny('bert')}", "--submissions", "submissions"
    printed = funnier("run", "quick", *words)
    assert "sample" in printed and "./run_all.sh quick --download" in printed
    assert read("manifest.json")["sample"]
    assert not Path("submissions").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["encoder=./nowhere"], "edits.members.roberta.encoder=NAME"),
        (["epoch=2"], "unknown setting"),
        (["lr=1e30"], "lower `lr`"),
        (["--data", "nowhere"], "nowhere"),
        (["--gpus", "77", "encoder=./no-such-model"], "--gpus 77"),
    ],
)
def test_a_failed_run_leaves_the_earlier_outputs_whole(quick, words, message):
    def published():
        return {k: v for k, v in checksums(RUN).items() if not k.startswith("jobs/")}

    quick()
    before = published()
    assert message in quick(*words, fails=True)
    assert published() == before


def test_a_users_file_in_the_way_stops_the_run_before_training(quick):
    (RUN / "model").mkdir(parents=True)
    (RUN / "model/mine.txt").write_text("mine")
    assert "mine.txt is in the way" in quick(fails=True)
    assert not (RUN / "jobs").exists()


@pytest.mark.parametrize(("file", "task"), [("subtask-1", "edits"), ("subtask-2", "pairs")])
def test_one_file_of_ones_own_is_enough(quick, data, file, task):
    quick("--data", data / file / "train.csv")
    assert read("metrics.json")["scores"][task]["oof"]["n"] > 20
    assert (RUN / "model/model.json").exists()
    assert not list(RUN.glob("*.zip"))


def test_the_spreadsheet_damaged_file_trains(quick, real_data):
    printed = quick("--data", real_data / "awkward/subtask-2-train-resaved.csv", "train_share=0.05")
    assert "became dates" in printed
    assert read("metrics.json")["scores"]["pairs"]["oof"]["n"] > 1500


def test_the_paper_recipe_has_13_training_sets_for_each_family(funnier, paper_words):
    listed = funnier("run", "paper", "--data", SAMPLE, "--dry-run", *paper_words)
    assert [
        len(re.findall(rf"pairs/{name}/[^:\n]+ to do", listed))
        for name in ("bert", "xlnet", "roberta")
    ] == [13] * 3


def test_the_paper_runs_on_three_families_and_its_model_reproduces_it(funnier, paper_words, data):
    words = "pairs.cv_folds=1", "pairs.full_runs=1", "keep_members=true", "head=ei_fast"
    printed = funnier("run", "paper", "--data", data, *paper_words, *words)
    assert "Contradiction fix on test" in printed
    run = Path("runs/paper")
    assert len(read("metrics.json", run)["details"]["clusters"]) == 50
    funnier("predict", run, data / "subtask-2/test.csv", "--out", "again.csv")
    submitted = zipfile.ZipFile(run / "task-2-output.zip").read("task-2-output.csv")
    assert Path("again.csv").read_bytes() == submitted


def test_light_commands_and_a_cached_run_import_no_torch(quick, tiny, data):
    quick()
    gold = str(data / "subtask-1/test.csv")
    commands = [
        ["--help"],
        ["check", gold],
        ["score", str(RUN / "task-1-output.zip"), "--gold", gold],
        ["run", "quick", "--data", str(data), f"encoder={tiny('roberta')}", "lr=2e-3"],
    ]
    script = f"""
import sys, competition
from pipelines.cli import app
for words in {commands!r}:
    app(words, standalone_mode=False)
sys.exit("torch" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
