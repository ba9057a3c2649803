import os
import shutil
import sys
from functools import partial
from pathlib import Path

import pytest

from competition.data.corpus import SAMPLE, load_corpus
from tests.tiny_models import save_tiny_model

FAMILIES = ["bert", "distilbert", "roberta", "modernbert", "gpt2", "xlnet"]


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("FUNNIER_DATA")
    if not folder:
        pytest.skip("FUNNIER_DATA does not name the real data")
    return Path(folder)


@pytest.fixture(scope="session")
def sample():
    return load_corpus(SAMPLE)


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """`tiny("bert")` is the folder of a two-layer model with random weights."""
    root = tmp_path_factory.mktemp("tiny")

    def folder_of(family):
        if not (root / family).exists():
            save_tiny_model(family, root / family)
        return str(root / family)

    return folder_of


@pytest.fixture(params=FAMILIES)
def family(request):
    return request.param


@pytest.fixture
def funnier(capsys, monkeypatch, tmp_path):
    """Runs the command in this process, from an empty folder. Returns all that it printed."""
    from pipelines.cli import main

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")
    # Drawing takes longer than a tiny model's training, and the report has tests of its own.
    monkeypatch.setattr("pipelines.report.charts._svg", lambda axes: "")

    def call(*words, fails=False):
        monkeypatch.setattr(sys, "argv", ["funnier", *map(str, words)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main()
        printed = capsys.readouterr()
        code = stopped.value.code
        assert bool(code) == fails, f"{code}\n{printed.out}{printed.err}"
        return printed.out + printed.err + (code if isinstance(code, str) else "")

    return call


@pytest.fixture
def data(tmp_path):
    """A copy of the sample's Humicroedit files, which a test may change."""
    return Path(shutil.copytree(SAMPLE / "humicroedit", tmp_path / "data"))


@pytest.fixture
def quick(funnier, tiny, data):
    """Runs the `quick` recipe with a tiny encoder, into runs/quick."""
    return partial(funnier, "run", "quick", "--data", data, f"encoder={tiny('roberta')}", "lr=2e-3")


@pytest.fixture
def paper_words(tiny):
    """Overrides that shrink a paper recipe to tiny encoders and one epoch."""
    members = [
        f"pairs.members.{name}.encoder={tiny(name)}" for name in ("bert", "xlnet", "roberta")
    ]
    return [*members, f"pairs.cluster_encoder={tiny('bert')}", "epochs=1", "lr=2e-3"]
