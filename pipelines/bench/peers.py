"""The usual ways to do our work: the stock regression model, on one whole text for each edit."""

import os
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
import transformers

from competition.models import hardware
from competition.models.encoders import TransformerEncoder, plain_tokenizer
from competition.models.forms import edit_texts
from competition.models.optimiser import freeze, weight_groups
from competition.models.prediction import Progress
from competition.models.settings import ModelSettings
from competition.models.tokens import tokenise
from competition.tasks import EDITS

FULL_FORM = "replaced"
_PAPER_LENGTH = 80
_plain = cache(plain_tokenizer)  # making one is no part of a peer's time

Scorer = Callable[[pd.DataFrame, int], Any]
"""Takes edits and a batch size."""


def stock_scorer(settings: ModelSettings) -> tuple[Any, Any]:
    """The transformers regression model on this encoder's weights, and its tokenizer."""
    torch.manual_seed(0)
    encoder = TransformerEncoder.load(
        settings.encoder, pretrained=settings.pretrained, dropout=settings.dropout
    )
    config, tokenizer = encoder.model.config, encoder.hub_tokenizer
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    # The pipeline cannot split XLNet's memories into rows.
    config.update({"num_labels": 1, "pad_token_id": tokenizer.pad_token_id, "use_mems_eval": False})
    model = transformers.AutoModelForSequenceClassification.from_config(config)
    model.base_model.load_state_dict(encoder.model.state_dict(), strict=False, assign=True)
    return model.eval(), tokenizer


def trainer(
    settings: ModelSettings, edits: pd.DataFrame, progress: Progress, style: str
) -> Callable[[pd.DataFrame], np.ndarray]:
    """Train at our rates, and return what scores edits. `style` is tuned, compiled or paper."""

    class Ticks(transformers.TrainerCallback):
        def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
            progress(state.global_step, state.max_steps)

    model, tokenizer = stock_scorer(settings)
    encoder = TransformerEncoder(model.base_model, tokenizer)
    freeze(encoder, settings)
    device, tuned = hardware.best_device(), style != "paper"
    precision = hardware.resolved(settings.precision) if tuned else "fp32"
    encoder.fuse_attention(hardware.fuses_attention(device, precision))
    rows = _encoded(tokenizer, edits, settings.max_length if tuned else _PAPER_LENGTH)
    rows = [row | {"labels": float(y)} for row, y in zip(rows, EDITS.targets(edits), strict=True)]
    # A compiled graph needs one shape: the smallest that holds every text.
    longest = -(-max(len(row["input_ids"]) for row in rows) // 8) * 8
    width = {"tuned": None, "compiled": longest, "paper": _PAPER_LENGTH}[style]
    collator = transformers.DataCollatorWithPadding(
        tokenizer, "max_length" if width else True, width
    )
    groups = weight_groups(model.to(device), encoder, settings)
    with tempfile.TemporaryDirectory() as folder:
        arguments = transformers.TrainingArguments(
            folder,
            num_train_epochs=settings.epochs,
            per_device_train_batch_size=settings.batch_size,
            warmup_steps=settings.warmup,
            max_grad_norm=settings.clip,
            bf16=precision == "bf16",
            fp16=precision == "fp16",
            use_cpu=device.type == "cpu",
            torch_compile_mode="reduce-overhead" if style == "compiled" else None,
            logging_nan_inf_filter=False,
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        arguments._n_gpu = min(arguments.n_gpu, 1)  # it would spread over every card
        optimisers = torch.optim.AdamW(groups, fused=tuned), None
        run = transformers.Trainer(
            model, arguments, collator, rows, callbacks=[Ticks()], optimizers=optimisers
        )
        run.remove_callback(transformers.PrinterCallback)
        run.train()
    run.data_collator = transformers.DataCollatorWithPadding(tokenizer)
    return lambda dev: run.predict(_encoded(tokenizer, dev, settings.max_length)).predictions[:, 0]


def pipeline(settings: ModelSettings) -> Scorer:
    model, tokenizer = stock_scorer(settings)
    model = model.to(hardware.number_type(settings.precision))
    device = hardware.best_device()
    run = transformers.pipeline("text-classification", model, tokenizer=tokenizer, device=device)

    def score(edits: pd.DataFrame, size: int) -> Any:
        texts = [{"text": t.first, "text_pair": t.second} for t in edit_texts(edits, FULL_FORM)]
        return run(texts, batch_size=size, truncation=True, max_length=settings.max_length)

    return score


def onnx_runtime(settings: ModelSettings) -> Scorer:
    """In fp32 on a CPU. The texts are sorted by length, so that little is padding."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or importing it calls home
    import onnxruntime

    model, tokenizer = stock_scorer(settings)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    trial = tokenizer(["cat wins", "a mayor opens a bridge"], ["dog", "cheese"], padding=True)
    names = "input_ids", "attention_mask"
    inputs = {name: torch.tensor(trial[name]) for name in names}
    shapes = {name: dict.fromkeys((0, 1), torch.export.Dim.DYNAMIC) for name in names}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        torch.onnx.export(model, (), path, kwargs=inputs, dynamic_shapes=shapes, verbose=False)
        session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])

    def score(edits: pd.DataFrame, size: int) -> Any:
        rows = _encoded(tokenizer, edits, settings.max_length)
        rows.sort(key=lambda row: len(row["input_ids"]))
        parts = (rows[at : at + size] for at in range(0, len(rows), size))
        batches = (tokenizer.pad(part, return_tensors="np") for part in parts)
        return [session.run(None, {name: batch[name] for name in names}) for batch in batches]

    return score


def _encoded(tokenizer: Any, edits: pd.DataFrame, max_length: int) -> list[dict[str, Any]]:
    # Our truncation, since the tokenizer's own can cut away the edit.
    tokens = tokenise(_plain(tokenizer), edit_texts(edits, FULL_FORM), max_length)
    columns = {"input_ids": tokens.ids, "token_type_ids": tokens.types}
    names = columns.keys() & tokenizer.model_input_names
    return [{n: columns[n][tokens.of_text(at)].tolist() for n in names} for at in range(len(edits))]
