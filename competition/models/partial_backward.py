"""A cheaper backward pass: each matrix product sends back only the largest token gradients.

Most of a step's gradient sits on a few tokens, such as those of the edit. Drawing tokens at random
would be unbiased, but its noise multiplies from layer to layer and drowns the lower ones.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D


@contextmanager
def partial_backward(model: nn.Module, share: float) -> Iterator[None]:
    """Passes that start while this holds send back `share` of the tokens in each linear layer."""
    modules = model.modules() if share < 1 else ()
    layers = [layer for layer in modules if isinstance(layer, nn.Linear | Conv1D)]
    for layer in layers:
        vars(layer)["forward"] = partial(_forward, layer, share)
    try:
        yield
    finally:
        for layer in layers:
            del vars(layer)["forward"]


def _forward(layer: nn.Linear | Conv1D, share: float, inputs: Tensor) -> Tensor:
    # A flat input already holds only the tokens that the head reads.
    share = share if inputs.ndim > 2 else 1.0
    return _Product.apply(inputs, layer.weight, layer.bias, isinstance(layer, Conv1D), share)


class _Product(torch.autograd.Function):
    """`flipped` weights are [input, output]. A gradient made the other way round is copied."""

    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None, flipped: bool, share: float
    ) -> Tensor:
        ctx.save_for_backward(inputs, weight)
        ctx.flipped, ctx.share = flipped, share
        return nn.functional.linear(inputs, weight.T if flipped else weight, bias)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weight = ctx.saved_tensors
        rows = gradients[0].flatten(0, -2)
        largest = rows.norm(dim=1).topk(math.ceil(ctx.share * len(rows))).indices
        kept = rows.index_select(0, largest)
        for_inputs = for_weight = for_bias = None
        if ctx.needs_input_grad[0]:
            sent = kept @ (weight.T if ctx.flipped else weight).to(kept.dtype)
            blank = sent.new_zeros(len(rows), sent.shape[1])
            for_inputs = blank.index_copy_(0, largest, sent).view_as(inputs)
        if ctx.needs_input_grad[1]:
            read = inputs.flatten(0, -2).index_select(0, largest).to(kept.dtype)
            for_weight = read.T @ kept if ctx.flipped else kept.T @ read
        if ctx.needs_input_grad[2]:
            for_bias = rows.sum(0)
        return for_inputs, for_weight, for_bias, None, None
