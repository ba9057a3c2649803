"""The device, and the number type that it is fastest in."""

import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from competition.models.settings import Precision


def best_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def uses_bf16(device: torch.device, precision: Precision) -> bool:
    if precision != "auto":
        return precision == "bf16"
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    # Without these instructions bf16 is emulated, and several times slower than fp32.
    found = torch.cpu.get_capabilities()
    return device.type == "cpu" and any(found.get(name) for name in ("avx512_bf16", "amx_bf16"))


def fuses_attention(device: torch.device, precision: Precision) -> bool:
    # In bf16 on a CPU, the fused kernel's backward pass is three times slower on short rows.
    return not (device.type == "cpu" and uses_bf16(device, precision))


def autocast(device: torch.device, precision: Precision) -> torch.autocast:
    # A CUDA graph cannot hold autocast's cache, and a weight is used once in a pass anyway.
    return torch.autocast(
        device.type, torch.bfloat16, enabled=uses_bf16(device, precision), cache_enabled=False
    )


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
    device = best_device()
    if device.type == "cuda":
        name = torch.cuda.get_device_name(device)
    elif device.type == "mps":
        name = "Apple MPS"
    else:
        chip = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
        name = f"{chip} CPU, {torch.get_num_threads()} thread(s)"
    return f"{name}, {'bf16' if uses_bf16(device, precision) else 'fp32'}"
