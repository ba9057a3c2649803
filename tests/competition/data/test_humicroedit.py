import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from competition.data.humicroedit import (
    EDITS,
    edit_keys,
    edits_from,
    headline_key,
    parse_edits,
    read_edits,
    read_pairs,
    side,
)
from competition.data.tables import iter_table
from competition.errors import FunnierError

HEADER = "id,original,edit,grades,meanGrade"


def saved(folder, *lines):
    path = folder / "mine.csv"
    path.write_text("\n".join(lines), encoding="utf-8")
    return path


def test_an_edit_is_split_at_its_marker(tmp_path):
    row = "007, Dog  &amp; ‘cafÃ©’ owner bite <dog/> again ,None,01113,1.2"
    assert read_edits(saved(tmp_path, HEADER, row)).iloc[0].to_dict() == {
        "id": "007",
        "before": "Dog & 'café' owner bite ",
        "word": "dog",
        "after": " again",
        "edit": "None",
        "grades": "01113",
        "grade": 1.2,
        "headline": "dogcaféownerbitedogagain",
    }


def test_headline_key_ignores_case_spacing_and_punctuation():
    assert headline_key("Cats Are n’t &amp; Dogs ?") == headline_key("cats aren't & dogs")
    assert headline_key("Cats win 3") != headline_key("Cats win 4")


@pytest.mark.parametrize(
    ("cell", "mean", "grades", "grade"),
    [
        ("10", "0.2", "00010", 0.2),
        ("111", "0.3", "0000000111", 0.3),
        ("22100.0", "1", "22100", 1),
        ("210", "0.43", "0000210", 0.43),
        ("421110", "1", "21110", 1),
        ("3.32211E+14", "1.4", "", 1.4),
        ("33333", "1.1", "", 1.1),
        ("01200", "", "01200", 0.6),
        ("", "", "", np.nan),
    ],
)
def test_grades(tmp_path, cell, mean, grades, grade):
    row = read_edits(saved(tmp_path, HEADER, f"1,a <b/>,c,{cell},{mean}")).iloc[0]
    assert (row["grades"], row["grade"]) == (grades, pytest.approx(grade, nan_ok=True))


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.text("0123", min_size=1, max_size=15).filter(int))
def test_lost_zeros_come_back(tmp_path_factory, grades):
    mean = sum(map(int, grades)) / len(grades)
    path = saved(tmp_path_factory.getbasetemp(), HEADER, f"1,a <b/>,c,{int(grades)},{mean}")
    assert read_edits(path)["grades"].tolist() == [grades]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("2,a b,c,1,1", "no <word/> marker"),
        ("2,<a/> <b/>,c,1,1", "more than one <word/> marker"),
        ("2,a < />,c,1,1", "empty <word/> marker"),
        ("2,a <b/>,,1,1", "edit is empty"),
        ("1,a <b/>,c,1,1", "id is repeated"),
        (",a <b/>,c,1,1", "id is empty"),
        ("2,a <b/>,c,1,3.2", "meanGrade is outside 0 to 3"),
        ("2,a <b/>,c,1,high", "meanGrade is not a finite number"),
        ("2,a <b/>,c,51000,1.2", "one digit from 0 to 3"),
        ("2,a <b/>,c,41000,1", "one digit from 0 to 3"),
        ("2," + "a " * 1000 + "<b/>,c,1,1", "longer than 2,000"),
    ],
    ids=range(11),
)
def test_bad_rows_are_named(tmp_path, row, message):
    with pytest.raises(FunnierError, match=rf"mine\.csv: .*{message}.*row 3"):
        read_edits(saved(tmp_path, HEADER, "1,a <b/>,c,1,1", row))


def test_digits_that_may_have_lost_zeros_need_a_mean(tmp_path):
    with pytest.raises(FunnierError, match="row 3: grades may have lost leading zeros"):
        read_edits(saved(tmp_path, "original,edit,grades", "a <b/>,c,21100", "a <b/>,d,10"))


def test_missing_ids_count_on_across_chunks(tmp_path):
    path = saved(tmp_path, "Title", "original,edit", *["a <b/>,c"] * 3)
    chunks = iter_table(path, EDITS, rows=2)
    assert [parse_edits(chunk)["id"].tolist() for chunk in chunks] == [["1", "2"], ["3"]]


def test_pairs_take_a_label_or_grades(tmp_path):
    header = "original1,edit1,original2,edit2,meanGrade1,meanGrade2,label"
    rows = [f"<a/> b,x,a <b/>,y,{end}" for end in (",,1.0", "1,2,", "1,1,", ",,")]
    pairs = read_pairs(saved(tmp_path, header, *rows))
    np.testing.assert_array_equal(pairs["label"], [1, 2, 0, np.nan])
    assert edit_keys(side(pairs, 2))[0] == edit_keys(edits_from([" a  <b/> "], ["y"]))[0]
    assert edit_keys(side(pairs, 1))[0] != edit_keys(edits_from(["a <b/>"], ["x"]))[0]
    with pytest.raises(FunnierError, match=r"label must be 0, 1 or 2: row 2 \('3'\)"):
        read_pairs(saved(tmp_path, header, "<a/> b,x,a <b/>,y,,,3"))


@pytest.mark.parametrize(
    ("ends", "message"),
    [
        (["2,1,1", "1,2,1"], r"label contradicts the mean grades.*: row 3 \('1'\)$"),
        (["2,1,0"], "label contradicts"),
        (["1,1,2"], "label contradicts"),
        (["2,1,0", "1,2,1"] * 4, "label is coded 0/1"),
    ],
)
def test_labels_must_fit_their_grades(tmp_path, ends, message):
    header = "original1,edit1,original2,edit2,meanGrade1,meanGrade2,label"
    with pytest.raises(FunnierError, match=message):
        read_pairs(saved(tmp_path, header, *(f"<a/>,x,<a/>,y,{end}" for end in ends)))


def test_strings_are_checked_like_files():
    assert edits_from([], []).empty
    with pytest.raises(FunnierError, match="no <word/> marker: row 2"):
        edits_from(["a <b/>", "a b"], ["c", "d"])


@pytest.mark.parametrize("split", ["train", "dev", "test", "train_funlines"])
def test_each_real_pair_side_is_the_edit_that_its_id_names(real_data, split):
    edits = read_edits(real_data / f"humicroedit/subtask-1/{split}.csv")
    pairs = read_pairs(real_data / f"humicroedit/subtask-2/{split}.csv")
    keys = edit_keys(edits).set_axis(edits["id"])
    for number in (1, 2):
        named = keys[pairs["id"].str.split("-").str[number - 1]]
        assert edit_keys(side(pairs, number)).tolist() == named.tolist()


def test_no_grade_of_the_resaved_file_is_misread(real_data):
    clean = read_pairs(real_data / "humicroedit/subtask-2/train.csv")
    resaved = read_pairs(real_data / "awkward/subtask-2-train-resaved.csv")
    for number in "12":
        assert resaved[f"grade{number}"].tolist() == pytest.approx(clean[f"grade{number}"].tolist())
        known = clean[f"grades{number}"].mask(clean[f"grade{number}"] == 0, "")
        assert resaved[f"grades{number}"].tolist() == known.tolist()
