"""Every table under a data path is used in its role, or stops the run."""

import json
import shutil

import pytest

from competition.data.corpus import load_corpus
from competition.data.sheets import UnknownFormat
from competition.data.unfun import load_unfun
from competition.errors import FunnierError

TRAIN = "id,original,edit,meanGrade\n1,Mayor opens new <bridge/> plan,llama,1.6\n"
HELD = "id,original,edit,meanGrade\n81,School delays new <archive/> plan,nap,0.8\n"
UNLABELLED = "id,original,edit\n81,School delays new  <archive/> plan,nap\n"
UNFUN = "original,unfunned\n" + "".join(f"Owl {n} Wins,Man {n} wins\n" for n in range(20))


@pytest.fixture
def folder(tmp_path):
    def write(files):
        for name, content in files.items():
            (tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "data" / name).write_text(content)
        return tmp_path / "data"

    return write


def ids(path):
    return {split: rows["id"].tolist() for split, rows in load_corpus(path).edits.items()}


@pytest.mark.parametrize(
    ("train", "other", "split"),
    [
        ("train.csv", "val.csv", "dev"),
        ("subtask-1/train.csv", "subtask-1/validation.csv", "dev"),
        ("task1/train.csv", "task1/test_with_label.csv", "test"),
        ("Task 1/TrainingSet.txt", "Task 1/DEV2.tsv", "dev"),
        ("train/latest.csv", "test/contest.csv", "test"),
        ("train.csv", "train_funlines.csv", "funlines"),
    ],
)
def test_names_give_roles(folder, train, other, split):
    assert ids(folder({train: TRAIN, other: HELD})) == {"train": ["1"], split: ["81"]}


def test_a_split_column_gives_roles_in_json_lines_too(folder):
    splits = ["train", "Validation", "test", None]
    rows = [{"original": f"{s} <b/>", "edit": "c", "meanGrade": 1, "split": s} for s in splits]
    path = folder({"all.jsonl": "\n".join(map(json.dumps, rows))})
    expected = {"train": ["1", "4"], "dev": ["2"], "test": ["3"]}
    assert ids(path) == ids(path / "all.jsonl") == expected


def test_the_labelled_copy_of_a_split_is_used(folder):
    path = folder({"train.csv": TRAIN, "test.csv": UNLABELLED, "test_with_label.csv": HELD})
    corpus = load_corpus(path)
    assert corpus.edits["test"]["grade"].tolist() == [0.8]
    assert corpus.roles["test.csv"] == ["a spare copy of test"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("extra.csv", HELD, "nothing says what these edits are for"),
        ("train2.csv", HELD, "same split"),
        ("train_dev.csv", HELD, "both dev and train"),
        ("dev.csv", "a,b\n1,2\n", "expected a header .* or text; found a,b"),
        ("dev.csv", "id,original\n1,a <b/>\n", "missing column edit"),
        ("dev.csv", "text\nMan bites dog\n", "plain texts"),
        ("dev.csv", "", "empty"),
        ("dev.json", '[\n {"edit": "a"}]', "a JSON array"),
        ("more/dev.parquet", "PAR1\0\0", "not a table"),
        ("dev.csv", "original,edit,split\na <b/>,c,train\n", "contradicts the file's name"),
        ("more.csv", "original,edit,split\na <b/>,c,later\n", "split must be"),
    ],
)
def test_a_table_with_no_evident_role_is_named(folder, name, content, message):
    with pytest.raises(FunnierError, match=f"{name}.*{message}") as raised:
        load_corpus(folder({"train.csv": TRAIN, name: content}))
    assert not isinstance(raised.value, UnknownFormat)


def test_results_notes_and_other_data_sets_do_not_stop_a_run(folder):
    results = {"runs/a/metrics.json": "{}", "runs/a/predictions/edits-dev.csv": HELD}
    notes = {"README.txt": "Hello", "out.csv": "id,pred\n1,1\n", ".old/dev.csv": HELD}
    path = folder({f"humicroedit/{k}": v for k, v in (results | notes).items()})
    folder({"humicroedit/train.csv": TRAIN, "other/train.csv": HELD, "ranks.csv": "a,b\n1,2\n"})
    assert ids(path) == ids(path / "humicroedit") == {"train": ["1"]}
    assert load_corpus(path).notes[0].endswith(": other/train.csv, ranks.csv")


def test_a_zip_that_holds_a_zip_alone_or_beside_its_folder(folder, tmp_path):
    path = folder({"top/task-1/train.csv": TRAIN, "top/task-1/dev.csv": HELD})
    (tmp_path / "out").mkdir()
    (tmp_path / "out/task-1-output.csv").write_text("id,pred\n1,1\n")
    shutil.make_archive(path / "top/task-1/baseline", "zip", tmp_path / "out")
    archive = shutil.move(shutil.make_archive(tmp_path / "all", "zip", path), path)
    assert ids(archive) == ids(path) == {"train": ["1"], "dev": ["81"]}


def test_a_flat_folder_serves_both_readers(folder):
    path = folder({"edits.csv": TRAIN, "headlines.csv": UNFUN})
    assert ids(path) == {"train": ["1"]}
    assert len(load_unfun(path).pairs) == 20


@pytest.mark.parametrize(
    ("name", "content", "faulty"),
    [
        ("a.csv", "a,b\n1,2\n", None),
        ("a.csv", "id,pred\n1,2\n", None),
        ("a.csv", "original,edit\na,b\n", load_corpus),
        ("a.csv", "id,original\n1,a <b/>\n", load_corpus),
        ("a.csv", "original,unfunned\na,b\n", load_unfun),
        ("a.csv", "funny,other\na,b\n", load_unfun),
        ("a.sql", "SELECT 1;", load_unfun),
        ("task1/a.csv", "a,b\n1,2\n", load_corpus),
        ("unfun/a.csv", "", load_unfun),
    ],
)
def test_unknown_format_means_no_data_of_that_kind(folder, name, content, faulty):
    path = folder({name: content})
    for given in [path] if "/" in name else [path, path / name]:
        for load in (load_corpus, load_unfun):
            with pytest.raises(FunnierError) as raised:
                load(given)
            assert isinstance(raised.value, UnknownFormat) == (load is not faulty)
