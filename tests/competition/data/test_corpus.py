import shutil
from pathlib import Path

import pytest

from competition.data.corpus import SAMPLE, load_corpus, without_headlines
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
    with pytest.raises(FunnierError, match="found no subtask-1/train"):
        load_corpus(tmp_path)
    release(tmp_path / "a"), release(tmp_path / "b")
    with pytest.raises(FunnierError, match="are the same split"):
        load_corpus(tmp_path)


def test_the_sample_says_so():
    assert load_corpus(SAMPLE).is_sample


def test_the_real_data_loads_whole(real_data):
    corpus = load_corpus(real_data)
    sizes = {split: (len(corpus.edits[split]), len(corpus.pairs[split])) for split in corpus.edits}
    assert sizes == {
        "train": (9652, 9381),
        "dev": (2419, 2355),
        "test": (3024, 2960),
        "funlines": (8248, 1958),
    }
