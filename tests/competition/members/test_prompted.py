import pytest
import torch

from competition import members
from competition.models import training
from competition.tasks import TASKS

PROMPTS = {"edits": "{edited}\n{word} -> {edit}", "unfun": "Headline: {text}\nSource:"}


def adapted(task, tiny, **changes):
    settings = {"encoder": tiny("llama"), "lora_rank": 4, "lr": 5e-3, "precision": "fp32"}
    prompt = {"prompt": PROMPTS[task.name]} if task.name in PROMPTS else {}
    return members.create(task, {"kind": "pretrained", **settings, **prompt, **changes})


@pytest.mark.parametrize("task", [TASKS["edits"], TASKS["unfun"]], ids=PROMPTS)
def test_it_trains_on_the_prompts_that_it_answers_from(task, rows, tiny, tmp_path):
    member = adapted(task, tiny, pooling="last")
    asked = member.settings.texts(task, rows)
    assert set(member.settings.examples(task, rows).texts) == set(asked)
    assert all("\n" in text.first and not text.second for text in asked)
    member.fit(rows, 0)
    members.save(member, tmp_path)
    assert members.load(tmp_path).outputs(rows) == pytest.approx(member.outputs(rows), abs=5e-3)


@pytest.mark.parametrize("task", [TASKS["unfun"]], ids=["unfun"])
def test_a_prompt_hides_a_headlines_own_case(task, rows, tiny):
    settings = adapted(task, tiny, title_case=True).settings
    shouted = rows.assign(text=rows["text"].str.upper())
    assert settings.texts(task, shouted) == settings.texts(task, rows)


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("edits", {"prompt": "{original}"}, "needs"),
        ("unfun", {"prompt": "{edit}"}, "cannot fill"),
        ("unfun", {"prompt": None, "title_case": True}, "needs a prompt"),
    ],
)
def test_a_prompt_that_cannot_work_is_refused(name, settings, message, tiny):
    with pytest.raises(ValueError, match=message):
        adapted(TASKS[name], tiny, **settings)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize("task", [TASKS["edits"], TASKS["unfun"]], ids=PROMPTS)
def test_adapters_train_in_a_cuda_graph_as_in_eager_steps(task, rows, tiny, monkeypatch):
    graphed, eager = adapted(task, tiny), adapted(task, tiny)
    graphed.fit(rows, 0)
    monkeypatch.setattr(training, "replays_graphs", lambda network: False)
    eager.fit(rows, 0)
    assert graphed.outputs(rows) == pytest.approx(eager.outputs(rows), abs=5e-3)
