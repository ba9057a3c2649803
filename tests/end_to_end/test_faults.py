import random
import shutil
import signal

import pytest

from competition.data.corpus import SAMPLE
from competition.files import checksums
from tests.end_to_end import interrupted


@pytest.fixture(scope="module")
def command(tiny):
    data = SAMPLE / "humicroedit"
    words = f"encoder={tiny('roberta')}", "epochs=2", "dropout=0.1", "edits.cv_folds=1"
    return lambda out: ["run", "quick", "--data", data, "--out", out, *words]


def results(folder):
    """The submissions and the model. The other files hold timings."""
    found = {k: v for k, v in checksums(folder).items() if k.startswith(("task-", "model/"))}
    assert len(found) > 5
    return found


@pytest.fixture(scope="module")
def finished(command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    assert interrupted.finish(command(folder / "out"), folder / "log") == 0
    return folder / "out"


@pytest.fixture
def unbroken(finished):
    return results(finished)


@pytest.mark.parametrize("seed", [0, 1])
def test_a_run_killed_again_and_again_ends_like_an_unbroken_one(command, unbroken, tmp_path, seed):
    """Each kill comes just before a seeded write or rename, so most fall inside a save."""
    draw, out, log = random.Random(seed), tmp_path / "killed", tmp_path / "log"
    for attempt in range(20):
        code = interrupted.finish(command(out), log, kill_at=draw.randint(6, 16) + 5 * attempt)
        if code != -signal.SIGKILL:
            break
    assert (code, attempt >= 3) == (0, True), log.read_text()
    assert results(out) == unbroken
    assert not list(out.rglob("*.work"))


def test_two_runs_on_one_folder_do_not_corrupt_it(command, unbroken, tmp_path):
    children = [interrupted.start(command(tmp_path / "out"), tmp_path / name) for name in "ab"]
    for child in children:
        child.join(120)
    assert [child.exitcode for child in children] == [0, 0]
    assert results(tmp_path / "out") == unbroken


@pytest.mark.parametrize("words", [["seed=1"], ["seed=1", "epochs=1"], ["description=new"]])
def test_a_full_disk_gives_a_message_and_keeps_what_was_there(command, finished, tmp_path, words):
    """A limit on file size stands in for the disk: in a checkpoint, a model, and the outputs."""
    out, log = shutil.copytree(finished, tmp_path / "out"), tmp_path / "log"
    assert interrupted.finish([*command(out), *words], log, file_size=100_000) == 1
    assert "Error: " in log.read_text() and "Traceback" not in log.read_text()
    assert results(out) == results(finished)


def test_an_unwritable_folder_gives_a_message(quick, tmp_path):
    (tmp_path / "file").write_text("mine")
    assert "Not a directory" in quick("--out", tmp_path / "file/run", fails=True)
