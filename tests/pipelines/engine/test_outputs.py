import shutil

import pytest

from competition.errors import FunnierError
from pipelines.engine.outputs import Outputs


def publish(folder, files, key="", supersedes=True, is_recognised=False):
    with Outputs(folder, "run", files, is_recognised).publishing(
        key, lambda _: supersedes
    ) as staged:
        for name, text in files.items():
            (staged / name).parent.mkdir(exist_ok=True)
            (staged / name).write_text(text)


def visible(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".funnier" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def test_our_files_are_replaced_and_the_users_stay(tmp_path):
    publish(tmp_path, {"a": "1", "sub/b": "1", "sub/c": "1"})
    (tmp_path / "sub/notes").write_text("mine")
    (tmp_path / "sub/c").write_text("mine now")
    publish(tmp_path, {"a": "2"})
    assert visible(tmp_path) == {"a": "2", "sub/notes": "mine", "sub/c": "mine now"}


@pytest.mark.parametrize("published_before", [False, True])
def test_a_file_that_we_did_not_write_is_never_replaced(tmp_path, published_before):
    if published_before:
        publish(tmp_path, {"b": "1"})
    (tmp_path / "b").write_text("mine")
    with pytest.raises(FunnierError, match="in the way"):
        Outputs(tmp_path, "run", ["b"]).check()
    with pytest.raises(FunnierError, match="in the way"):
        publish(tmp_path, {"a": "2", "b": "2"})
    assert visible(tmp_path) == {"b": "mine"}


def test_a_failure_publishes_nothing(tmp_path):
    publish(tmp_path, {"a": "1"}, key="first")
    with pytest.raises(RuntimeError), Outputs(tmp_path, "run", []).publishing("second") as staged:
        (staged / "a").write_text("2")
        raise RuntimeError
    assert visible(tmp_path) == {"a": "1"}
    assert Outputs(tmp_path, "run", []).is_current("first")
    (tmp_path / "a").unlink()
    assert not Outputs(tmp_path, "run", []).is_current("first")


def test_other_results_are_set_aside_whole(tmp_path, capsys):
    first = {"a": "1", "same": "1", "sub/b": "1"}
    publish(tmp_path, first, supersedes=False)
    assert not (tmp_path / "earlier").exists()
    publish(tmp_path, {"a": "2", "same": "1"}, supersedes=False)
    publish(tmp_path, {"a": "3"}, supersedes=False)
    older, newer = sorted((tmp_path / "earlier").iterdir())
    assert (visible(older), visible(newer)) == (first, {"a": "2", "same": "1"})
    assert str(older) in capsys.readouterr().err


@pytest.mark.parametrize(("text", "copies"), [("1", []), ("2", [{"a": "1"}])])
def test_without_its_ledger_a_folder_loses_nothing(tmp_path, text, copies):
    publish(tmp_path, {"a": "1"})
    shutil.rmtree(tmp_path / ".funnier")
    publish(tmp_path, {"a": text}, is_recognised=True)
    assert [visible(place) for place in tmp_path.glob("earlier/*")] == copies
