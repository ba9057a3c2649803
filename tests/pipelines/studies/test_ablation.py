import json
import shutil

import numpy as np
import pandas as pd
import pytest

from competition.data.corpus import SAMPLE
from competition.errors import DivergedError, FunnierError
from competition.members import finetuned
from pipelines.recipes.plan import Workplace
from pipelines.studies.ablation import Ablation
from pipelines.studies.variants import load_study

SHIPPED = ["table2", "table3", "cleaning", "fusion", "folds", "sentences"]


@pytest.fixture
def study(tmp_path, tiny):
    """Writes a study of one tiny edit scorer, with these rows after its baseline."""
    members = {"tiny": {"encoder": tiny("bert"), "lr": 1e-3}}
    recipe = {"sample": True, "edits": {"cv_folds": 1, "full_runs": 0, "members": members}}
    (tmp_path / "small.yaml").write_text(json.dumps(recipe))

    def write(rows, **changes):
        tree = {"title": "50% & <b>", "recipe": "small.yaml", "task": "edits", "split": "dev"}
        tree |= {"baseline": "base", "rows": {"base": {"published": 0.5}} | rows}
        (tmp_path / "mine.yaml").write_text(json.dumps(tree | changes))
        return "mine.yaml"

    return write


def saved(tmp_path):
    result = json.loads((tmp_path / "runs/small/studies/mine.json").read_text())
    return result, {row["name"]: row for row in result["rows"]}


def test_a_study_scores_its_rows_as_a_run_does_and_shares_its_jobs(funnier, study, tmp_path):
    funnier("ablate", study({"=a|b_c": {"set": {"epochs": 2}}}), "funlines=false")
    result, rows = saved(tmp_path)
    assert "Reusing 5 of 5 jobs" in funnier(
        "run", "small.yaml", "funlines=false", "--store", "runs/small/jobs", "--out", "alone"
    )
    scores = json.loads((tmp_path / "alone/metrics.json").read_text())["scores"]["edits"]
    assert rows["base"]["scores"] == {split: scores[split] for split in ("oof", "dev")}
    other = rows["=a|b_c"]
    gain = other["scores"]["dev"]["rmse"] - scores["dev"]["rmse"]
    assert gain != 0
    assert other["test"]["difference"] == pytest.approx(gain)
    for fact in (
        "sample",
        "Folds: 1 of 5 grouped.",
        "1 epoch(s) at lr 0.001; bert, 2 epoch(s)",
        "funlines=false",
    ):
        assert fact in result["caption"]
    assert result["hardware"][0] in result["caption"]
    stem = tmp_path / "runs/small/studies/mine"
    assert r"| =a\|b\_c |" in stem.with_suffix(".md").read_text()
    assert r"\caption{50\% \& \textless{}b" in stem.with_suffix(".tex").read_text()
    table = pd.read_csv(stem.with_suffix(".csv"))
    assert table["row"].tolist() == ["base", "'=a|b_c"]
    assert table["paired_difference"][1] == pytest.approx(gain, abs=1e-6)
    assert "50% &amp; &lt;b&gt;" in (tmp_path / "runs/small/report.html").read_text()


def test_only_trains_the_named_rows_and_shows_what_is_done(funnier, study, tmp_path):
    path = study({"slow": {"set": {"lr": 1e-4}}, "twin": {"set": {"lr": 1e-4}}})
    assert "10 distinct jobs to do" in funnier("ablate", path, "--dry-run")
    assert not (tmp_path / "runs").exists()
    funnier("ablate", path, "--only", "slow")
    _, rows = saved(tmp_path)
    assert [row["status"] for row in rows.values()] == ["not run", "done", "done"]
    assert rows["slow"]["test"] is None
    assert rows["twin"]["remarks"][-1] == "same settings as slow"
    funnier("ablate", path, "--only", "base")
    assert saved(tmp_path)[1]["slow"]["test"]["n"] == 54


def test_failed_and_collapsed_rows_say_so_and_spare_the_others(
    funnier, study, tmp_path, monkeypatch
):
    fit = finetuned.Member.fit

    def faulty(member, rows, seed):
        if member.settings.epochs in (2, 3):
            raise (DivergedError if member.settings.epochs == 2 else FunnierError)("it broke")
        fit(member, rows, seed)
        member.network.head.linear.weight.data *= member.settings.epochs != 4

    monkeypatch.setattr(finetuned.Member, "fit", faulty)
    funnier("ablate", study({str(n): {"set": {"epochs": n}} for n in (2, 3, 4, 5)}))
    _, rows = saved(tmp_path)
    assert [r["status"] for r in rows.values()] == ["done", "failed", "failed", "collapsed", "done"]
    assert rows["3"]["remarks"] == ["failed: it broke"]
    assert rows["4"]["scores"] == {}


def test_random_and_grouped_folds_are_paired_on_shared_rows_of_an_own_file(
    funnier, study, tmp_path
):
    own = SAMPLE / "humicroedit/subtask-1/train.csv"
    funnier("ablate", study({"random": {"set": {"grouped": False}}}), "--data", own)
    result, rows = saved(tmp_path)
    assert result["split"] == "oof"
    assert 0 < rows["random"]["test"]["n"] < min(r["scores"]["oof"]["n"] for r in rows.values())


@pytest.mark.parametrize(
    ("rows", "changes", "words", "message"),
    [
        ({"x": {"set": {"edits.cv_fold": 2}}}, {}, ["--only", "x"], "row 'x'"),
        ({}, {"baseline": "gone"}, [], "'gone' is not one of the rows"),
        ({}, {"claims": {"it helps": [["base", "gone"]]}}, [], "'gone', which is no row"),
        ({}, {"split": "test"}, [], "`split` is 'test'"),
        ({}, {}, ["--only", "bass"], "no row is named 'bass'"),
    ],
)
def test_a_bad_study_stops_before_training(funnier, study, tmp_path, rows, changes, words, message):
    assert message in funnier("ablate", study(rows, **changes), *words, fails=True)
    assert not (tmp_path / "runs").exists()


def test_an_invalid_row_or_a_missing_model_spares_the_other_rows(funnier, study, tmp_path):
    rows = {"typo": {"set": {"edits.cv_fold": 2}}, "absent": {"set": {"encoder": "./nowhere"}}}
    assert "The row 'typo' cannot run" in funnier("ablate", study(rows))
    assert [row["status"] for row in saved(tmp_path)[1].values()] == ["done", "failed", "failed"]


def test_a_table_of_other_settings_is_set_aside_and_a_fuller_one_is_not(funnier, study, tmp_path):
    path, run = study({"slow": {"set": {"lr": 1e-4}}}), tmp_path / "runs/small"
    funnier("ablate", path, "--only", "base")
    funnier("ablate", path)
    shutil.rmtree(run / ".funnier")
    funnier("ablate", path)
    assert not (run / "earlier").exists()
    before = saved(tmp_path)[0]
    printed = funnier("ablate", path, "epochs=2")
    [earlier] = (run / "earlier").iterdir()
    assert json.loads((earlier / "studies/mine.json").read_text()) == before
    assert earlier.name in printed and "report.html" in funnier("report", earlier)


def test_records_stand_in_for_training(funnier, study, tmp_path, data, tiny, monkeypatch):
    monkeypatch.setenv("FUNNIER_RECORDS", str(tmp_path / "records"))
    funnier("ablate", study({}), "--data", data, "--record")
    trained = saved(tmp_path)[1]["base"]["scores"]
    told = "".join(path.read_text() for path in tmp_path.glob("records/*/record.json"))
    assert all(f'"{fact}"' in told for fact in ("commit", "hardware", "seconds", "data", "lr"))
    for path in tmp_path.glob("records/*/predictions.npz"):
        assert all(name.rpartition("/")[2].isdigit() for name in np.load(path)["ids"])

    # Another copy of the data, another precision, and a row of one's own.
    shutil.rmtree(tmp_path / "runs")
    test = data / "subtask-1/test.csv"
    test.write_text(test.read_text().replace("/> ", "/>  ").replace("'s", " 's"))
    own = study({"mine": {"set": {"lr": 1e-4}}})
    printed = funnier("ablate", own, "--data", data, "--published", "precision=fp32")
    rows = saved(tmp_path)[1]
    assert printed.count("fold 1: done") == 1 and rows["mine"]["test"]["n"] == 54
    assert rows["base"]["scores"]["dev"]["rmse"] == pytest.approx(trained["dev"]["rmse"], abs=1e-6)
    assert ["record from" in " ".join(row["remarks"]) for row in rows.values()] == [True, False]

    assert "10 distinct jobs" in funnier("ablate", own, "--data", data, "--dry-run", "--out", "x")
    train = data / "subtask-1/train.csv"
    train.write_text(train.read_text().replace("bathtub", "teapot"))
    assert "10 distinct jobs" in funnier("ablate", own, "--data", data, "--dry-run", "--published")


def test_a_recorded_model_is_fitted_again_for_a_job_that_has_no_record(
    funnier, study, tmp_path, monkeypatch
):
    monkeypatch.setenv("FUNNIER_RECORDS", str(tmp_path / "records"))
    funnier("run", "small.yaml", "--record", "--out", "first")
    printed = funnier("run", "small.yaml", "--published", "--out", "second")
    assert "5 of 5 jobs are published records" in printed and "done in" not in printed
    assert not (tmp_path / "second/model/edits").exists()
    first, second = (pd.read_csv(f"{run}/predictions/edits-dev.csv") for run in ("first", "second"))
    assert second["pred"].tolist() == pytest.approx(first["pred"], abs=2e-6)

    [of_dev] = (p for p in tmp_path.glob("records/*/record.json") if '1: dev"' in p.read_text())
    shutil.rmtree(of_dev.parent)
    printed = funnier("run", "small.yaml", "--published", "--out", "third")
    assert printed.count("done in") == 5 and "published records" not in printed
    assert (tmp_path / "third/model/edits").exists()


def test_a_claim_pools_its_comparisons_and_follows_the_interval(funnier, study, tmp_path):
    wild = {"set": {"lr": 1e-6, "head_scale": 3}}
    rows = {"wild": wild, "twin": {}, "absent": {"set": {"encoder": "./nowhere"}}}
    claims = {
        "training helps": [["base", "wild"], ["base", "absent"]],
        "training hurts": [["wild", "base"]],
        "half of it": [["base", "wild"], ["base", "twin"]],
        "nothing": [["base", "twin"]],
        "unknown": [["absent", "base"]],
    }
    funnier("ablate", study(rows, claims=claims))
    result, rows = saved(tmp_path)
    helps, _, half, *_ = found = result["claims"]
    verdicts = ["holds", "does not hold", "holds", "cannot tell", "not run"]
    assert [claim["verdict"] for claim in found] == verdicts
    assert helps["test"]["difference"] == pytest.approx(-rows["wild"]["test"]["difference"])
    assert helps["test"]["difference"] < half["test"]["difference"] < 0
    assert "| 1 of 2 |" in (tmp_path / "runs/small/studies/mine-claims.md").read_text()
    assert "training hurts" in (tmp_path / "runs/small/report.html").read_text()


def test_a_users_table_is_not_overwritten(funnier, study, tmp_path):
    theirs = tmp_path / "runs/small/studies/mine.md"
    theirs.parent.mkdir(parents=True)
    theirs.write_text("notes")
    assert "in the way" in funnier("ablate", study({}), fails=True)
    assert theirs.read_text() == "notes"
    assert not (tmp_path / "runs/small/jobs").exists()


def test_the_command_line_changes_neither_what_a_row_names_nor_who_is_in_it():
    overrides = {"head": "ei", "epochs": 7, "pairs.members.xlnet.encoder": "other"}
    members = load_study("table2").recipe_of("RoBERTa, Input1", overrides).pairs.members
    assert {name: (m.head, m.epochs) for name, m in members.items()} == {"roberta": ("pair", 7)}


def test_shipped_studies_share_the_jobs_of_equal_rows(tiny):
    encoder, data = tiny("bert"), Workplace(SAMPLE)
    overrides = {"encoder": encoder, "pairs.cluster_encoder": encoder, "pairs.cv_folds": 1}
    overrides["pairs.full_runs"] = 0
    keys = {
        name: {
            row.name: frozenset(job.key for job in row.paper.jobs if not job.reads_weights_of)
            for row in Ablation(load_study(name), data, overrides, ()).rows
        }
        for name in SHIPPED
    }
    fast = keys["table3"]["fast head"]
    assert keys["folds"]["grouped folds"] == fast
    assert keys["table2"]["fast head, Input3"] == fast
    assert keys["sentences"]["BERT, sentence pair"] == keys["table3"]["BERT"]
    assert set(keys["fusion"].values()) == {
        keys["table3"]["fast head + augmentation + pseudo-labels"]
    }
    for name in ("table2", "cleaning", "folds", "sentences"):
        assert len(set(keys[name].values())) == len(keys[name])


def test_table3_has_one_model_a_row_and_scores_students_alone():
    study = load_study("table3")
    assert sum(row.published is not None for row in study.rows.values()) == 12
    for name in study.rows:
        pairs = study.recipe_of(name, {}).pairs
        assert len(pairs.members) == 1
        assert (pairs.augmentation is not None) == ("augmentation" in name)
        assert (pairs.pseudo_rounds == 1) == (not pairs.fuse_teachers) == ("pseudo" in name)


def test_a_study_of_costs_adds_up_the_time_of_each_rows_jobs(funnier, study, tmp_path):
    assert "job time" in funnier("ablate", study({}, costs=True))
    jobs = (json.loads(path.read_text()) for path in tmp_path.glob("runs/small/jobs/*/job.json"))
    assert saved(tmp_path)[1]["base"]["seconds"] == pytest.approx(sum(j["seconds"] for j in jobs))
