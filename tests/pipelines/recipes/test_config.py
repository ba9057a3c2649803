import pytest

from competition.errors import FunnierError
from pipelines.recipes.config import SHIPPED, load_recipe, parse_overrides
from pipelines.recipes.models import label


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
        ("learning_rate=1", "did you mean `lr`"),
        ("edits.members.roberta.adapt_epochs=1", "was removed: delete it"),
        ("edits.members.roberta.kind=nope", "FUNNIER_MEMBERS"),
        ("edits.members.roberta.kind=lstm", "for unfun only"),
        ("edits.stack.combiners=[setups]", "for unfun only"),
        ("head=nope", "FUNNIER_HEADS"),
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


def test_a_model_setting_alone_reaches_every_member_that_has_it_and_the_student():
    words = "encoder=mine", "epochs=7", "precision=fp32", "unfun.members.*.layers=3"
    recipe = recipe_with("demo", "unfun.members.plain={kind: surface}", *words)
    members = [m for stage in recipe.stages.values() for m in stage.members.values()]
    members.remove(recipe.unfun.members["plain"])
    found = {(m.encoder, m.epochs, m.precision) for m in [*members, recipe.edits.student]}
    assert found == {("mine", 7, "fp32")} and recipe.unfun.members["lstm"].layers == 3
    assert recipe.edits.stack.language_model == "distilbert/distilgpt2"


def test_a_member_is_not_labelled_with_another_family():
    names = "FacebookAI/roberta-large", "answerdotai/ModernBERT-base@main"
    members = (recipe_with("quick", f"encoder={name}").edits.members for name in names)
    assert [label("roberta", own["roberta"]) for own in members] == [
        "roberta",
        "ModernBERT-base (as roberta)",
    ]


def test_a_file_extends_several_recipes():
    ready, best, satire = map(load_recipe, ("ready", "best", "satire"))
    assert ready.edits == best.edits and ready.unfun.members["ours"] == satire.unfun.members["ours"]
    assert ready.description not in (best.description, satire.description)
