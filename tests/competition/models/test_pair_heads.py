from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

from competition.members.finetuned import PairClassifier
from competition.models.head import Encoded
from competition.models.heads import ei, ei_fast
from competition.models.network import Network
from competition.models.prediction import predict
from competition.models.settings import ModelSettings
from competition.models.tokens import FIRST, PADDING, SECOND, SPECIAL
from competition.models.training import train
from competition.tasks import PAIRS

WIDTH = 6


def encoded_pairs(lengths):
    torch.manual_seed(0)
    rows = [[SPECIAL, *[FIRST] * a, SPECIAL, *[SECOND] * b, SPECIAL] for a, b in lengths]
    roles = torch.tensor([row + [PADDING] * (14 - len(row)) for row in rows])
    focus = torch.zeros_like(roles, dtype=torch.bool)
    for row, (a, _) in enumerate(lengths):
        focus[row, [1, a + 2]] = True
    return Encoded(torch.randn(len(rows), 14, WIDTH), roles, focus, roles)


def enhanced(own, other):
    """Equations 2 to 6 for one side, a token at a time."""
    rows = []
    for token in own:
        attention = np.exp([token @ partner for partner in other])
        aligned = sum(w * partner for w, partner in zip(attention, other, strict=True))
        aligned = aligned / attention.sum()
        rows.append(np.concatenate([token, aligned, token - aligned, token * aligned]))
    return np.max(rows, axis=0)


def test_the_ei_head_follows_the_equations():
    encoded = encoded_pairs([(3, 5), (6, 2), (1, 1)])
    head = ei.Head(WIDTH, ModelSettings(encoder="none"))
    weight, bias = head.classify.weight.detach().numpy(), head.classify.bias.detach().numpy()
    for hidden, roles, logits in zip(encoded.hidden, encoded.roles, head(encoded), strict=True):
        a, b = hidden[roles == FIRST].numpy(), hidden[roles == SECOND].numpy()
        expected = weight @ np.concatenate([enhanced(a, b), enhanced(b, a)]) + bias
        np.testing.assert_allclose(logits.detach(), expected, atol=1e-5)


@pytest.mark.parametrize("pool_size", [0, 8])
def test_the_fast_head_flips_when_the_sides_swap(pool_size):
    encoded = encoded_pairs([(3, 5), (6, 2)])
    head = ei_fast.Head(WIDTH, ModelSettings(encoder="none", pool_size=pool_size))
    swapped = torch.where(encoded.words, FIRST + SECOND - encoded.roles, encoded.roles)
    logits = head(encoded)
    assert (logits[:, 1] - logits[:, 2]).abs().min() > 1e-3
    torch.testing.assert_close(head(replace(encoded, roles=swapped)), logits[:, [0, 2, 1]])


@pytest.mark.parametrize("module", [ei, ei_fast])
def test_an_empty_text_has_a_finite_loss(module):
    encoded = encoded_pairs([(3, 5)])
    empty = replace(encoded, roles=encoded.roles * 0, focus=encoded.focus & False)
    head = module.Head(WIDTH, ModelSettings(encoder="none"))
    assert head.loss(head(empty), torch.zeros(1, 3)).item() == 0


@pytest.mark.parametrize("head", ["pair", "ei", "ei_fast"])
@pytest.mark.parametrize("family", ["bert", "xlnet", "roberta"])
def test_each_pair_head_fits_its_training_pairs(tiny, sample, family, head):
    pairs = sample.pairs["train"].query("label > 0").drop_duplicates("headline")[:24]
    examples = PairClassifier(encoder="").examples(PAIRS, pairs.assign(weight=1.0))
    settings = ModelSettings(encoder=tiny(family), head=head, epochs=18, batch_size=8, lr=4e-3)
    network = train(partial(Network.create, settings), examples).network
    logits = predict(network, examples.texts)
    assert (logits.argmax(1) == pairs["label"]).mean() > 0.9
    fp32 = settings.model_copy(update={"precision": "fp32"})
    network.settings = fp32
    alone, together = predict(network, examples.texts[:1]), predict(network, examples.texts)
    np.testing.assert_allclose(alone[0], together[0], atol=1e-3)
