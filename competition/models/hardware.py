"""The machine's device and number type, in torch's terms."""

import gc
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import torch
from torch.nn.functional import linear
from torch.overrides import TorchFunctionMode

from competition.models.machine import probe
from competition.models.settings import Precision

_TYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def best_device() -> torch.device:
    return torch.device(probe().device)


def resolved(precision: Precision) -> Precision:
    return probe().precision if precision == "auto" else precision


def number_type(precision: Precision) -> torch.dtype:
    return _TYPES[resolved(precision)]


def fuses_attention(device: torch.device, precision: Precision) -> bool:
    # In bf16 on a CPU, the fused kernel's backward pass is three times slower on short rows.
    return not (device.type == "cpu" and resolved(precision) == "bf16")


def autocast(device: torch.device, precision: Precision) -> torch.autocast:
    kind = number_type(precision)
    reduced = kind != torch.float32
    # A CUDA graph cannot hold autocast's cache, and a weight is used once in a pass anyway.
    return torch.autocast(device.type, kind if reduced else None, reduced, cache_enabled=False)


def fast_products(device: torch.device, precision: Precision) -> AbstractContextManager:
    """In fp32 torch calls MKL, which leaves an AMD's AVX-512 unused. oneDNN is twice as fast."""
    wide = device.type == "cpu" and torch.backends.cpu.get_cpu_capability() == "AVX512"
    return _OneDnnProducts() if wide and resolved(precision) == "fp32" else nullcontext()


class _OneDnnProducts(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.addmm and not kwargs and args[0].ndim == 1:  # GPT-2's linear layers
            func, args = linear, (args[1], args[2].T, args[0])
        if func is linear and args[0].numel():
            return linear(args[0].to_mkldnn(), *args[1:], **kwargs or {}).to_dense()
        return func(*args, **kwargs or {})


def is_out_of_memory(error: RuntimeError) -> bool:
    # MPS, and CUDA outside torch's allocator, raise no error of a type of its own.
    return isinstance(error, torch.OutOfMemoryError) or "out of memory" in str(error)


def release_memory() -> None:
    gc.collect()
    if (device := probe().device) != "cpu":
        torch.get_device_module(device).empty_cache()


@contextmanager
def reproducible(device: torch.device) -> Iterator[None]:
    """CUDA's default attention gradient sums in any order; the CPU's kernels do not."""
    if device.type != "cuda":
        yield
        return
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    before = torch.are_deterministic_algorithms_enabled()
    torch.use_deterministic_algorithms(True)
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(before)


def describe(precision: Precision = "auto") -> str:
    return f"{probe().description}, {resolved(precision)}"
