"""run_all.sh with stand-ins for Python and nvidia-smi, so that nothing large is installed."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PINNED = re.search(r"^torch==\S+", (ROOT / "constraints.txt").read_text(), re.M)[0]
PYTHON = """#!/bin/sh
case "$*" in
  "-m venv"*) mkdir -p "$3/bin"; cp -n "$0" "$3/bin/python" 2>/dev/null; true ;;
  "-m pip"*) echo "$*" >>"$LOG"; case "$*" in *absent*) exit 1 ;; esac ;;
esac
"""
FUNNIER = """#!/bin/sh
printf 'ran'; printf '|%s' "$@"; echo
"""
# It notes its arguments, and installs itself.
TINY_PIP = """
import os, pathlib, sys, sysconfig
print(*sys.argv[1:], file=open(os.environ["LOG"], "a"), flush=True)
source = __loader__.get_source(__spec__.name)
pathlib.Path(sysconfig.get_path("purelib"), "pip.py").write_text(source)
"""


@pytest.fixture
def run_all(tmp_path):
    """Returns pip's commands, the messages, and the words of each call of funnier."""
    checkout, tools, log = tmp_path / "a checkout", tmp_path / "tools", tmp_path / "log"
    checkout.mkdir()
    tools.mkdir()
    for name in ("run_all.sh", "setup.cfg", "constraints.txt"):
        shutil.copy(ROOT / name, checkout)

    def run(cards="", python=PYTHON, words=(), **environment):
        smi = f"printf '{cards}\\n'" if cards else "echo 'NVIDIA-SMI has failed'; exit 9"
        scripts = {"nvidia-smi": f"#!/bin/sh\n{smi}", "funnier": FUNNIER}
        for name, text in (scripts | {"python3": python}).items():
            (tools / name).write_text(text)
            (tools / name).chmod(0o755)
        log.write_text("")
        own = {"PATH": f"{tools}:{os.environ['PATH']}", "LOG": str(log), "TORCH_INDEX": "mirror"}
        done = subprocess.run(
            [checkout / "run_all.sh", *words], env=own | environment, capture_output=True, text=True
        )
        calls = [line.split("|")[1:] for line in re.findall(r"^ran\|.*", done.stdout, re.M)]
        assert calls and not done.returncode, done.stderr
        return log.read_text().splitlines(), done.stderr, calls

    return run


@pytest.mark.parametrize(
    ("cards", "build"),
    [
        ("", None),
        ("7.5, 580.82.07", None),
        ("12.0, 590.44", None),
        ("3.7, 470.256.02", None),
        ("7.5, 550.54.15", "cu126"),
        ("7.0, 580.82.07", "cu126"),
        ("6.0, 535.183.01", "cu126"),
        ("9.0, 580.82.07\\n6.1, 580.82.07", "cu126"),
        ("10.0, 575.57.08", "cu129"),
    ],
)
def test_torch_suits_the_card_and_its_driver(run_all, cards, build):
    *torch, package = run_all(cards)[0]
    assert package.endswith("a checkout[dev]") and "constraints.txt" in package
    expected = [["--extra-index-url", f"mirror/{build}", f"{PINNED}+{build}"]] if build else []
    assert [command.split()[-3:] for command in torch] == expected


def test_without_that_build_it_says_so_and_goes_on(run_all):
    commands, messages, _ = run_all("7.0, 535.1", TORCH_INDEX="absent")
    assert f"needs {PINNED}+cu126" in messages and "will use the CPU" in messages
    assert commands[-1].endswith("[dev]")


def test_it_installs_again_only_for_a_card_that_needs_it(run_all):
    machines = ["", "", "7.0, 535.1", "7.0, 535.1", "", "7.0, 535.1"]
    assert [len(run_all(cards)[0]) for cards in machines] == [1, 0, 2, 0, 0, 0]


def test_modules_are_compiled_at_install_only_where_python_would_not_keep_them(run_all):
    assert "--no-compile" in run_all(words=["rate"])[0][0].split()
    assert "--compile" in run_all(PYTHONDONTWRITEBYTECODE="1")[0][0].split()


def test_only_the_plain_command_ends_with_the_ready_model(run_all):
    demo, rate, suggest = run_all()[2]
    assert (demo[0], rate[:2], suggest[:2]) == ("run", ["rate", "ready"], ["suggest", "ready"])
    [quick] = run_all(words=["quick", "--download"])[2]
    assert quick[0] == "run" and quick[-2:] == ["quick", "--download"]


def test_a_first_suggestion_installs_no_extras_until_they_are_needed(run_all):
    words = ["suggest", "ready", "Man bites <dog/>"]
    [package], _, calls = run_all(words=words)
    assert package.endswith("a checkout") and calls == [words]
    later = [run_all(words=own)[0] for own in (words, [], words, [])]
    assert list(map(len, later)) == [0, 1, 0, 0] and later[1][0].endswith("[dev]")


def test_a_python_without_ensurepip_or_pip_gets_pip_from_the_index(run_all, tmp_path):
    name = re.search(r"pip-\d\S+whl", (ROOT / "run_all.sh").read_text())[0].replace("\\", "")
    page = tmp_path / "index.html"
    page.write_text(f'<a href="{(tmp_path / name).as_uri()}#sha256=0">')
    with zipfile.ZipFile(tmp_path / name, "w") as wheel:
        wheel.writestr("pip/__main__.py", TINY_PIP)
    bare = f"""#!/bin/sh
case "$*" in *ensurepip* | "-m pip"*) exit 1 ;; esac
exec {sys.executable} "$@"
"""
    # With the fragment, the address of pip's page names this file.
    commands, *_ = run_all(python=bare, PIP_INDEX_URL=f"{page.as_uri()}#")
    assert commands[0] == "install --quiet --ignore-installed pip"
    assert commands[1].endswith("[dev]")
