"""Our trainer beside the transformers Trainer: the same model, texts, step size and weights."""

import tempfile
import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from competition.errors import FunnierError
from competition.models import hardware
from competition.models.encoders import TransformerEncoder, plain_tokenizer
from competition.models.forms import edit_examples
from competition.models.network import Network
from competition.models.settings import ModelSettings
from competition.models.tokens import tokenise
from competition.models.training import train
from pipelines.bench.harness import Measured, edits_for, race
from pipelines.engine.memory import recycled_memory

TUNED, COMPILED = "Trainer, tuned", "Trainer, compiled"
FORM = "replaced"
_PAPER_LENGTH = 80


def bench_training(settings: ModelSettings, data: Path | None, steps: int | None) -> dict[str, Any]:
    if not find_spec("accelerate"):
        raise FunnierError("The transformers Trainer needs accelerate: pip install '.[bench]'")
    TransformerEncoder.load(settings.encoder, pretrained=settings.pretrained)
    on_gpu = hardware.best_device().type == "cuda"
    warm, steps = (10, steps or 300) if on_gpu else (2, steps or 10)
    edits = edits_for(data, "train", (warm + steps) * settings.batch_size)
    peer = partial(_trainer, settings, edits, warm)
    contenders = {
        "funnier": partial(_ours, settings, edits, warm),
        TUNED: partial(peer, tuned=True),
        "Trainer, as in the paper": partial(peer, tuned=False),
    }
    if on_gpu:
        contenders[COMPILED] = partial(peer, tuned=True, compiled=True)
    results = race(contenders)
    speed = {name: result["examples_per_second"] for name, result in results.items()}
    ratios = {"ratio": TUNED, "ratio_compiled": COMPILED}
    return {
        "encoder": settings.encoder,
        "hardware": hardware.describe(settings.precision),
        "sample": data is None,
        "steps": steps,
        "examples_per_step": settings.batch_size,
        **{k: round(speed["funnier"] / speed[p], 2) for k, p in ratios.items() if p in speed},
        "contenders": results,
    }


class _Clock:
    """Times the steps after the first `warm`, and the whole job from its creation."""

    def __init__(self, examples_per_step: int, warm: int) -> None:
        self.examples_per_step, self.warm = examples_per_step, warm
        self.started = time.perf_counter()

    def tick(self, step: int, total: int) -> None:
        if step not in (self.warm, total):
            return
        if hardware.best_device().type != "cpu":
            torch.accelerator.synchronize()
        if step == self.warm:
            self.steady = time.perf_counter()
        else:
            examples = (total - self.warm) * self.examples_per_step
            self.speed = examples / (time.perf_counter() - self.steady)

    def result(self) -> Measured:
        seconds = time.perf_counter() - self.started
        return {"examples_per_second": round(self.speed, 2), "job_seconds": round(seconds, 1)}


def _ours(settings: ModelSettings, edits: pd.DataFrame, warm: int) -> Measured:
    clock = _Clock(settings.batch_size, warm)
    with recycled_memory():
        train(partial(Network.create, settings), edit_examples(edits, FORM), progress=clock.tick)
    return clock.result()


def _trainer(
    settings: ModelSettings, edits: pd.DataFrame, warm: int, tuned: bool, compiled: bool = False
) -> Measured:
    from transformers import (
        DataCollatorWithPadding,
        PrinterCallback,
        Trainer,
        TrainerCallback,
        TrainingArguments,
    )

    clock = _Clock(settings.batch_size, warm)

    class Ticks(TrainerCallback):
        def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
            clock.tick(state.global_step, state.max_steps)

    model, tokenizer = stock_scorer(settings)
    model.get_input_embeddings().requires_grad_(settings.train_embeddings)
    examples = edit_examples(edits, FORM)
    # Our truncation, since the tokenizer's own can cut away the edit.
    limit = settings.max_length if tuned else _PAPER_LENGTH
    tokens = tokenise(plain_tokenizer(tokenizer), examples.texts, limit)
    columns = {"input_ids": tokens.ids, "token_type_ids": tokens.types}
    names = columns.keys() & tokenizer.model_input_names
    rows: list[dict[str, Any]] = [
        {name: columns[name][tokens.of_text(at)].tolist() for name in names} | {"labels": grade}
        for at, grade in enumerate(examples.targets[:, 0].tolist())
    ]
    padding: dict[str, Any] = {}
    if compiled or not tuned:
        # A compiled graph needs one shape: the smallest that holds every text.
        longest = -(-int(tokens.lengths.max()) // 8) * 8
        padding = {"padding": "max_length", "max_length": longest if tuned else _PAPER_LENGTH}
    device = hardware.best_device()
    if tuned and not hardware.fuses_attention(device, settings.precision):
        model.set_attn_implementation("eager")
    precision = hardware.resolved(settings.precision) if tuned else "fp32"
    with tempfile.TemporaryDirectory() as folder:
        arguments = TrainingArguments(
            folder,
            num_train_epochs=1,
            per_device_train_batch_size=settings.batch_size,
            learning_rate=settings.lr,
            weight_decay=settings.weight_decay,
            max_grad_norm=settings.clip,
            bf16=precision == "bf16",
            fp16=precision == "fp16",
            use_cpu=device.type == "cpu",
            optim="adamw_torch_fused" if tuned else "adamw_torch",
            torch_compile_mode="reduce-overhead" if compiled else None,
            logging_nan_inf_filter=False,
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        arguments._n_gpu = min(arguments.n_gpu, 1)  # it would spread over every card
        collator = DataCollatorWithPadding(tokenizer, **padding)
        trainer = Trainer(model, arguments, collator, rows, callbacks=[Ticks()])
        trainer.remove_callback(PrinterCallback)
        trainer.train()
    return clock.result()


def stock_scorer(settings: ModelSettings) -> tuple[Any, Any]:
    """The transformers regression model on this encoder's weights, and its tokenizer."""
    from transformers import AutoModelForSequenceClassification

    encoder = TransformerEncoder.load(
        settings.encoder, pretrained=settings.pretrained, dropout=settings.dropout
    )
    config, tokenizer = encoder.model.config, encoder.hub_tokenizer
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    config.update({"num_labels": 1, "pad_token_id": tokenizer.pad_token_id})
    model = AutoModelForSequenceClassification.from_config(config)
    model.base_model.load_state_dict(encoder.model.state_dict(), strict=False, assign=True)
    return model, tokenizer
