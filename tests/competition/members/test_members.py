import pkgutil

import numpy as np
import pandas as pd
import pytest
import torch

from competition import members
from competition.ensemble.screening import check_fit, screen
from competition.errors import CollapsedError, DivergedError
from competition.models.heads import head_class
from competition.models.settings import ModelSettings
from competition.tasks import EDITS, TASKS

KINDS = ["pretrained", "bow", "lstm", "transformer", "surface", "probe", "likelihood"]
SUPPORTED = [(kind, TASKS[name]) for kind in KINDS for name in members.member_class(kind).tasks]
SUPPORTED += [("pretrained", TASKS["ratings"]), ("probe", TASKS["ratings"])]


def member_of(task, kind, tiny, **changes):
    known = members.member_class(kind).settings_class(task).model_fields
    settings = {"encoder": tiny("bert"), "language_model": tiny("gpt2"), "precision": "fp32"}
    settings |= {"kind": kind, "lr": 3e-3, "epochs": 4} | changes
    return members.create(task, {name: value for name, value in settings.items() if name in known})


def test_every_file_is_among_the_kinds_that_are_tested():
    tested = {members.member_class(kind).__module__.rpartition(".")[2] for kind in KINDS}
    assert tested == {module.name for module in pkgutil.iter_modules(members._BUILT_IN)} - {"base"}


@pytest.mark.parametrize(
    ("kind", "task"), SUPPORTED, ids=lambda value: getattr(value, "key", value)
)
def test_a_member_fits_saves_loads_and_answers_the_same(kind, task, rows, tiny, tmp_path):
    member, asked = member_of(task, kind, tiny), task.unlabelled(rows)
    member.fit(rows, 0)
    check_fit(member, rows)
    members.save(member, tmp_path)
    first, loaded = member.outputs(asked), members.load(tmp_path)
    # Unfun's networks are stored in half precision.
    assert loaded.outputs(asked) == pytest.approx(first, abs=2e-2 if task.name == "unfun" else 1e-6)
    assert loaded.outputs(asked[::-7]) == pytest.approx(loaded.outputs(asked)[::-7], abs=1e-4)
    assert len(loaded.outputs(asked[:0])) == 0
    assert first[:, 0].std() > 0

    again = member_of(task, kind, tiny)
    again.fit(rows.sample(frac=1, random_state=0), 0)
    assert again.outputs(asked) == pytest.approx(first, abs=1e-5)


@pytest.mark.parametrize("task", [TASKS["unfun"]], ids=["unfun"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_member_learns_a_planted_sign(kind, task, rows, tiny):
    planted = rows.assign(text=rows["text"] + np.where(rows["label"], " , the the the the the", ""))
    member = member_of(task, kind, tiny, pooling="mean")
    member.fit(planted, 0)
    assert np.corrcoef(member.outputs(planted)[:, 0], rows["label"])[0, 1] > 0.5


@pytest.mark.parametrize("task", [EDITS], ids=["edits"])
@pytest.mark.parametrize(("judge_weights", "expected"), [(False, 1.5), (True, 2.45)])
def test_judge_weights_favour_the_grade_of_more_judges(task, rows, tiny, judge_weights, expected):
    few, many = (
        rows[:32].assign(grade=0.0, grades="0"),
        rows[:32].assign(grade=3.0, grades="3" * 15),
    )
    member = member_of(
        task, "pretrained", tiny, judge_weights=judge_weights, epochs=25, batch_size=64
    )
    member.fit(pd.concat([few, many]), 0)
    assert member.outputs(few).mean() == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize("task", [EDITS, TASKS["pairs"]], ids=["edits", "pairs"])
def test_a_rows_weight_counts(task, rows, tiny):
    high, low = (task.taught(rows[:32], np.full(32, score)) for score in (2.0, 0.0))
    found = []
    for weight in (1.0, 1e-3):
        member = member_of(task, "pretrained", tiny, epochs=25, batch_size=64)
        member.fit(pd.concat([high, low.assign(weight=weight)]), 0)
        found.append(member.outputs(high)[:, 0].mean())
    assert found == pytest.approx([0.9, 2], abs=0.25)


def test_the_contrast_head_also_learns_the_order_of_a_pair():
    head = head_class("contrast")(4, ModelSettings(encoder="none"))
    loss = head.loss(torch.tensor([[1.0], [3.0]]), torch.ones(1, 1))
    sides = np.logaddexp(0, [-1, 3]).mean()
    assert loss.item() == pytest.approx(sides + np.logaddexp(0, 3 - 1))


@pytest.mark.parametrize("task", [TASKS["unfun"]], ids=["unfun"])
def test_a_surface_or_probe_penalty_is_the_best_on_validation(task, rows, monkeypatch):
    """Only the weakest penalty can cancel the noise that the two features share."""
    rng = np.random.default_rng(0)
    label = rows.groupby("text")["label"].first()
    noise = pd.Series(rng.normal(0, 3, len(label)), label.index)
    features = pd.DataFrame({"a": label + noise, "b": noise})
    member = members.create(task, {"kind": "surface"})
    monkeypatch.setattr(member, "features", lambda texts: features.loc[texts].to_numpy())
    member.fit(rows, 0)
    assert ((member.outputs(rows)[:, 0] > 0) == rows["label"]).mean() > 0.8


class Fixed(members.BaseMember):
    def __init__(self, task, centre, spread, untrained=0.1):
        super().__init__(task, None)
        self.answer = lambda count, size=spread: centre + size * np.cos(np.arange(count))
        self.untrained = untrained * np.cos(np.arange(128))

    def predict(self, rows):
        self.untrained = self.untrained[: len(rows)]
        return self.answer(len(rows))


@pytest.mark.parametrize(
    ("copies", "centre", "spread", "untrained", "fault"),
    [
        (1, 0.823, 0.002, 0.1, CollapsedError),
        (1, 0.823, 0.002, 0.003, None),
        (8, 0.823, 0.002, 0.003, CollapsedError),
        (8, 0.823, 0.05, 0.1, None),
        (1, 40, 30, 0.1, DivergedError),
        (1, np.nan, 1, 0.1, DivergedError),
    ],
)
def test_a_fit_is_judged_by_its_own_answers(task, rows, copies, centre, spread, untrained, fault):
    member, rows = Fixed(task, centre, spread, untrained), pd.concat([rows] * copies)
    if fault:
        with pytest.raises(fault, match="lower `lr`"):
            check_fit(member, rows)
    else:
        assert check_fit(member, rows) is None


def test_a_model_far_from_its_siblings_is_left_out():
    rng = np.random.default_rng(0)
    truth = rng.normal(1, 0.3, 200)

    def model(noise, fold=None):
        own = {} if fold is None else {"oof": pd.DataFrame(truth[:30], np.arange(30) + 30 * fold)}
        return own | {"test": pd.DataFrame(truth + rng.normal(0, noise, 200))}

    models = {f"fold {n}": model(0.1, n) for n in range(3)} | {
        "good": model(0.1),
        "odd": model(0.3),
    }
    found = screen({"a": models, "b": {}})
    assert set(found.left_out) == {"a/odd", "b"}
    usable = np.mean([own["test"][0] for name, own in models.items() if name != "odd"], axis=0)
    assert found.scores("test").to_dict("list") == {"a": pytest.approx(usable)}
    assert len(found.scores("oof")) == 90


@pytest.mark.parametrize("task", [TASKS["pairs"]], ids=["pairs"])
def test_one_sentence_holds_both_sides_and_keeps_both_edits(task, rows, tiny):
    member = member_of(task, "pretrained", tiny, head="pair", one_sentence=True, max_length=12)
    network, [text] = member.new_network(0), member.settings.texts(task, rows[:1])
    apart, tokens = task.texts(rows[:1])[0], network.tokenise([text])
    assert text[:2] == (f"{apart.first} . {apart.second}", "") and not tokens.types.any()
    read = "".join(text.first[start:end] for start, end in tokens.offsets)
    assert all(rows[f"edit{side}"].iloc[0] in read for side in (1, 2))
    with pytest.raises(ValueError, match="compares two sentences"):
        member_of(task, "pretrained", tiny, one_sentence=True)
