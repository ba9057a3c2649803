"""A scorer's weights in the stock classes of transformers, or as an ONNX graph."""

import copy
import logging
import warnings
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from competition.errors import FunnierError
from competition.exporting.scorer import Scorer

# The two linear layers of each family's classifier, with a tanh or a ReLU between them.
_CLASSIFIERS = {
    "bert": ("bert.pooler.dense", "classifier"),
    "roberta": ("classifier.dense", "classifier.out_proj"),
    "xlm-roberta": ("classifier.dense", "classifier.out_proj"),
    "distilbert": ("pre_classifier", "classifier"),
}
# Within this share of its range, tanh is a straight line to a millionth.
_SMALL = 1e-4


def write_transformers(scorer: Scorer, folder: Path) -> None:
    """A sequence classifier for `pooling=first`; else a token classifier, whose mean is ours."""
    config = copy.deepcopy(scorer.encoder.model.config)
    if (family := config.model_type) not in _CLASSIFIERS:
        raise FunnierError(
            f"transformers has no linear classifier for {family}. Use --format onnx, or train "
            f"with an encoder of one of these families: {', '.join(_CLASSIFIERS)}."
        )
    is_regression = scorer.task.is_regression
    label = "score" if is_regression else "satire" if scorer.task.name == "unfun" else "yes"
    config.id2label, config.label2id = {0: label}, {label: 0}
    config.problem_type = "regression" if is_regression else "multi_label_classification"
    first, second = _CLASSIFIERS[family]
    if scorer.pooling == "first":
        model = transformers.AutoModelForSequenceClassification.from_config(config)
        _pass_through(
            scorer, model.get_submodule(first), model.get_submodule(second), family == "distilbert"
        )
    else:
        model = transformers.AutoModelForTokenClassification.from_config(config)
        model.classifier.load_state_dict({"weight": scorer.weight, "bias": scorer.bias})
    model.base_model.load_state_dict(scorer.encoder.model.state_dict(), strict=False)
    weights = model.state_dict()
    # A sequence classifier would fill this layer at random. Its wrong shape makes that an error.
    weights.setdefault(f"{first}.weight", torch.zeros(1))
    model.save_pretrained(folder, state_dict=weights)
    if scorer.pooling != "first":
        model.config.architectures = None  # or a pipeline of any task falls back on this class
        model.config.save_pretrained(folder)
    scorer.tokenizer().save_pretrained(folder)


@torch.no_grad()
def _pass_through(scorer: Scorer, first: nn.Linear, second: nn.Linear, has_relu: bool) -> None:
    """One unit carries the score, and one its negative: f(x) - f(-x) is linear for both."""
    for weight in (*first.parameters(), *second.parameters()):
        weight.zero_()
    scale = _SMALL / (float(scorer.weight.norm()) or 1.0)
    first.weight[:2] = torch.cat([scorer.weight, -scorer.weight]) * scale
    second.weight[0, :2] = torch.tensor([1.0, -1.0]) / (scale if has_relu else 2 * scale)
    second.bias.copy_(scorer.bias)


class _TokenScores(nn.Module):
    def __init__(self, scorer: Scorer) -> None:
        super().__init__()
        self.model, self.names = scorer.encoder.model, scorer.inputs
        self.weight, self.bias = nn.Parameter(scorer.weight[0]), nn.Parameter(scorer.bias)

    def forward(self, inputs: list[Tensor]) -> Tensor:
        given = dict(zip(self.names, inputs, strict=True))
        return self.model(**given).last_hidden_state @ self.weight + self.bias


def write_onnx(scorer: Scorer, folder: Path) -> None:
    """The graph gives each token a score, of which ours is the mean over the pooled ones."""
    if scorer.form == "shared":
        raise FunnierError(
            "The form shared needs a mask and positions that the ONNX graph does not take. Use "
            "--format transformers, or train with `form: replaced` in the recipe."
        )
    if not find_spec("onnxscript"):
        raise FunnierError("--format onnx needs: pip install '.[onnx]'")
    tokenizer = scorer.tokenizer()
    trial = tokenizer(["cat wins", "a mayor opens a bridge"], padding=True, return_tensors="pt")
    inputs: Any = ([trial[name] for name in scorer.inputs],)
    shapes = ([dict.fromkeys((0, 1), torch.export.Dim.DYNAMIC) for _ in scorer.inputs],)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            _TokenScores(scorer).eval(),
            inputs,
            input_names=scorer.inputs,
            output_names=["scores"],
            dynamic_shapes=shapes,
            verbose=False,
        )
    assert program
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with this machine's paths
    folder.mkdir(parents=True, exist_ok=True)
    program.save(folder / "model.onnx")
    tokenizer.save_pretrained(folder)
