import pytest
from pipelines.config import SHIPPED, load_recipe, parse_overrides
from pipelines.jobs import digest

from competition.errors import FunnierError
from competition.models.settings import ModelSettings


def recipe_with(name, *words):
    return load_recipe(name, parse_overrides(words))


@pytest.mark.parametrize("name", sorted(path.stem for path in SHIPPED.glob("*.yaml")))
def test_every_shipped_recipe_loads(name):
    assert load_recipe(name).name == name


def test_the_paper_recipe_has_table_1():
    fields = ("lr", "epochs", "batch_size", "max_length", "warmup", "pool_size")
    members = load_recipe("paper").pairs.members
    assert {name: [getattr(m, field) for field in fields] for name, m in members.items()} == {
        "bert": [2e-5, 5, 32, 80, 0.05, 64],
        "roberta": [5e-6, 30, 32, 80, 0.1, 128],
        "xlnet": [5e-6, 30, 32, 80, 0.1, 128],
    }


def test_overrides_reach_one_member_or_all():
    words = "lr=2e-5", "pairs.members.bert.lr=1e-4", "pairs.members.xlnet=null"
    members = recipe_with("paper", *words, "pairs.members.*.epochs=2").pairs.members
    assert {n: (m.lr, m.epochs) for n, m in members.items()} == {
        "bert": (1e-4, 2),
        "roberta": (2e-5, 2),
    }


def test_a_file_extends_a_shipped_recipe(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text(
        "extends: quick\nepochs: 3\nedits:\n  members:\n    two: {encoder: x, lr: 2e-5}"
    )
    recipe = load_recipe(str(path))
    assert recipe.name == "mine"
    assert {n: (m.lr, m.epochs) for n, m in recipe.edits.members.items()} == {
        "roberta": (5e-5, 3),
        "two": (2e-5, 1),
    }


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("epoch=2", "unknown setting `epoch`; did you mean `epochs`"),
        ("edits.members.roberta.lrr=1", "unknown setting `edits.members.roberta.lrr`"),
        ("lr=fast", "`edits.members.roberta.lr` is 'fast'"),
        ("lr=.nan", "finite"),
        ("head=nope", "no head is named 'nope'"),
        ("head=ei", "not for edits"),
        ("edits.cv_folds=9", "edits.cv_folds is 9, but folds is 5"),
        ("pairs.members.*.lr=1", "matches no setting"),
        ("name=../up", "`name`"),
        ("seed=[", "cannot read the value"),
    ],
)
def test_a_bad_setting_is_named(word, message):
    with pytest.raises(FunnierError, match=message):
        recipe_with("quick", word)


@pytest.mark.parametrize(
    ("text", "message"),
    [("a: [", "mine.yaml"), ("- 1", "setting: value"), ("extends: mine.yaml", "circle")],
)
def test_a_bad_file_is_named(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(FunnierError, match=message):
        load_recipe(str(tmp_path / "mine.yaml"))


def test_settings_at_their_defaults_keep_the_keys_of_stored_jobs_and_studies():
    assert digest(ModelSettings(encoder="x").model_dump()) == "ca894b34c08c5a8cb2ef6947"
    recipe = recipe_with("quick", "backward_share=0.5", "level_head=true")
    stored = recipe.edits.members["roberta"].for_model().model_dump()
    assert (stored["backward_share"], stored["level_head"]) == (0.5, True)
