import numpy as np
import pandas as pd
import pytest
import torch
from scipy.spatial.distance import jensenshannon

from competition.analysis.attention import edit_finding_rates, survey, word_attention
from competition.analysis.perturbation import masking_flips, replacement_attention
from competition.analysis.words import word_of_tokens
from competition.data.word_diff import changed_words
from competition.models.encoders import TransformerEncoder
from competition.models.examples import Text
from competition.models.network import Network
from competition.models.prediction import predict
from competition.models.settings import ModelSettings

PAIRS = pd.DataFrame(
    [
        ("the goose in the town", "the man in the town"),
        ("the goose in the town", "the goose in town"),
        ("mayor's zqxv wins, again", "mayor's team wins, again"),
        ("the dog in the town", "the man in the town"),
        ("man wins", "local man wins"),
        ("new city, of the man", "new city, the of man"),
    ],
    columns=["funny", "serious"],
)
TEXTS = sorted({*PAIRS["funny"], *PAIRS["serious"]})


def network_of(folder, seed=None):
    torch.manual_seed(seed or 0)
    encoder = TransformerEncoder.load(folder, pretrained=seed is None, eager=True)
    settings = ModelSettings(encoder=folder, head="single", pooling="mean", precision="fp32")
    return Network(encoder, settings)


def plain_attention(network, text):
    """[layer, head, query, key] from transformers alone."""
    ids = torch.tensor([network.encoder.tokenizer.encode(text).ids], device=network.device)
    with torch.no_grad():
        return (
            torch.cat(network.encoder.model(ids, output_attentions=True).attentions).cpu().numpy()
        )


def distance(p, q, base=None, power=1):
    return (jensenshannon(p.astype(float), q.astype(float), base, axis=3) ** power).mean(2)


def test_pieces_spell_their_words(tiny, family):
    text = "mayor's zqxv wins, again"
    tokens = network_of(tiny(family)).tokenise([Text(text)])
    words = word_of_tokens(tokens, 0, text)
    spans = [tokens.offsets[words == word] for word in range(4)]
    assert [text[span.min() : span.max()].strip() for span in spans] == text.split()
    assert words[-1] == -1


@pytest.mark.parametrize("name", ["bert", "distilbert", "roberta", "modernbert"])
def test_survey_equals_the_equations_on_each_text_alone(tiny, name):
    before, after = network_of(tiny(name)), network_of(tiny(name), seed=1)
    found = survey({"before": before, "after": after}, PAIRS, TEXTS, (1, 0), "before")["after"]
    own = {text: plain_attention(after, text) for text in TEXTS}
    both = [(own[text], plain_attention(before, text)) for text in TEXTS]
    drift = np.array([distance(*sides) for sides in both])
    assert found["drift"] == pytest.approx(drift.mean(2), abs=1e-4)
    assert found["drift by head"] == pytest.approx(drift.mean(0), abs=1e-4)
    bits = np.array([distance(*sides, base=2, power=2) for sides in both])
    assert found["drift divergence"] == pytest.approx(bits.mean(2), abs=1e-5)
    for row, (funny, serious) in zip(found["contrast"], PAIRS.to_numpy(), strict=True):
        if own[funny].shape == own[serious].shape:
            assert row == pytest.approx(distance(own[funny], own[serious]).mean(1), abs=1e-3)
        else:
            assert np.isnan(row).all()
    assert found["positions"][:, 3] == pytest.approx(
        [own[t][..., 0].mean() for t in TEXTS], abs=1e-5
    )

    received = dict(word_attention(after, TEXTS))
    assert received[TEXTS[0]].sum(2) == pytest.approx(own[TEXTS[0]][..., 1:-1].mean(2).sum(2), 1e-4)
    assert found["head"] == pytest.approx(np.concatenate([received[t][1, 0] for t in TEXTS]), 1e-4)
    for index, text in enumerate(TEXTS):
        inner = received[text].mean((0, 1))[1:-1]
        another = inner.mean() if len(inner) else np.nan
        assert found["positions"][index, 2] == pytest.approx(another, 1e-4, nan_ok=True)
        words = word_of_tokens(after.tokenise([Text(text)]), 0, text)
        assert found["top"][index] == words[own[text][1, 0].mean(0).argmax()]
    edited = [0, 1, 2, 3, 5]
    edits = [(f, list(changed_words(f, s)[0])) for f, s in PAIRS.to_numpy()[edited]]
    on_edits = [received[funny][..., edit].mean(2) for funny, edit in edits]
    assert found["chunks"][0] == pytest.approx(np.mean(on_edits, axis=0), 1e-4)
    right = [np.isin(received[funny].argmax(2), edit) for funny, edit in edits]
    assert edit_finding_rates(after, PAIRS) == pytest.approx(np.mean(right, axis=0))
    replaced = replacement_attention(after, PAIRS, (1, 0), seed=0)
    assert replaced[edited, 0] == pytest.approx([values[1, 0] for values in on_edits], 1e-4)
    assert np.isnan(replaced[4]).all() and (replaced[edited, 0] != replaced[edited, 1]).any()


def test_masking_equals_writing_the_mask_token(tiny):
    network = network_of(tiny("bert"))
    network.encoder.tokenizer.encode_special_tokens = False
    words = ["the", "man", "in", "the", "town"]
    variants = [words, *([*words[:at], "[MASK]", *words[at + 1 :]] for at in range(5))]
    logits = predict(network, [Text(" ".join(variant)) for variant in variants])[:, 0]
    middle = float(np.median(logits))
    network.head.linear.bias.data -= middle
    flipped = (logits[1:] > middle) != (logits[0] > middle)
    assert 0 < flipped.sum() < 5
    shares = masking_flips(network, PAIRS)
    assert shares[0, 1].tolist() == [flipped[1], np.delete(flipped, 1).mean()]
    assert np.isnan(shares[4, 0, 0])
