import zipfile

import numpy as np
import pytest

from competition.data.humicroedit import read_edits, read_pairs
from competition.errors import FunnierError
from competition.submission import align, read_predictions, score, write_submission

EDITS = "id,original,edit,meanGrade\n007,a <b/>,c,1\n7,a <b/>,d,2\n"
PAIRS = "id,meanGrade1,meanGrade2,label\n1-2,2,1,1\n1-3,2,2,0\n2-3,1,1.5,2\n"


def numbered(values):
    return "".join(f"{n},{value}\n" for n, value in enumerate(values))


def scored(folder, rows, gold):
    (folder / "pred.csv").write_text("id,pred\n" + rows.replace(" ", "\n"))
    (folder / "gold.csv").write_text(gold)
    return score(folder / "pred.csv", folder / "gold.csv")


def test_the_zip_is_official_and_reproducible(tmp_path):
    write_submission(tmp_path / "a.zip", 1, ["7", "007"], [2, 0.5], ["007", "7"])
    write_submission(tmp_path / "b.zip", 1, ["007", "7"], np.float32([0.5, 2]), ["007", "7"])
    assert (tmp_path / "a.zip").read_bytes() == (tmp_path / "b.zip").read_bytes()
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        [entry] = archive.infolist()
        assert (entry.filename, entry.date_time[0]) == ("task-1-output.csv", 1980)
        assert archive.read(entry) == b"id,pred\n007,0.500000\n7,2.000000\n"


@pytest.mark.parametrize(
    ("subtask", "ids", "predictions", "message"),
    [
        (1, "ab", [1, np.nan], r"not from 0 to 3, at ids: b \(nan\)"),
        (1, "aab", [1, 1, 1], "repeated ids: a"),
        (2, "a", [1], "missing ids: b"),
        (2, "ab", [1, 1.5], r"b \(1.5\)"),
        (2, "ab", [1, 0], "0 can never score: ids b"),
        (2, "ab", [0, 0], "every prediction is 0, a tie"),
        (2, "ab", [1, 3], r"neither edit, at ids: b \(3\). In subtask 2, answer 1 if"),
    ],
)
def test_a_bad_submission_leaves_the_good_one(tmp_path, subtask, ids, predictions, message):
    path = tmp_path / "task.zip"
    write_submission(path, 2, "ab", [2, 1], "ab")
    with pytest.raises(FunnierError, match=message):
        write_submission(path, subtask, ids, predictions, "ab")
    assert read_predictions(path).to_dict() == {"a": 2, "b": 1}


def test_scores_ignore_row_order(tmp_path):
    metrics = scored(tmp_path, "7,3 007,1", EDITS)
    assert metrics == scored(tmp_path, "007,1 7,3", EDITS)
    assert metrics["rmse"] == pytest.approx(0.5**0.5)
    expected = {"n": 2, "accuracy": 0.5, "reward": 0.25}
    assert scored(tmp_path, "2-3,1.0 1-2,1 1-3,2", PAIRS) == expected


def test_a_date_spoils_a_submission_but_not_a_join_that_has_it_on_both_sides(tmp_path):
    assert scored(tmp_path, "May-63,1 20-30,1", "id,label\nMay-63,1\n20-30,2\n")["accuracy"] == 0.5
    with pytest.raises(FunnierError, match="turned into dates: May-63"):
        write_submission(tmp_path / "a.zip", 2, ["May-63"], [1], ["May-63"])
    ids = ["aug-1", "market-2"]
    write_submission(tmp_path / "a.zip", 2, ids, [1, 2], ids)
    assert read_predictions(tmp_path / "a.zip").to_dict() == {"aug-1": 1, "market-2": 2}


def test_ids_that_went_through_floats_still_join(tmp_path):
    assert scored(tmp_path, "7.0,1 8.0,2", "id,meanGrade\n8,2\n7,1\n")["rmse"] == 0


@pytest.mark.parametrize(
    ("rows", "gold", "message"),
    [
        ("7,1 8,1", EDITS, "pred.csv: missing ids: 007; extra ids: 8"),
        ("7,1 007,1 7,2", EDITS, "id is repeated: row 2 .*row 4"),
        ("7,nan 007,1", EDITS, "not a finite number: row 2"),
        ("7,-0.1 007,1", EDITS, r"7 \(-0.1\)"),
        ("7,1 007,1", PAIRS, "no id matches"),
        ("1-2,1 03-Jan,1 2-3,1", PAIRS, "into a date.*row 3"),
        ("7,1", "id,original,edit\n7,a <b/>,c\n", "gold.csv: has no meanGrade"),
        ("7,1 8,1", "id,meanGrade\n7,1\n8,\n", "no meanGrade in rows 3"),
        ("7,1", "id,label\n7,0\n", "every pair is a tie"),
        ("1-2,0 1-3,0 2-3,0", PAIRS, "every prediction is 0, a tie"),
        ("1-2,1 1-3,3 2-3,2", PAIRS, r"neither edit, at ids: 1-3 \(3\)"),
        ("1-2,1 1-3,1 2-3,2", PAIRS.replace("1-3", "3-Jan"), "gold.csv.*into a date.*row 3"),
        (numbered("01" * 4), "id,label\n" + numbered("12" * 4), "predictions are coded 0/1"),
        (numbered("12" * 4), "id,label\n" + numbered("01" * 4), "label is coded 0/1"),
    ],
    ids=range(14),
)
def test_faults_are_named(tmp_path, rows, gold, message):
    with pytest.raises(FunnierError, match=message):
        scored(tmp_path, rows, gold)


@pytest.mark.parametrize(
    ("subtask", "read", "value"), [(1, read_edits, 0.93557), (2, read_pairs, 1)]
)
def test_the_organisers_baselines_fit_the_test_files(real_data, subtask, read, value):
    folder = real_data / f"humicroedit/subtask-{subtask}"
    pred = align(read_predictions(folder / "baseline.zip"), read(folder / "test.csv"), subtask)
    np.testing.assert_allclose(pred, value, atol=1e-5)
