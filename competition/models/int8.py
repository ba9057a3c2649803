"""8-bit matrix products, for faster prediction on a CPU."""

from contextlib import ExitStack

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from competition.data.corpus import SAMPLE
from competition.data.humicroedit import read_edits
from competition.errors import FunnierError
from competition.models.forms import edit_texts
from competition.models.network import Network
from competition.models.prediction import predict

# With 8-bit weights, a CPU without VNNI overflows its 16-bit partial sums.
_WEIGHT_STEPS = 63
_INPUT_STEPS = 127
_CALIBRATION_TEXTS = 20


def quantise(network: Network) -> None:
    """Swap the encoder's linear layers, in place. The network can no longer train or be saved."""
    if network.device.type != "cpu" or not torch.backends.mkldnn.is_available():
        raise FunnierError("int8 needs a CPU with oneDNN and no GPU; leave the precision on auto.")
    if any(weight.dtype != torch.float32 for weight in network.parameters()):
        raise FunnierError("int8 is not for a frozen model of half precision; try bf16.")
    network.set_precision("fp32")
    layers = {
        name: module
        for name, module in network.encoder.named_modules()
        if isinstance(module, nn.Linear | Conv1D)
    }
    for name, inputs in _typical_inputs(network, layers).items():
        layer = layers.pop(name)
        weight = layer.weight.data.T if isinstance(layer, Conv1D) else layer.weight.data
        network.encoder.set_submodule(name, _Int8Linear(weight, layer.bias, *inputs))


class _Int8Linear(nn.Module):
    """Each token has its own scale, so a score does not depend on the rest of its batch."""

    def __init__(self, weight: Tensor, bias: Tensor | None, mean: Tensor, spread: Tensor) -> None:
        super().__init__()
        # A few input features are far larger than the rest. Their mean moves into the bias, and
        # half of their size into the weights (SmoothQuant), which leaves more steps for the others.
        smoothing = (
            spread.clamp(min=spread.median()) / weight.abs().amax(0).clamp(min=1e-5)
        ).sqrt()
        self.factor, self.offset = 1 / smoothing, -mean / smoothing
        self.constant = weight @ mean + (0 if bias is None else bias.data)
        weight = weight * smoothing
        self.scales = weight.abs().amax(1).clamp(min=1e-12) / _WEIGHT_STEPS
        self.zeros = torch.zeros(len(weight), dtype=torch.int64)
        steps = weight.div_(self.scales[:, None]).round_().to(torch.int8).contiguous()
        self.packed = torch.ops.onednn.qlinear_prepack(steps, [1024, weight.shape[1]])

    def forward(self, inputs: Tensor) -> Tensor:
        rows = torch.addcmul(self.offset, inputs.flatten(0, -2), self.factor)
        largest = torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True))
        scale = largest.clamp_(min=1e-12) / _INPUT_STEPS
        steps = rows.mul_(1 / scale).add_(128.5).to(torch.uint8)
        product = torch.ops.onednn.qlinear_pointwise(
            *(steps, 1.0, 128, self.packed, self.scales, self.zeros),
            *(None, 1.0, 0, torch.float32, "none", [], ""),
        )
        outputs = torch.addcmul(self.constant, product, scale, out=product)
        return outputs.view(*inputs.shape[:-1], -1)


def _typical_inputs(
    network: Network, layers: dict[str, nn.Module]
) -> dict[str, tuple[Tensor, Tensor]]:
    """The mean and the spread of each layer's input features, on a few of the sample's edits."""
    found = {}

    def watch(name: str, inputs: Tensor) -> None:
        rows = inputs.flatten(0, -2)
        found[name] = rows.mean(0), (rows - rows.mean(0)).abs().amax(0).clamp(min=1e-5)

    edits = read_edits(SAMPLE / "humicroedit/subtask-1/train.csv").drop_duplicates("headline")
    with ExitStack() as hooks:
        for name, layer in layers.items():
            hook = layer.register_forward_pre_hook(lambda _, given, n=name: watch(n, given[0]))
            hooks.enter_context(hook)
        predict(network, edit_texts(edits[:_CALIBRATION_TEXTS], "replaced"))
    return found
