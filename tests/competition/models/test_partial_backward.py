import numpy as np
import pytest
import torch
from torch import nn
from transformers.pytorch_utils import Conv1D

from competition.models.forms import edit_examples
from competition.models.network import Network
from competition.models.partial_backward import partial_backward
from competition.models.settings import ModelSettings


def gradients(layer, inputs, arriving, share):
    with partial_backward(layer, share):
        outputs = layer(inputs)
    return outputs, *torch.autograd.grad(outputs, [inputs, layer.weight, layer.bias], arriving)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("make", [lambda: nn.Linear(5, 7), lambda: Conv1D(7, 5)])
def test_a_layer_learns_from_its_largest_token_gradients_alone(make, seed):
    torch.manual_seed(seed)
    layer, inputs = make(), torch.randn(3, 4, 5, requires_grad=True)
    arriving = torch.randn(3, 4, 7)
    sizes = arriving.norm(dim=2, keepdim=True)
    largest = arriving * (sizes >= sizes.flatten().sort().values[-3])
    *found, bias = gradients(layer, inputs, arriving, 0.25)
    torch.testing.assert_close(found, list(gradients(layer, inputs, largest, 1)[:3]))
    torch.testing.assert_close(bias, arriving.sum((0, 1)))


def test_keeping_every_token_gives_the_exact_gradient_and_leaves_no_trace(tiny, family, sample):
    network = Network.create(ModelSettings(encoder=tiny(family), precision="fp32"))
    texts = edit_examples(sample.edits["train"][:8], "replaced").texts
    batch = network.batch(network.tokenise(texts), np.arange(8))

    def gradient(share):
        with partial_backward(network.encoder, share):
            loss = network(batch).square().mean()
        return torch.autograd.grad(loss, list(network.parameters()), materialize_grads=True)

    exact = gradient(1)
    torch.testing.assert_close(gradient(0.9999), exact, atol=1e-5, rtol=1e-3)
    gradient(0.1)
    torch.testing.assert_close(gradient(1), exact)
