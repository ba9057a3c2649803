"""The shipped model, as it is committed. It needs its base encoder from the hub."""

import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

from competition import load, ready
from competition.files import checksums, read_json
from competition.suggesting.offence import is_offensive
from competition.suggesting.proposer import PROPOSER
from pipelines.recipes.config import load_recipe
from pipelines.recipes.settings import Recipe

# A headline, its own word, and a sensible edit.
EDITS = [
    ("Central bank raises interest <rates/>", "rates", "chickens"),
    ("President meets with foreign <leaders/> at summit", "leaders", "clowns"),
    ("Senate votes to ban <imports/>", "imports", "pants"),
    ("Mayor resigns after <budget/> scandal", "budget", "karaoke"),
]
SATIRE = ["Area man wins argument with toaster", "Nation's dogs vow to keep barking at nothing"]
NEWS = ["Central bank raises interest rates", "Floods kill 12 in northern India"]


@pytest.fixture(scope="module")
def model():
    return load()


@pytest.fixture
def funnier(funnier, model, monkeypatch):
    """Commands find the model already loaded."""
    monkeypatch.setattr(
        "competition.predictor.load",
        lambda path, precision: model if path == model.folder else load(path, precision),
    )
    return funnier


def test_it_is_small_whole_and_trained_on_real_data(model):
    files = [path for path in model.folder.rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) <= 10_000_000
    listed, found = read_json(model.folder / "model.json")["checksums"], checksums(model.folder)
    assert listed.items() <= found.items() and len(listed) > 2
    assert set(model.parts) == {"edits", "headlines"}
    assert not model.is_sample


def test_one_pinned_download_serves_both_parts_and_the_proposer(model):
    bases = [read_json(path) for path in model.folder.glob("*/*/base.json")]
    assert [f"{base['name']}@{base['revision']}" for base in bases] == [PROPOSER] * 2
    assert re.fullmatch("[0-9a-f]{40}", bases[0]["revision"])


def test_the_shipped_recipe_made_it_without_the_files_that_hold_test_headlines(model):
    manifest = read_json(Path(__file__).parents[2] / "docs/results/ready.json")
    recipe = load_recipe(read_json(model.folder / "model.json")["recipe"])
    assert Recipe.model_validate(manifest["settings"]) == recipe
    unfun = [name for name in manifest["data"] if name.startswith("unfun/")]
    assert unfun and all(re.search("pairs_2023|human_unique_tr|val_unique", name) for name in unfun)


def test_it_has_a_card(model):
    card = (model.folder / "README.md").read_text("utf-8")
    assert "## Biases" in card and "Humicroedit" in card and "RMSE" in card


@pytest.mark.parametrize(("headline", "own", "edit"), EDITS)
def test_gibberish_and_the_unchanged_word_are_not_funny(model, headline, own, edit):
    sensible, *others = model.score(headline, [edit, own, "xqzvtk", "blorfing", "asdfgh"])
    assert sensible > max(others)
    assert model.compare(headline, [edit, own], [own, edit]).tolist() == [1, 2]


def test_it_tells_satire_from_news(model):
    assert min(model.score(SATIRE)) > 0.5 > max(model.score(NEWS))


def test_rate_and_explain(funnier):
    rated = funnier("rate", "ready", "Man bites <dog/>", "cat", "lawyer")
    assert len(re.findall(r"^\d\.\d\d  \w+ +funnier than \d+% of", rated, re.M)) == 2
    assert re.match(r"[01]\.\d\d  probability of satire", funnier("rate", "ready", SATIRE[0]))
    assert re.search(r"lawyer +[+-]\d", funnier("explain", "ready", "Man bites <dog/>", "lawyer"))


def test_predict_takes_edits_pairs_and_plain_headlines(funnier, model):
    headline, own, edit = EDITS[0]
    files = {
        f"original,edit\n{headline},{edit}": model.score(headline, edit),
        f"original1,edit1,original2,edit2\n{headline},{own},{headline},{edit}": model.compare(
            headline, own, edit
        ),
        f"text\n{SATIRE[0]}": model.score(SATIRE[0]),
    }
    for text, expected in files.items():
        Path("own.csv").write_text(text)
        funnier("predict", "ready", "own.csv", "--out", "out.csv")
        assert pd.read_csv("out.csv")["pred"].item() == pytest.approx(expected, abs=1e-5)


def test_its_suggestions_are_varied_polite_and_funnier_than_most(funnier, model):
    printed = funnier("suggest", "ready", "Senate votes to ban imports", "--json")
    found = pd.DataFrame(json.loads(printed.splitlines()[0]))
    assert found["edit"].str.lower().nunique() == 10
    assert not found["edit"].str.lower().map(is_offensive).any()
    assert model.percentile(found["score"].mean()) > 50


@pytest.mark.parametrize("part", [[], ["--part", "headlines"]])
def test_an_export_gives_the_same_answer(funnier, model, monkeypatch, part):
    funnier("export", "ready", "out", *part)
    code = re.findall(r"```python\n(.*?)```", Path("out/README.md").read_text("utf-8"), re.S)[-1]
    monkeypatch.chdir("out")
    exec(code, names := {})
    expected = model.score(SATIRE[0]) if part else model.score("Man bites <dog/>", "lawyer")
    assert names["score"] == pytest.approx(expected, abs=1e-4)
    Path("model.safetensors").unlink()  # half a gigabyte


def test_a_folder_of_that_name_needs_a_path(funnier):
    shutil.copytree(ready.FOLDER, "ready", ignore=shutil.ignore_patterns("*.safetensors"))
    assert load("ready").folder == ready.FOLDER
    assert load("./ready").folder == load(Path("ready")).folder == Path("ready")
    assert "give ./ready" in funnier("rate", "ready", SATIRE[0])
    assert "is damaged" in funnier("rate", "./ready", SATIRE[0], fails=True)
