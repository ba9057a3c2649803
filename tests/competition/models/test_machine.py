import os
import pickle
import subprocess
import sys
import warnings

import psutil
import pytest
import torch

from competition.errors import FunnierError
from competition.models import machine
from competition.models.machine import available_memory, choose_device, limit_threads, probe

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="imitates a Linux machine")
CUDA_13 = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120", "compute_120"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """Writes the files of a machine that has 64 cores, and no GPU yet."""

    def write(contents):
        for name, text in contents.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text + "\n")
            (tmp_path / name).chmod(0o755)

    monkeypatch.setattr(machine, "_ROOT", tmp_path)
    monkeypatch.setattr(os, "environ", {"PATH": str(tmp_path / "bin")})
    monkeypatch.setattr(psutil, "cpu_count", lambda logical: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(128))
    machine._probe.cache_clear()
    yield write
    machine._probe.cache_clear()


@pytest.fixture
def card(files, monkeypatch):
    def install(name, capability, built=True):
        files({"bin/nvidia-smi": f"#!/bin/sh\necho {name}"})
        monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: built)
        monkeypatch.setattr(torch.version, "cuda", "13.0")
        monkeypatch.setattr(torch.cuda, "is_available", lambda: built)
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: CUDA_13)
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda: name)
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: capability)
        monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: capability >= (8, 0))

    return install


@pytest.mark.parametrize(("flags", "precision"), [("avx2", "fp32"), ("avx2 amx_bf16", "bf16")])
def test_a_cpu_takes_bf16_only_where_it_has_the_instructions(files, flags, precision):
    files({"proc/cpuinfo": f"model name\t: Xeon\nflags\t: {flags}"})
    expected = machine.Machine("cpu", precision, "Xeon CPU, 64 thread(s)", "")
    assert pickle.loads(pickle.dumps(probe())) == expected


@pytest.mark.parametrize(
    ("capability", "precision"), [((7, 5), "fp16"), ((8, 9), "bf16"), ((13, 0), "bf16")]
)
def test_a_gpu_without_bf16_takes_fp16(card, capability, precision):
    card("Card", capability)
    assert probe() == machine.Machine("cuda", precision, "Card", "")


def assert_unused(cause):
    assert probe().device == "cpu"
    assert "Card is not used" in probe().note and cause in probe().note
    with pytest.raises(FunnierError, match=cause):
        choose_device("cuda")


@pytest.mark.parametrize("capability", [(6, 0), (7, 0)])
def test_a_card_that_torch_has_no_code_for_is_named(card, capability):
    card("Card", capability)
    assert_unused(f"compute capability, {capability[0]}.0")


def test_a_torch_without_cuda_is_named(card):
    card("Card", (8, 0), built=False)
    assert_unused("built without CUDA")


def test_an_old_driver_is_named(card, monkeypatch):
    card("Card", (8, 0))
    complaint = "The NVIDIA driver on your system is too old (found version 12040). Please update"
    monkeypatch.setattr(torch.cuda, "is_available", lambda: warnings.warn(complaint, stacklevel=1))
    assert_unused("too old")


def test_a_hidden_card_is_named(card, monkeypatch):
    card("Card", (8, 0))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    assert_unused("CUDA_VISIBLE_DEVICES")


def test_the_chosen_device_holds_until_the_next_choice(card):
    card("Card", (8, 0))
    choose_device("cpu")
    assert probe().device == "cpu" and "--device cpu" in probe().note
    with pytest.raises(FunnierError, match="--device mps: this machine has no such GPU"):
        choose_device("mps")
    choose_device("auto")
    assert probe().device == "cuda"


@pytest.mark.parametrize(
    ("groups", "limits", "threads"),
    [
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/job/step", {"job/cpu.max": "400000 100000", "job/step/cpu.max": "max 100000"}, 4),
        ("2:cpu,cpuacct:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100"}, 64),
        ("2:cpu,cpuacct:/a", {"cpu/cpu.cfs_quota_us": "50", "cpu/cpu.cfs_period_us": "100"}, 1),
    ],
)
def test_threads_keep_to_the_quota(files, groups, limits, threads):
    files({"proc/self/cgroup": groups} | {f"sys/fs/cgroup/{k}": v for k, v in limits.items()})
    limit_threads()
    assert os.environ["OMP_NUM_THREADS"] == str(threads)


def test_threads_keep_to_the_affinity(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {3, 7})
    limit_threads()
    assert os.environ["OMP_NUM_THREADS"] == "2"


def test_the_users_thread_settings_win():
    own = {"OMP_NUM_THREADS": "5", "OMP_WAIT_POLICY": "ACTIVE"}
    os.environ.update(own)
    limit_threads()
    assert own.items() <= os.environ.items()


def test_idle_threads_use_no_time(monkeypatch):
    monkeypatch.undo()
    script = """
from competition.models.machine import limit_threads
limit_threads()
import time, torch
values = torch.ones(100_000).add_(1)
time.sleep(0.3)
started = time.process_time()
for _ in range(100):
    values.add_(1)
    time.sleep(0.005)
print(time.process_time() - started)
"""
    environment = {k: v for k, v in os.environ.items() if "OMP_" not in k}
    environment["OMP_NUM_THREADS"] = "2"
    assert float(subprocess.check_output([sys.executable, "-c", script], env=environment)) < 0.06


@pytest.mark.parametrize(
    ("groups", "limit", "use"),
    [("0::/", "memory.max", "anon"), ("4:memory:/", "memory/memory.limit_in_bytes", "total_rss")],
)
def test_memory_keeps_to_the_containers_limit(files, groups, limit, use):
    assert available_memory() > 10**6
    limit = f"sys/fs/cgroup/{limit}"
    stat = limit.rpartition("/")[0] + "/memory.stat"
    files({"proc/self/cgroup": groups, limit: "5000", stat: f"file 3000\n{use} 1000"})
    assert available_memory() == 4000


def test_a_machine_without_a_gpu_is_known_without_torch_or_numpy(tmp_path, monkeypatch):
    monkeypatch.undo()
    script = f"""
import sys
from competition.models import machine
machine._ROOT = machine.Path({str(tmp_path)!r})
machine.limit_threads(), machine.choose_device("auto"), machine.available_memory()
print(machine.probe().device, *{{"torch", "numpy"}} & set(sys.modules))
"""
    environment = os.environ | {"PATH": ""}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed == "cpu\n"
