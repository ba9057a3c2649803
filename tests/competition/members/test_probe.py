import numpy as np
import pandas as pd
import pytest
import torch
import transformers

from competition import members
from competition.errors import FunnierError
from competition.models import state_files
from competition.models.examples import Text
from competition.models.prediction import predict
from competition.models.prompts import edit_prompts, text_prompts
from competition.models.settings import ModelSettings
from competition.models.states import state_reader
from competition.ridge_head import Design, fit_ridge_head
from competition.tasks import PAIRS, TASKS, UNFUN

PARTS = ("span", "next", "summary")


def probe_of(task, encoder, **changes):
    return members.create(
        task, {"kind": "probe", "encoder": encoder, "precision": "fp32"} | changes
    )


@pytest.mark.parametrize("name", ["gpt2", "llama", "smollm3", "roberta", "modernbert"])
def test_states_are_those_of_the_whole_stock_model(tiny, name, sample):
    reader = state_reader(ModelSettings(encoder=tiny(name), precision="fp32"), [1, 2], PARTS)
    texts = edit_prompts("Is it funny? {original} : {edit} !", sample.edits["dev"][:12])
    found, tokens = predict(reader, texts), reader.tokenise(texts)
    stock = transformers.AutoModel.from_pretrained(tiny(name))
    for index in range(len(texts)):
        own = tokens.of_text(index)
        with torch.no_grad():
            ids = torch.tensor(tokens.ids[own])[None].long()
            states = torch.cat(stock(ids, output_hidden_states=True).hidden_states[1:]).numpy()
        focus = np.flatnonzero(tokens.focus[own])
        parts = states[:, focus].mean(1), states[:, focus[-1] + 1]
        expected = np.hstack([*parts, states[:, -1 if reader.encoder.causal else 0]])
        np.testing.assert_allclose(found[index], expected, atol=1e-3, rtol=2e-3)


def test_layers_above_the_last_that_is_read_are_not_loaded(tiny):
    settings = ModelSettings(encoder=tiny("smollm3"))
    assert len(state_reader(settings, [1], PARTS).encoder.model.layers) == 1
    with pytest.raises(FunnierError, match="it has 2 layers"):
        state_reader(settings, [3], PARTS)


def test_a_long_text_is_cut_and_its_prompt_is_kept(tiny):
    reader = state_reader(ModelSettings(encoder=tiny("gpt2"), max_length=24), [], PARTS)
    texts = text_prompts("Is {text} funny?", ["the man " * 40])
    read = reader.encoder.tokenizer.decode(reader.tokenise(texts).ids.tolist())
    assert read.startswith("Is the man") and read.endswith(" funny?") and reader.count_cut(texts)


@pytest.mark.parametrize(
    ("task", "prompt", "message"),
    [
        ("edits", "{original} {word}", "needs {edit} or {edited}"),
        ("edits", "{edit} {text}", "cannot fill {text}"),
        ("unfun", "{text.__class__}", "cannot fill"),
        ("unfun", "{text", "expected '}'"),
    ],
)
def test_a_bad_prompt_is_refused(task, prompt, message):
    with pytest.raises(ValueError, match=message.replace("{", r"\{")):
        probe_of(TASKS[task], "any", prompt=prompt)


def test_case_and_braces_in_a_headline_carry_nothing():
    rows = pd.DataFrame({"text": ["MAN DOESN'T {WIN}", "Man doesn't {Win}"]})
    for title_case, expected in ((True, "Man Doesn't {win}"), (False, "man doesn't {win}")):
        [texts] = probe_of(UNFUN, "any", title_case=title_case).settings.texts(UNFUN, rows)
        assert [text.first for text in texts] == [expected] * 2


@pytest.mark.parametrize("task", [PAIRS], ids=["pairs"])
def test_swapping_a_pair_flips_its_score(task, rows, tiny):
    probe = probe_of(task, tiny("gpt2"))
    probe.fit(rows, 0)
    swapped = rows.rename(columns=lambda name: name.translate(str.maketrans("12", "21")))
    assert probe.predict(rows).std() > 0
    assert probe.predict(swapped) == pytest.approx(-probe.predict(rows))


def test_the_head_finds_the_layer_that_holds_the_answer():
    rng = np.random.default_rng(0)
    states = rng.normal(5, 3, (900, 3, 20)).astype(np.float16)
    truth = states[:, 1].astype(float) @ rng.normal(size=20)
    truth = (truth - truth[:600].mean()) / truth.std()
    rows = np.arange(600)
    head = fit_ridge_head(
        states[:600], Design(rows, np.full(600, -1), truth[:600], np.ones(600), rows % 5 == 0)
    )
    assert head.shares[1] > 0.7 and head.penalties[1] < head.penalties[[0, 2]].min()
    scores = np.einsum("tlf,lf->t", states[600:].astype(float), head.weights) + head.bias
    assert np.corrcoef(scores, truth[600:])[0, 1] > 0.99
    assert abs((scores - truth[600:]).mean()) < 0.05


def test_reading_goes_on_after_a_kill_and_only_new_texts_are_read(tmp_path, monkeypatch):
    monkeypatch.setattr(state_files, "_TEXTS_PER_FILE", 2)
    texts, asked = [Text("a" * size) for size in range(1, 7)], []

    def read(some):
        asked.append([len(text.first) for text in some])
        if len(asked) == 2:
            raise KeyboardInterrupt
        return np.array(asked[-1]).reshape(-1, 1, 1)

    with pytest.raises(KeyboardInterrupt):
        state_files.write_states(read, texts[:5], tmp_path, lambda *_: None)
    state_files.write_states(read, texts[4::-1], tmp_path, lambda *_: None)
    found = state_files.read_states(read, texts[::-1], [tmp_path])
    assert found.ravel().tolist() == [6, 5, 4, 3, 2, 1]
    assert asked == [[1, 2], [3, 4], [3, 4], [5], [6]]
