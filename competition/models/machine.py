"""What this machine offers: a device, threads and memory. Torch is imported only for a GPU."""

import math
import os
import platform
import re
import subprocess
import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

import psutil

from competition.errors import FunnierError

DeviceName = Literal["auto", "cpu", "cuda", "mps"]

_CHOSEN = "FUNNIER_DEVICE"  # in the environment, so that child processes inherit the choice
_ROOT = Path("/")


@dataclass(frozen=True)
class Machine:
    device: Literal["cpu", "cuda", "mps"]
    precision: Literal["fp32", "bf16", "fp16"]
    """What `auto` trains in."""
    description: str
    note: str = ""
    """Why a GPU that is present is not used."""


def probe() -> Machine:
    return _probe(os.environ.get(_CHOSEN, "auto"))


def choose_device(name: DeviceName) -> None:
    """For this process, and for those that it starts from now on."""
    if name != "auto" and (found := _probe(name)).device != name:
        raise FunnierError(f"--device {name}: {found.note or 'this machine has no such GPU.'}")
    os.environ[_CHOSEN] = name


def limit_threads() -> None:
    """Call before numpy or torch is imported: their thread pools read the environment once."""
    os.environ.setdefault("OMP_NUM_THREADS", str(_usable_cores()))
    # On a busy machine, a thread that spins takes the core from the one that it waits for.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


def available_memory() -> int:
    """The bytes that can still be taken on the device."""
    device = probe().device
    if device == "cpu":
        return max(0, min([psutil.virtual_memory().available, *_memory_under_limits()]))
    import torch

    if device == "mps":
        return torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory()
    torch.cuda.empty_cache()
    return torch.cuda.mem_get_info()[0]


@cache
def _probe(name: str) -> Machine:
    card = _nvidia_card()
    if name == "cpu":
        return _cpu(f"The {card} is not used, because of --device cpu." if card else "")
    # /dev/kfd is an AMD card, which torch also calls "cuda".
    if sys.platform == "linux" and not card and not (_ROOT / "dev/kfd").exists():
        return _cpu()
    import torch

    if torch.backends.mps.is_available():
        return Machine("mps", "fp32", "Apple MPS")
    if obstacle := _cuda_obstacle():
        return _cpu(f"The {card} is not used: {obstacle}" if card else "")
    has_bf16 = torch.cuda.is_bf16_supported(including_emulation=False)
    return Machine("cuda", "bf16" if has_bf16 else "fp16", torch.cuda.get_device_name())


def _cpu(note: str = "") -> Machine:
    facts = _read(_ROOT / "proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", facts)
    threads = os.environ.get("OMP_NUM_THREADS") or _usable_cores()
    description = f"{named[1] if named else platform.machine()} CPU, {threads} thread(s)"
    # Without these instructions bf16 is emulated, and several times slower than fp32.
    has_bf16 = "avx512_bf16" in facts or "amx_bf16" in facts
    return Machine("cpu", "bf16" if has_bf16 else "fp32", description, note)


def _nvidia_card() -> str:
    """Its name, whether or not torch can use it. Empty when there is none."""
    command = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
    with suppress(OSError, subprocess.SubprocessError):
        listed = subprocess.run(command, capture_output=True, text=True, check=True, timeout=30)
        return listed.stdout.partition("\n")[0].strip()
    return "NVIDIA GPU" if (_ROOT / "dev/nvidiactl").exists() else ""


def _cuda_obstacle() -> str:
    """Why torch cannot run on the GPU. Empty when it can."""
    import torch

    build, remedy = f"torch {torch.__version__}", "docs/hardware.md says which torch to install."
    if not torch.backends.cuda.is_built():
        return f"{build} is built without CUDA. {remedy}"
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        if not torch.cuda.is_available():
            if not caught and (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
                return f"CUDA_VISIBLE_DEVICES={visible!r} hides it."
            # Torch gives the driver's complaint only as a warning.
            cause = str(caught[0].message).split(". ")[0] if caught else "it finds no device"
            return f"{build} needs a driver for CUDA {torch.version.cuda} ({cause}). {remedy}"
        major, minor = torch.cuda.get_device_capability()
    # A binary ("sm") runs on later cards of its generation, and PTX ("compute") on any later card.
    built_for = re.findall(r"(sm|compute)_(\d+)", " ".join(torch.cuda.get_arch_list()))
    if built_for and not any(
        int(number) <= 10 * major + minor and (kind == "compute" or int(number) // 10 == major)
        for kind, number in built_for
    ):
        return f"{build} has no code for its compute capability, {major}.{minor}. {remedy}"
    return ""


def _usable_cores() -> int:
    counts = [psutil.cpu_count(logical=False) or os.cpu_count() or 1]
    if hasattr(os, "sched_getaffinity"):
        counts.append(len(os.sched_getaffinity(0)))
    for group in _control_groups("cpu"):
        words = _read(group / "cpu.max", group / "cpu.cfs_quota_us", group / "cpu.cfs_period_us")
        if quota := re.match(r"(\d+)\s+(\d+)", words):
            counts.append(math.ceil(int(quota[1]) / int(quota[2])))
    return min(counts)


def _memory_under_limits() -> Iterator[int]:
    for group in _control_groups("memory"):
        limit = _read(group / "memory.max", group / "memory.limit_in_bytes").strip()
        if limit.isdigit():
            # Not the group's total use: that counts cached files, which give way.
            held = re.findall(r"^(?:anon|total_rss) (\d+)", _read(group / "memory.stat"), re.M)
            yield int(limit) - sum(map(int, held))


def _control_groups(controller: str) -> Iterator[Path]:
    """The folders, of cgroup version 1 or 2, whose limits hold for this process."""
    for line in _read(_ROOT / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = Path(path.lstrip("/"))
            for group in (own, *own.parents):
                yield _ROOT / "sys/fs/cgroup" / (controllers and controller) / group


def _read(*paths: Path) -> str:
    """The text of those that exist."""
    return "".join(path.read_text() for path in paths if os.access(path, os.R_OK))
