import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from competition.ensemble.headline_model import HeadlineModel
from pipelines.config import load_recipe
from pipelines.executors import Executor
from pipelines.jobs import in_order
from pipelines.plan import Data, Plan
from pipelines.recipe import Recipe
from pipelines.store import JobStore
from pipelines.unfun.laughing_head import LaughingHead
from pipelines.unfun.network_tasks import values_of
from pipelines.unfun.pairs import capped, humicroedit_pairs, labelled_texts
from pipelines.unfun.predictions import read_hits
from pipelines.unfun.stage import UnfunStage

from competition.data.corpus import SAMPLE
from competition.data.unfun import load_unfun
from competition.errors import FunnierError


def recipe_of(tiny, edits=None, **more):
    model = {"encoder": tiny("bert"), "lr": 1e-3, "precision": "fp32"}
    members = {
        "lstm": model | {"kind": "lstm", "setups": ["paired"]},
        "bert": model | {"setups": ["frozen", "single", "paired"], "attention": "full"},
        "ours": model | {"setups": ["ours"], "seeds": 2, "humicroedit": 2},
    }
    unfun = {"members": members | more, "language_model": tiny("gpt2")}
    return Recipe(name="test", sample=True, unfun=unfun, edits=edits)


@pytest.fixture(scope="module")
def run(tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unfun")
    plan, store = Plan(recipe_of(tiny), Data(None)), JobStore(folder / "jobs")
    Executor(store).run(plan.jobs)
    findings = plan.finish(store, folder)
    plan.stages[0].save_model(store, folder / "model")
    return plan.stages[0], store, folder, findings


def test_index_lists_files_that_say_sample(run):
    _, _, folder, findings = run
    index = json.loads((folder / "unfun/index.json").read_text("utf-8"))
    assert len(index["figures"]) >= 6 and "sample" in index["verdict"]
    for entry in index["tables"] + index["figures"]:
        assert "sample" in entry["title"] and (folder / "unfun" / entry["file"]).is_file()
    assert all(np.argmax(each["weights"]) in each["edited"] for each in index["examples"])
    table = pd.read_csv(folder / "unfun/table-1.csv").set_index(["group", "model"])
    assert table.loc[("no pretraining", "LSTM"), "single"] == "not run"
    assert table.loc[("fine-tuned", "BERT"), "paired, paper"] == 0.766
    assert findings.scores["unfun-single"]["test"]["n"] == 42


def test_saved_model_reproduces_the_run(run):
    folder = run[2]
    rows = pd.read_csv(folder / "unfun/predictions/ours-single.csv")
    model = HeadlineModel(folder / "model/headlines")
    assert len(model.networks) == 2 and rows["pred"].std() > 1e-3
    assert model.probability(rows["text"].str.upper() + ".") == pytest.approx(
        rows["pred"], abs=1e-4
    )
    assert model.probability([]).shape == (0,) and np.isfinite(model.probability([""])).all()


def test_every_predictions_file_gives_its_score_back(run):
    stage, _, folder, findings = run
    for key, setups in findings.details["unfun"]["models"].items():
        for setup, scores in setups.items():
            hits = read_hits(folder / f"unfun/predictions/{key}-{setup}.csv", stage.splits["test"])
            assert hits[setup].mean() == pytest.approx(scores["test"]["accuracy"])


def test_the_likelihood_threshold_is_the_best_on_train(run):
    stage, store, *_ = run
    job = next(job for job in stage.jobs if job.name.endswith("threshold"))
    nats, train = values_of(store[job.inputs["known"]])[0], stage.splits["train"]
    funny, serious = nats[train["funny"]].to_numpy(), nats[train["serious"]].to_numpy()
    right = [
        (funny > t).sum() + (serious <= t).sum() for t in [store[job].record["threshold"], *nats]
    ]
    assert right[0] == max(right)


def test_the_verdict_follows_the_numbers(run):
    stage, store, *_ = run
    head = LaughingHead(stage.parts.analyses[0], store, stage.splits["test"], None)
    head.hits[:] = 0.0
    head.hits["head"], head.hits["last word"] = 1.0, (np.arange(21) % 4 == 0) * 1.0
    head.on_edits[:] = 0.5, 0.1
    assert (
        "replicates: " in head.verdict() and "100% of the test pairs, against 29%" in head.verdict()
    )
    head.on_edits[:] = 0.1
    assert head.outcome() == "replicates only in part"
    head.hits["last word"] = 1.0
    assert head.outcome() == "does not replicate"


def test_nothing_is_trained_or_chosen_on_test_rows(tiny):
    corpus, recipe = load_unfun(SAMPLE), recipe_of(tiny)
    swapped = corpus.pairs.copy()
    rows = swapped["split"] == "test"
    swapped.loc[rows, ["funny", "serious"]] = swapped.loc[rows, ["serious", "funny"]].to_numpy()
    before, after = (
        {job.name: job.key for job in in_order(UnfunStage(recipe, each).jobs)}
        for each in (corpus, replace(corpus, pairs=swapped))
    )
    changed = {name.rpartition("/")[2] for name in before if before[name] != after[name]}
    assert changed == {"attention", "replacement", "masking"}


def test_another_model_reruns_nothing(tiny):
    more = {"encoder": tiny("distilbert"), "attention": "head"}
    few, many = (Plan(r, Data(None)).jobs for r in (recipe_of(tiny), recipe_of(tiny, more=more)))
    assert {job.key for job in few} < {job.key for job in many}


def test_training_rows(sample):
    pairs = pd.DataFrame({"funny": list("aab"), "serious": list("xyz"), "headline": list("aab")})
    rows = labelled_texts(pairs)
    assert len(rows) == 5 and rows.groupby("label")["weight"].sum().tolist() == pytest.approx(
        [2.5, 2.5]
    )
    assert capped(pairs, 1)["serious"].tolist() == ["x", "z"]
    extra = humicroedit_pairs(sample, 2, [])
    banned = extra["serious"][0]
    assert set(humicroedit_pairs(sample, 2, [banned.upper()])["serious"]) == set(
        extra["serious"]
    ) - {banned}


def test_stages_follow_the_data(tiny, tmp_path):
    recipe = recipe_of(tiny, edits={"members": {"bert": {"encoder": tiny("bert")}}})
    assert len(Plan(recipe, Data(None)).stages) == 2
    for file, stage, lacking in [
        ("unfun/pairs_with_ratings.tsv", "UnfunStage", "no edits"),
        ("humicroedit/subtask-1/train.csv", "SemEvalStage", "no funny and serious"),
    ]:
        plan = Plan(recipe, Data(SAMPLE / file))
        assert [type(each).__name__ for each in plan.stages] == [stage]
        assert lacking in plan.notes[-1]
    (tmp_path / "other.csv").write_text("a,b\n1,2\n")
    with pytest.raises(FunnierError, match="serves no stage"):
        Plan(recipe, Data(tmp_path / "other.csv"))


def test_a_run_with_everything_off(funnier, tmp_path):
    off = [f"unfun.members.{name}=null" for name in load_recipe("unfun").unfun.members]
    funnier("run", "unfun", "sample=true", "unfun.language_model=null", *off)
    index = json.loads((tmp_path / "runs/unfun/unfun/index.json").read_text("utf-8"))
    assert "not run" in index["verdict"] and not index["figures"]


def test_breakdown(funnier, tmp_path):
    funnier("breakdown", "--data", SAMPLE, "--list", "test.csv")
    rows = pd.read_csv(tmp_path / "test.csv")
    rows["pred"] = rows["text"].isin(load_unfun(SAMPLE).pairs["funny"]) * 0.4
    rows[["id", "pred"]].to_csv(tmp_path / "mine.csv", index=False)
    printed = " ".join(funnier("breakdown", "mine.csv", "--data", SAMPLE).split())
    assert "test 21 0.500 (0.500–0.500) 1.000 (1.000–1.000)" in printed
    assert "high/low stature" in printed and "Jaccard" in printed
    (tmp_path / "bad.csv").write_text("text,pred\nman bites dog,7\n")
    assert "row 2" in funnier("breakdown", "bad.csv", "--data", SAMPLE, fails=True)
    (tmp_path / "bad.csv").write_text("text,pred\nman bites dog,1\n")
    assert "covers none" in funnier("breakdown", "bad.csv", "--data", SAMPLE, fails=True)
