import re
from pathlib import Path

import pytest
import transformers

from competition import load
from competition.data.corpus import SAMPLE

TEXT = "Area man wins argument with toaster"


def score_of_the_example(folder, monkeypatch):
    [code] = re.findall(r"```python\n(.*?)```", Path(folder, "README.md").read_text(), re.DOTALL)
    assert len(code.splitlines()) <= 5 and "competition" not in code
    monkeypatch.chdir(folder)
    exec(code, names := {})
    return names["score"]


@pytest.mark.parametrize(
    ("family", "kind", "settings"),
    [
        ("roberta", "transformers", []),
        ("roberta", "transformers", ["pooling=first", "lora_rank=2"]),
        ("bert", "transformers", ["pooling=first", "edits.members.roberta.form=original"]),
        ("distilbert", "transformers", ["pooling=first"]),
        (
            "bert",
            "transformers",
            ["pooling=mean", "edits.stack={on_dev: true, combiners: [ridge]}"],
        ),
        ("bert", "onnx", []),
    ],
)
def test_an_edit_scorer_gives_the_same_answer(
    quick, funnier, tiny, monkeypatch, family, kind, settings
):
    quick(f"encoder={tiny(family)}", *settings)
    funnier("export", "runs/quick", "out", "--format", kind)
    expected = load("runs/quick").score("Man bites <dog/>", "lawyer")
    assert "## Biases" in Path("out/README.md").read_text()
    assert not any(str(Path.cwd()).encode() in path.read_bytes() for path in Path("out").iterdir())
    assert score_of_the_example("out", monkeypatch) == pytest.approx(expected, abs=1e-5)


def test_the_shared_form_gives_the_same_answer_in_any_place(quick, funnier, monkeypatch):
    quick("edits.members.roberta.form=shared", "lora_rank=2")
    refusal = funnier("export", "runs/quick", "out", "--format", "onnx", fails=True)
    assert "--format transformers" in refusal
    code = funnier("export", "runs/quick", "out").partition("\n\n")[2]
    model = load(Path("runs/quick").absolute())
    monkeypatch.chdir("out")
    for given in [
        ("Man bites ", "dog", "lawyer", ""),
        ("", "Mayor", "Xylophonist", " opens a bridge"),
        ("Mayor of ", "New Zembla", "cheese", " wins"),
    ]:
        exec(re.sub('"Man bites .*', repr(given), code), names := {})
        expected = model.score("{}<{}/>{}".format(*given[:2], given[3]), given[2])
        assert names["score"] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("labels", [("yes", "no"), (250, 10, 120)])
def test_a_text_model_gives_the_same_answer(funnier, tiny, monkeypatch, labels):
    rows = (f"Mayor {n} opens bridge {n * n},{labels[n % len(labels)]}\n" for n in range(40))
    Path("own.csv").write_text("text,label\n" + "".join(rows))
    funnier("run", "texts", "--data", "own.csv", f"encoder={tiny('roberta')}", "lr=2e-3")
    funnier("export", "runs/texts", "out")
    expected = load("runs/texts").score(TEXT)
    assert score_of_the_example("out", monkeypatch) == pytest.approx(expected, rel=1e-4)


def test_an_unfun_model_reads_any_case_alike(funnier, tiny, monkeypatch):
    Path("mine.yaml").write_text(
        f"unfun: {{members: {{m: {{encoder: {tiny('roberta')}, setups: [ours], pooling: mean}}}}}}"
    )
    funnier("run", "mine.yaml", "--data", SAMPLE)
    funnier("export", "runs/mine", "out")
    expected = load("runs/mine").score(TEXT.upper() + "!")
    assert score_of_the_example("out", monkeypatch) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("settings", [[], ["lora_rank=2"]])
@pytest.mark.parametrize("name", ["bert", "roberta"])
def test_a_pipeline_cannot_guess_with_a_random_head(quick, funnier, tiny, name, settings):
    quick(f"encoder={tiny(name)}", *settings)
    funnier("export", "runs/quick", "out")
    for folder in ("runs/quick/model/edits/0-0", "out"):
        with pytest.raises((ValueError, RuntimeError, IndexError, OSError)):
            transformers.pipeline("text-classification", folder)(TEXT)


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        (["edits.members.roberta.form=arrow"], "form=replaced"),
        (["edits.members.roberta.form=shared", "encoder={bert}"], "form=replaced"),
        (["head=grades"], "head=score"),
        (["edits.full_runs=2", "keep_members=true"], "`edits.student`"),
        (["encoder={modernbert}"], "--format onnx"),
        (["encoder={gpt2}"], "encoder=FacebookAI/roberta-base"),
    ],
)
def test_a_refusal_names_the_setting_that_can(quick, funnier, tiny, settings, advice):
    quick(*(re.sub(r"{(\w+)}", lambda name: tiny(name[1]), word) for word in settings))
    assert advice in funnier("export", "runs/quick", "out", fails=True)
    assert not Path("out").exists()
    assert "in the way" in funnier("export", "runs/quick", "runs", fails=True)
