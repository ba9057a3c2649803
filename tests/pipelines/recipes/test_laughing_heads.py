import json
from dataclasses import replace
from itertools import zip_longest

import numpy as np
import pandas as pd
import pytest

from competition import load
from competition.analysis.attention import edit_finding_rates
from competition.analysis.unfun_predictions import read_hits
from competition.data.corpus import SAMPLE
from competition.data.unfun import load_unfun
from competition.errors import FunnierError
from competition.features import SURPRISAL, HeadlineFeatures
from competition.files import read_json
from competition.models.network import Network
from competition.tasks.unfun import distinct, rows_of
from pipelines.engine.executors import Executor
from pipelines.engine.jobs import in_order, resolved
from pipelines.engine.store import JobStore
from pipelines.recipes import run as runner
from pipelines.recipes.config import load_recipe
from pipelines.recipes.laughing_heads.accuracy_tables import TableRow
from pipelines.recipes.laughing_heads.attention_jobs import FoundHead
from pipelines.recipes.laughing_heads.claims import write_claims
from pipelines.recipes.laughing_heads.ensemble import first_pairs, humicroedit_pairs
from pipelines.recipes.laughing_heads.pages import Pages
from pipelines.recipes.laughing_heads.recipe import LaughingHeads
from pipelines.recipes.plan import Plan, Workplace
from pipelines.recipes.settings import Recipe
from pipelines.studies.records import RecordStore


def recipe_of(tiny, edits=None, **more):
    model = {"encoder": tiny("bert"), "lr": 1e-3, "precision": "fp32"}
    members = {
        "lstm": model | {"kind": "lstm", "setups": ["paired"]},
        "bert": model | {"setups": ["frozen", "single", "paired"], "attention": "full"},
        "ours": model | {"setups": ["ours"], "seeds": 2, "humicroedit": 2},
    }
    unfun = {
        "members": members | more,
        "language_model": tiny("gpt2"),
        "recall_model": tiny("gpt2"),
    }
    return Recipe(name="test", sample=True, unfun=unfun, edits=edits)


@pytest.fixture(scope="module")
def run(tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unfun")
    plan, store = Plan(recipe_of(tiny), Workplace(None)), JobStore(folder / "jobs")
    runner.run(plan, folder, Executor(store), "test", {})
    return plan.papers[0], store, folder, read_json(folder / "metrics.json")


def test_index_lists_files_that_say_sample(run):
    _, _, folder, findings = run
    index = json.loads((folder / "unfun/index.json").read_text("utf-8"))
    assert len(index["figures"]) >= 6 and "sample" in index["verdict"]
    for entry in index["tables"] + index["figures"]:
        assert "sample" in entry["title"] and (folder / "unfun" / entry["file"]).is_file()
    assert index["examples"]
    assert all(np.argmax(each["weights"]) in each["edited"] for each in index["examples"])
    table = pd.read_csv(folder / "unfun/table-1.csv").set_index(["group", "model"])
    assert table.loc[("no pretraining", "LSTM"), "single"] == "not run"
    assert table.loc[("fine-tuned", "BERT"), "paired, paper"] == 0.766
    for row, key in (("fine-tuned", "trained-bert"), ("frozen", "frozen-bert"), ("ours", "ours")):
        rows = pd.read_csv(folder / f"unfun/predictions/{key}-paired.csv")
        accuracy = ((rows["pred"] > 0.5) == rows["label"]).mean()
        assert table.loc[row, "paired"].iloc[0].startswith(f"{accuracy:.3f} (")
    assert "\\begin{tabular}" in (folder / "unfun/table-1.tex").read_text("utf-8")
    assert findings["scores"]["unfun-single"]["test"]["n"] == 42


def test_records_hold_no_headline_and_give_the_same_tables(run, tiny, tmp_path, monkeypatch):
    paper, store, folder, _ = run
    monkeypatch.setenv("FUNNIER_RECORDS", str(tmp_path / "records"))
    RecordStore(store.root).record_all([paper])
    stored = " ".join(path.read_text() for path in tmp_path.glob("records/*/record.json"))
    for path in tmp_path.glob("records/*/*.npz"):
        stored += " ".join(str(array.tolist()) for array in np.load(path).values())
    pairs = paper.stage.pairs["test"]
    assert not any(text in stored for text in [*pairs["funny"], *pairs["headline"]])

    plan, again = Plan(recipe_of(tiny), Workplace(None)), tmp_path / "again"
    runner.run(plan, again, Executor(RecordStore(again / "jobs")), "test", {})
    assert [read_json(path)["name"] for path in again.glob("jobs/*/job.json")] == ["unfun/stack"]
    for name in (
        "table-1",
        "laughing-head",
        "heads",
        "table-3",
        "positions-bert",
        "claims",
        "recall",
    ):
        assert (again / f"unfun/{name}.md").read_text() == (folder / f"unfun/{name}.md").read_text()


def test_claims_follow_the_numbers(run, tmp_path):
    test = run[0].stage.pairs["test"]
    noise = np.arange(len(test)) % 2 / 10
    models = [TableRow(group, group, group) for group in ("no pretraining", "frozen", "fine-tuned")]
    hits = {("no pretraining", "single"): 0.8 + noise, ("frozen", "single"): 0.9 - noise}
    hits |= {("fine-tuned", "single"): 0.8 + noise, ("fine-tuned", "paired"): 0.6 - noise}
    write_claims(Pages(tmp_path, False), test, models, hits, [])
    verdicts = pd.read_csv(tmp_path / "claims.csv")["verdict"].tolist()
    assert verdicts[:4] == ["does not hold", "holds", "cannot tell", "does not hold"]
    sections = pd.read_csv(run[2] / "unfun/claims.csv")["section"]
    assert set(sections) == {"§4.1", "§4.2", "§5.1", "§5.2", "§5.3"}


def test_the_authors_pairs_differ_in_one_word_and_are_classified_rightly(run):
    paper, store, *_ = run
    head = FoundHead(paper.analyses[0], store, paper.stage.pairs["test"], {})
    head.scores[:] = 1
    apart = [[a != b for a, b in zip_longest(f.split(), s.split())] for f, s in head.sides]
    one_word = [sum(words) == 1 for words in apart]
    assert any(one_word) and head.subsets()["the authors' pairs"].tolist() == one_word
    head.scores[:] = -1
    assert not head.subsets()["the authors' pairs"].any()


def test_saved_model_reproduces_the_run(run):
    folder = run[2]
    rows = pd.read_csv(folder / "unfun/predictions/ours-single.csv")
    model = load(folder)
    assert (
        len(list(folder.glob("model/headlines/*/member.json"))) == 2 and rows["pred"].std() > 1e-3
    )
    shouted = (rows["text"].str.upper() + ".").tolist()
    assert model.score(shouted) == pytest.approx(rows["pred"], abs=1e-4)
    assert model.score([]).shape == (0,) and np.isfinite(model.score("."))


def test_every_predictions_file_gives_its_score_back(run):
    paper, _, folder, findings = run
    for key, setups in findings["details"]["unfun"]["models"].items():
        for setup, scores in setups.items():
            hits = read_hits(
                folder / f"unfun/predictions/{key}-{setup}.csv", paper.stage.pairs["test"]
            )
            assert hits[setup].mean() == pytest.approx(scores["test"]["accuracy"])


def test_the_likelihood_threshold_is_the_best_on_train(run):
    paper, store, *_ = run
    job, train = (
        next(j for j in paper.jobs if j.name == "unfun/likelihood"),
        paper.stage.pairs["train"],
    )
    describe = HeadlineFeatures(paper.stage.settings.language_model)
    funny, serious = (
        describe(pd.DataFrame({"text": train[side]}))[SURPRISAL[0]] for side in ("funny", "serious")
    )
    nats = pd.concat([funny, serious]) + 1e-3
    right = [
        (funny > t).sum() + (serious <= t).sum() for t in [store[job].record["threshold"], *nats]
    ]
    assert right[0] == max(right)


def test_the_verdict_follows_the_numbers(run):
    paper, store, *_ = run
    head = FoundHead(paper.analyses[0], store, paper.stage.pairs["test"], {})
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


def test_the_head_is_the_best_on_validation_and_the_stack_weighs_surprisal(run):
    paper, store, folder, findings = run
    analysis = paper.analyses[0]
    network = Network.load(store[analysis.head.needs[0]].path("weights"), eager=True)
    rates = edit_finding_rates(network, paper.stage.pairs["dev"])
    assert rates[tuple(store[analysis.head].record["head"])] == rates.max() > rates.min()
    assert set(findings["details"]["unfun_stack"]["weights"]) == {"ours", *SURPRISAL}
    assert len(pd.read_csv(folder / "unfun/ours.csv")) == 3


def test_each_setup_trains_its_own_head_on_its_own_rows(tiny):
    capped = {"encoder": tiny("bert"), "setups": ["single", "ours"], "edits_per_headline": 1}
    [paper] = Plan(recipe_of(tiny, capped=capped), Workplace(None)).papers
    fits = {
        job.name.removesuffix("/all data 1"): job.inputs
        for job in paper.jobs
        if "seed" in job.inputs
    }
    heads = {
        name: fits[f"unfun/{name}"]["settings"]["head"]
        for name in ("bert/single", "bert/paired", "ours")
    }
    assert heads == {"bert/single": "single", "bert/paired": "siamese", "ours": "contrast"}
    train = paper.stage.pairs["train"]
    for name in ("capped", "capped/single"):
        assert len(resolved(fits[f"unfun/{name}"]["rows"], None)) == 2 * train["headline"].nunique()
    sources = resolved(fits["unfun/ours"]["rows"], None)["source"].value_counts()
    assert sources["main"] == 2 * len(train) and sources["humicroedit"] > 0


def test_nothing_is_trained_or_chosen_on_test_rows(tiny):
    corpus, recipe = load_unfun(SAMPLE), recipe_of(tiny)
    swapped = corpus.pairs.copy()
    rows = swapped["split"] == "test"
    swapped.loc[rows, ["funny", "serious"]] = swapped.loc[rows, ["serious", "funny"]].to_numpy()
    before, after = (
        {job.name: job.key for job in in_order(LaughingHeads(recipe, each, "fp32").jobs)}
        for each in (corpus, replace(corpus, pairs=swapped))
    )
    changed = {name.rpartition(": ")[2] for name in before if before[name] != after[name]}
    assert changed == {"attention", "replacement", "masking", "unfun/recall"}


def test_another_model_reruns_nothing(tiny):
    more = {"encoder": tiny("distilbert"), "attention": "head"}
    few, many = (
        Plan(r, Workplace(None)).jobs for r in (recipe_of(tiny), recipe_of(tiny, more=more))
    )
    assert {job.key for job in few} < {job.key for job in many}


def test_training_rows(sample):
    pairs = pd.DataFrame({"funny": list("aab"), "serious": list("xyz"), "headline": list("aab")})
    rows = distinct(long := rows_of(pairs.assign(id=list("123"))))
    assert len(rows) == 5 and rows.groupby("label")["weight"].sum().tolist() == pytest.approx(
        [2.5, 2.5]
    )
    assert first_pairs(long, 1, "headline")["text"].tolist() == ["a", "b", "x", "z"]
    extra = humicroedit_pairs(sample, 2, [])
    banned = extra["serious"][0]
    assert set(humicroedit_pairs(sample, 2, [banned.upper()])["serious"]) == set(
        extra["serious"]
    ) - {banned}


def test_stages_follow_the_data(tiny, tmp_path):
    recipe = recipe_of(tiny, edits={"members": {"bert": {"encoder": tiny("bert")}}})
    assert len(Plan(recipe, Workplace(None)).papers) == 2
    for file, stage, lacking in [
        ("unfun/pairs_with_ratings.tsv", "LaughingHeads", "no edits"),
        ("humicroedit/subtask-1/train.csv", "SemEval", "no funny and serious"),
    ]:
        plan = Plan(recipe, Workplace(SAMPLE / file))
        assert [type(each).__name__ for each in plan.papers] == [stage]
        assert lacking in " ".join(plan.notes)
    (tmp_path / "other.csv").write_text("a,b\n1,2\n")
    with pytest.raises(FunnierError, match="serves no stage"):
        Plan(recipe, Workplace(tmp_path / "other.csv"))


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
