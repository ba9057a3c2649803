"""The manual's examples run as written."""

import json
import re
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from competition import load
from competition.models import heads
from docs import generate as manual
from pipelines.recipes.config import load_recipe, reached_by
from pipelines.studies.tuning.space import load_space
from pipelines.studies.variants import load_study

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def test_the_python_example_runs(quick):
    quick()
    names = {}
    exec(blocks("api.md", "python")[0], names)
    assert 0 <= names["edits"]["funniness"][0] <= 3


def test_the_notebook_runs(funnier, tiny):
    cells = json.loads((DOCS / "quickstart.ipynb").read_text("utf-8"))["cells"]
    lines = (line for cell in cells if cell["cell_type"] == "code" for line in cell["source"])
    code = "\n".join(line for line in lines if not line.startswith("%"))
    exec(code.replace("FacebookAI/roberta-base", tiny("roberta")), names := {})
    assert len(names["run"].predictions) == names["run"].metrics["edits"]["dev"]["n"] == 54


def test_the_example_head_trains_and_an_edit_to_it_reruns(quick, funnier, monkeypatch):
    quick()
    Path("heads").mkdir()
    source = Path("heads/huber.py")
    source.write_text(blocks("architecture.md", "python")[0])
    monkeypatch.setenv("FUNNIER_HEADS", str(source.parent.absolute()))
    quick("head=huber", "--out", "runs/huber")
    zips = [Path(f"runs/{run}/task-1-output.zip").read_bytes() for run in ("quick", "huber")]
    assert zips[0] != zips[1]
    assert "cat" in funnier("rate", "runs/huber", "Man bites <dog/>", "cat")
    funnier("compare", "runs/huber", "runs/quick")
    source.write_text(source.read_text().replace("0.5", "0.4"))
    assert "to do" in quick("head=huber", "--out", "runs/huber", "--dry-run")
    monkeypatch.delenv("FUNNIER_HEADS")
    assert "huber" not in heads.names()


@pytest.mark.parametrize("task", ["edits", "pairs", "unfun"])
def test_the_example_member_is_stacked_tuned_and_ablated(funnier, monkeypatch, task):
    Path("members").mkdir()
    Path("members/ngrams.py").write_text(blocks("architecture.md", "python")[1])
    recipe, space, study = blocks("architecture.md", "yaml")
    for name, text in {"mine": recipe, "space": space, "study": study}.items():
        Path(f"{name}.yaml").write_text(text if name == "mine" else text.replace("unfun", task))
    monkeypatch.setenv("FUNNIER_MEMBERS", "members")
    others = [f"{other}=null" for other in {"edits", "pairs", "unfun"} - {task}]
    student = f"{task}.student={{kind: ngrams, new_edits: 200}}"
    funnier("run", "mine.yaml", *others, student)
    metrics = json.loads(Path("runs/mine/metrics.json").read_text())
    scores = metrics["scores"]["unfun-single" if task == "unfun" else task]
    assert scores["oof"]["n"] > 100 and scores["dev (student)"]["n"] == scores["dev"]["n"]
    stack = metrics["details"]["stack" if task == "edits" else f"{task}_stack"]
    assert list(stack["candidates"]) == ["mean", "linear", "ridge"]
    asked = ("a <b/>", "c", "d") if task != "unfun" else ("a b", "c d")
    assert load("runs/mine").compare(*asked) in (1, 2)
    funnier("tune", "mine.yaml", "--space", "space.yaml", "--trials", 3)
    assert pd.read_csv("runs/mine-tuning/trials.csv").iloc[:, 3].nunique() > 1
    funnier("ablate", "study.yaml")
    rows = json.loads(Path("runs/mine/studies/study.json").read_text())["rows"]
    assert rows[1]["test"]["n"] == scores["oof"]["n"]
    assert rows[0]["scores"]["oof"]["constant"] == pytest.approx(scores["oof"]["constant"])
    assert bool(rows[0]["settings"]["edits"]) == (task != "pairs")


def test_the_example_recipe_has_two_members(funnier, tiny, data):
    Path("mine.yaml").write_text(blocks("recipes.md", "yaml")[0])
    listed = funnier("run", "mine.yaml", "--data", data, "--dry-run", f"encoder={tiny('bert')}")
    assert "edits/modern/fold 5: oof" in listed


def test_the_example_probe_study_and_space_are_valid(tmp_path):
    path = tmp_path / "example.yaml"
    path.write_text(blocks("recipes.md", "yaml")[1])
    assert [own.kind for own in load_recipe(str(path)).edits.members.values()] == ["probe"]
    path.write_text(blocks("studies.md", "yaml")[0])
    assert not load_study(str(path)).recipe_of("without", {}).funlines
    path.write_text(blocks("studies.md", "yaml")[1])
    quick = load_recipe("quick")
    assert all(reached_by(quick, key) for key in load_space(str(path), "quick", quick).settings)


@pytest.mark.parametrize("study", ["table2", "table3", "cleaning", "unfun-data", "satire-models"])
def test_a_published_table_is_that_of_its_records(funnier, real_data, study):
    data = real_data / "unfun/horvitz2024" if study == "satire-models" else real_data
    funnier("ablate", study, "--data", data, "--published", "--out", "out")
    assert not list(Path("out").glob("jobs/*/job.json"))
    rebuilt = Path(f"out/studies/{study}.md").read_text("utf-8")
    assert "record from" in rebuilt and rebuilt == (DOCS / f"results/{study}.md").read_text("utf-8")


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in [*manual.pages(), manual.ROOT / "CHANGELOG.md"]:
        for link in re.findall(r"\]\((?!https?:)([^)]+)", page.read_text("utf-8")):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {link}")
    assert not broken


def test_the_generated_parts_are_current():
    if subprocess.run(["git", "diff", "--quiet", "submissions"], cwd=manual.ROOT).returncode:
        pytest.skip("a local run has replaced the submissions that the manual describes")
    for page in manual.pages():
        text = page.read_text("utf-8")
        assert manual.regenerated(text) == text, "run: python -m docs.generate"
