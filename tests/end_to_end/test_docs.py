"""The manual's examples run as written."""

import re
import subprocess
from pathlib import Path

import pytest

from competition.models import heads
from docs import generate as manual

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def test_the_python_example_runs(quick):
    quick()
    names = {}
    exec(blocks("api.md", "python")[0], names)
    assert 0 <= names["edits"]["funniness"][0] <= 3


def test_the_example_head_trains_and_an_edit_to_it_reruns(quick, funnier, monkeypatch):
    quick()
    Path("heads").mkdir()
    source = Path("heads/huber.py")
    source.write_text(blocks("api.md", "python")[1])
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


def test_the_example_recipe_has_two_members(funnier, tiny, data):
    Path("mine.yaml").write_text(blocks("recipes.md", "yaml")[0])
    listed = funnier("run", "mine.yaml", "--data", data, "--dry-run", f"encoder={tiny('bert')}")
    assert "edits/modern/fold 5: oof" in listed


def test_every_link_leads_somewhere():
    for page in manual.pages():
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_the_generated_parts_are_current():
    if subprocess.run(["git", "diff", "--quiet", "submissions"], cwd=manual.ROOT).returncode:
        pytest.skip("a local run has replaced the submissions that the manual describes")
    for page in manual.pages():
        text = page.read_text("utf-8")
        assert manual.regenerated(text) == text, "run: python -m docs.generate"
