import shutil
from pathlib import Path

import pytest

from competition.data.corpus import SAMPLE, load_corpus, without_headlines
from competition.data.humicroedit import side
from competition.errors import FunnierError

EDITS = "id,original,edit,meanGrade\n"
PAIRS = "id,original1,edit1,original2,edit2,label\n"


def release(folder, prefix="subtask"):
    files = {
        "1/train": EDITS + "1,Own <news/>,a,1\n2,DEV <news/> !,b,2\n3,<Test/> news,c,0\n",
        "1/dev": EDITS + "4,<Dev/> news,d,1\n5,Test <news/>,e,1\n",
        "2/train": PAIRS + "1-6,Own <news/>,a,<Own/> news,f,1\n2-7,Dev <news/>,b,<Dev/> news,g,2\n",
        "2/test": PAIRS + "8-9,Test <news/>,h,Test <news/>,i,\n",
    }
    for name, content in files.items():
        path = folder / f"{prefix}-{name}.csv"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
    return folder


def test_held_out_headlines_stay_out_of_training(tmp_path):
    corpus = load_corpus(release(tmp_path))
    assert corpus.edits["train"]["id"].tolist() == ["1"]
    assert corpus.pairs["train"]["id"].tolist() == ["1-6"]
    assert corpus.edits["dev"]["id"].tolist() == ["4", "5"]
    assert without_headlines(corpus.edits["dev"], corpus.pairs["test"])["id"].tolist() == ["4"]
    assert "left out 2 rows" in corpus.notes[0]
    assert "1 dev rows" in corpus.notes[2]
    assert not corpus.is_sample


def test_every_packaging_gives_the_same_corpus(tmp_path):
    expected = load_corpus(release(tmp_path / "fetched/humicroedit"))
    release(tmp_path / "old/top", "task")
    release(tmp_path / "old/__MACOSX/top", "task")
    archive = Path(shutil.make_archive(tmp_path / "old", "zip", tmp_path / "old"))
    for path in (tmp_path / "fetched", tmp_path / "old", archive):
        corpus = load_corpus(path)
        assert corpus.hashes == expected.hashes
        assert corpus.pairs["test"].equals(expected.pairs["test"])


def test_one_file_trains_without_its_unlabelled_rows(tmp_path):
    path = tmp_path / "mine.csv"
    path.write_text(EDITS + "May-63,a <b/>,c,1\nMay-63,a <b/>,d,2\n3,a <b/>,e,\n")
    corpus = load_corpus(path)
    assert (list(corpus.edits), corpus.pairs) == (["train"], {})
    assert corpus.edits["train"]["grade"].tolist() == [1, 2]
    assert corpus.edits["train"]["id"].is_unique
    assert "rows 2, 3 became dates" in corpus.notes[0]
    assert "left out rows 4" in corpus.notes[1]


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("2/test", PAIRS + "Nov-96,a <b/>,c,a <b/>,d,\n", r"into a date.*row 2 \('Nov-96'\)"),
        ("2/train", PAIRS + "1,a <b/>,c,z <b/>,d,1\n", "not the same headline"),
        ("1/train", EDITS + "1,a <b/>,c,\n", "nothing to train on"),
        ("1/train", EDITS + "1,Dev <news/>,c,1\n", "every headline is also in dev or test"),
    ],
    ids=range(4),
)
def test_refusals(tmp_path, file, content, message):
    (release(tmp_path) / f"subtask-{file}.csv").write_text(content)
    with pytest.raises(FunnierError, match=message):
        load_corpus(tmp_path)


def test_a_folder_with_no_release_or_two(tmp_path):
    with pytest.raises(FunnierError, match="found no edits or pairs"):
        load_corpus(tmp_path)
    release(tmp_path / "a"), release(tmp_path / "b")
    (tmp_path / "b/subtask-1/dev.csv").write_text(EDITS + "4,<Dev/> news,d,2\n5,Test <news/>,e,1\n")
    with pytest.raises(FunnierError, match="are the same split"):
        load_corpus(tmp_path)


def test_twins_share_a_key_in_both_subtasks_and_stay_out_of_training(tmp_path):
    own, held = "Mayor opens the new <bridge/> today", "Owl wins a big <prize/> abroad"
    release(tmp_path)
    (tmp_path / "subtask-1/train.csv").write_text(
        f"{EDITS}1,{own},a,1\n2,{own} - Reuters,b,1\n3,{held} again,c,1\n4,Test <news/>,d,1\n"
    )
    (tmp_path / "subtask-1/dev.csv").write_text(f"{EDITS}5,{held},d,1\n")
    (tmp_path / "subtask-2/train.csv").write_text(f"{PAIRS}6-7,Old {own},a,Old {own},b,1\n")
    corpus = load_corpus(tmp_path)
    edits, pairs = corpus.edits["train"], corpus.pairs["train"]
    assert edits["id"].tolist() == ["1", "2"]
    keys = {key for rows in (edits, pairs, side(pairs, 2)) for key in rows["headline"]}
    assert keys == {"mayoropensthenewbridgetoday"}
    assert "left out 2 rows whose headline is in dev or test (1 as near-dup" in corpus.notes[0]
    assert corpus.notes[-1].startswith("3 headlines are near-duplicates")


@pytest.mark.parametrize("file", ["train", "test"])
def test_labels_coded_from_zero_stop_the_run(tmp_path, file):
    rows = "".join(f"{n},a{n} <b/>,c,a{n} <b/>,d,{n % 2}\n" for n in range(10))
    (release(tmp_path) / f"subtask-2/{file}.csv").write_text(PAIRS + rows)
    with pytest.raises(FunnierError, match=f"{file}.csv: label is coded 0/1"):
        load_corpus(tmp_path)


def test_grades_can_show_that_zeros_are_ties(tmp_path):
    rows = "".join(f"a{n} <b/>,c,a{n} <b/>,d,{n % 2},{1 + n % 2},1\n" for n in range(10))
    path = tmp_path / "mine.csv"
    path.write_text("original1,edit1,original2,edit2,label,meanGrade1,meanGrade2\n" + rows)
    assert load_corpus(path).pairs["train"]["label"].tolist() == [0, 1] * 5


def test_the_sample_says_so():
    assert load_corpus(SAMPLE).is_sample


def test_the_real_data_loads_but_for_the_twins_of_held_out_headlines(real_data):
    corpus = load_corpus(real_data)
    sizes = {split: (len(corpus.edits[split]), len(corpus.pairs[split])) for split in corpus.edits}
    assert sizes == {
        "train": (9646, 9375),
        "dev": (2419, 2355),
        "test": (3024, 2960),
        "funlines": (8245, 1958),
    }
