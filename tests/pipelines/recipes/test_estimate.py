import pytest

from competition.data.corpus import SAMPLE
from competition.models.encoders import TransformerEncoder
from pipelines.recipes import estimate
from pipelines.recipes.config import load_recipe
from pipelines.recipes.plan import Plan, Workplace

ENCODER = "distilbert/distilbert-base-uncased"


def estimate_of(recipe="quick", **overrides):
    plan = Plan(load_recipe(recipe, {"encoder": ENCODER} | overrides), Workplace(SAMPLE))
    return estimate.estimate(plan.jobs, plan.keep)


def test_it_follows_the_model_and_the_settings(monkeypatch):
    monkeypatch.setattr(estimate, "_operations_per_second", lambda precision: 1e8)
    weights = sum(own.numel() for own in TransformerEncoder.load(ENCODER).parameters())
    usual, longer, adapted = estimate_of(), estimate_of(epochs=30), estimate_of(lora_rank=4)
    assert usual.disk == pytest.approx(4 * weights, rel=0.05) and not usual.downloads
    assert 10 < longer.seconds / usual.seconds < 30
    assert adapted.seconds < usual.seconds and adapted.memory < usual.memory and not adapted.disk


def test_every_kind_of_job_has_one(funnier):
    assert "on this machine" in funnier("run", "demo", "--dry-run")


def test_a_run_of_hours_says_so_as_it_starts(quick, monkeypatch):
    monkeypatch.setattr(estimate, "_operations_per_second", lambda precision: 1e3)
    assert "This will take hours" in quick("--device", "cpu")
    assert "hours" not in quick()
