"""An edit to the code reruns the jobs that it can change, and no others."""

from pathlib import Path

import pytest

from pipelines.engine import source
from pipelines.recipes.config import load_recipe
from pipelines.recipes.semeval import SemEval


@pytest.fixture
def changed_by(tiny, sample, monkeypatch):
    def fingerprint(*overrides):
        source._digests.cache_clear()
        recipe = load_recipe("quick", {"encoder": tiny("bert"), **dict(overrides)})
        return SemEval(recipe, sample, "fp32").jobs[0].fingerprint

    def edit(module, old, new, *overrides):
        before, read = fingerprint(*overrides), source._text
        assert old in read(module)
        edited = lambda name: read(name).replace(old, new) if name == module else read(name)  # noqa: E731
        monkeypatch.setattr(source, "_text", edited)
        after = fingerprint(*overrides)
        return {name for name in before | after if before.get(name) != after.get(name)}

    yield edit
    source._digests.cache_clear()


@pytest.mark.parametrize(
    ("module", "old", "new"),
    [
        ("competition.models.heads.score", "** 2", "** 4"),
        ("competition.models.head", "_OUTSIZED = 3", "_OUTSIZED = 4"),
        ("competition.models.forms", 'f" {word}"', 'f" not {word}"'),
        ("competition.models.forms", "n't|", ""),
        ("competition.models.optimiser", "fused=True", "fused=True, eps=1e-3"),
        ("competition.members.finetuned", "*= rows", "/= rows"),
        ("competition.tasks.edits", "- shifts(rows)", "+ shifts(rows)"),
        ("competition.tasks.edits", 'mean - means["main"]', "0"),
    ],
)
def test_code_that_a_fit_reaches_is_in_its_key(changed_by, module, old, new):
    assert changed_by(module, old, new) == {f"the code of {module}"}


@pytest.mark.parametrize(
    ("module", "old", "new"),
    [
        ("competition.models.heads.score", "One funniness score", "A score"),
        ("competition.models.heads.score", "class Head", "# a comment\nclass Head"),
        ("competition.models.heads.grades", "** 2", "** 4"),
        ("competition.models.forms", "-> {edit}", "=> {edit}"),
        ("competition.models.forms", '"arrow": _arrow', '"arrow": _arrow, "new": _arrow'),
        ("competition.models.training", "no labelled rows", "no rows"),
        ("competition.tasks.task", "level: float = 0.95", "level: float = 0.9"),
        ("pipelines.recipes.scores", "out of fold", "held out"),
    ],
)
def test_other_edits_rerun_nothing(changed_by, module, old, new):
    assert changed_by(module, old, new) == set()


def test_a_head_brings_the_heads_that_it_builds_on():
    found = source.source_digests("competition.models.heads.ei_fast")
    assert {Path(name.replace(".", "/")).name for name in found} >= {"ei_fast", "ei", "head"}
