"""A saved model as files that transformers, or ONNX Runtime, runs with no code of ours."""

from pathlib import Path
from typing import Literal

from competition.exporting.examples import example
from competition.exporting.scorer import scorer_of
from competition.exporting.writers import write_onnx, write_transformers
from competition.predictor import Predictor
from competition.saved_model import CARD

Format = Literal["transformers", "onnx"]


def export(model: Predictor, folder: Path, kind: Format, part: str | None = None) -> str:
    """Writes the model and its card into `folder`, and returns the example that uses it."""
    scorer = scorer_of(model, part)
    (write_onnx if kind == "onnx" else write_transformers)(scorer, folder)
    code, own = example(scorer, kind), model.folder / CARD
    card = own.read_text("utf-8") if own.exists() else "# A model of humour, made by funnier\n"
    use = f"## Use\n\nFrom this folder:\n\n```python\n{code}```\n\n{scorer.caveats}\n"
    (folder / CARD).write_text(f"{card}\n{use}", encoding="utf-8")
    return code
