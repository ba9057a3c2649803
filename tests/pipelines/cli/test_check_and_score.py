import json

import pytest

from competition.data.corpus import SAMPLE
from competition.errors import FunnierError
from pipelines.cli.check import check
from pipelines.cli.score import score


@pytest.fixture
def saved(tmp_path):
    def save(content, name="file.csv"):
        (tmp_path / name).write_text(content, encoding="utf-8")
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            "original,edit,meanGrade\na <b/>,c,1\n<a/> b,d,2\n",
            "headlines 1 labelled 2 grades mean 1.5",
        ),
        ("id,original1,edit1,original2,edit2\nMay-63,<a/>,b,<a/>,c\n", "rows 2 became dates"),
        ("id,pred\n1,1\n2,2\n3,2\n", "predictions rows 3 values 1 × 1, 2 × 2"),
        ("id,text\n1,Man bites dog\n", "plain headlines rows 1"),
        ("funny,serious\nMan bites dog,Dog bites man\n", "(Unfun) rows 1"),
    ],
    ids=range(5),
)
def test_check_says_what_a_file_holds(saved, capsys, content, expected):
    check(saved(content))
    assert expected in " ".join(capsys.readouterr().out.split())


def test_check_names_a_missing_column(saved):
    with pytest.raises(FunnierError, match="missing column edit;"):
        check(saved("id,original\n1,a <b/>\n"))


def test_check_gives_the_role_of_each_table_in_a_folder(saved, capsys):
    saved("original,edit,meanGrade\na <b/>,c,1\n", "train.csv")
    saved("original,edit\nd <e/>,f\n", "val.csv")
    folder = saved("id,pred\n1,1\n", "out.csv").parent
    check(folder)
    assert capsys.readouterr().out.splitlines() == [
        "out.csv    predictions: not trained on",
        "train.csv  edits: train (1 rows)",
        "val.csv    edits: dev (1 rows)",
    ]
    with pytest.raises(FunnierError, match="--rows prints one table"):
        check(folder, rows=True)


@pytest.mark.parametrize(
    ("rows", "name", "message"),
    [("1-2,0\n1-3,0", "a.csv", "a tie"), ("a,1\nb,3", "task-2-output.csv", "neither edit")],
)
def test_check_knows_answers_to_subtask_2(saved, rows, name, message):
    with pytest.raises(FunnierError, match=message):
        check(saved("id,pred\n" + rows, name))


def test_rows_are_clean_csv(saved, capsys):
    check(saved("Edit;Original;Mean Grade;grades\nnull;=Café  <b/>;0,2;10\n"), rows=True)
    assert capsys.readouterr().out == (
        "id,original,edit,grades,meanGrade\n1,'=Café <b/>,null,00010,0.2\n"
    )


@pytest.mark.parametrize("subtask", "12")
def test_clean_rows_read_back_the_same(saved, capsys, subtask):
    check(SAMPLE / f"humicroedit/subtask-{subtask}/train.csv", rows=True)
    first = capsys.readouterr().out
    check(saved(first), rows=True)
    assert capsys.readouterr().out == first


def test_score_prints_json(saved, capsys):
    score(saved("id,pred\n1,1.5\n"), saved("id,meanGrade\n1,1\n", "gold.csv"), as_json=True)
    expected = dict.fromkeys(["rmse", "rmse@10", "rmse@20", "rmse@30", "rmse@40"], 0.5)
    assert json.loads(capsys.readouterr().out) == {"n": 1, **expected}


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (("yes", "no", "no"), {"n": 3, "accuracy": 2 / 3, "f1": 2 / 3}),
        (("1", "", "0"), {"n": 2, "accuracy": 1, "f1": 1, "unlabelled": 1}),
        (("satire",) * 3, {"n": 3, "accuracy": 2 / 3, "f1": 0.8}),
        (("0",) * 3, {"n": 3, "accuracy": 1 / 3, "f1": 0}),
        (("10.9", "-9.4", "10.2"), {"n": 3, "rmse": 10}),
    ],
)
def test_score_takes_labelled_texts(saved, capsys, labels, expected):
    gold = saved("text,label\na,{}\nb,{}\nc,{}\n".format(*labels), "gold.csv")
    score(saved("id,pred\n3,0.2\n1,0.9\n2,0.6\n"), gold, as_json=True)
    assert json.loads(capsys.readouterr().out) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("gold", "message"),
    [
        ("text,label\na,1\nb,2", r"probability of yes.*2 \(2\)"),
        ("text,label\na,1\nb,0\nc,1", "missing ids: 3"),
        ("id,label\n1,yes\n2,no", "need their `text` column"),
        ("original,edited,grade\na b,a c,4\nd e,d f,", "no grade in rows 3"),
        ("text,label\na,\nb,", "no label to score against"),
        ("text,funny,rude\na,1,0\nb,0,1", "--column label=funny"),
    ],
)
def test_score_names_what_is_wrong_with_texts(saved, gold, message):
    with pytest.raises(FunnierError, match=message):
        score(saved("id,pred\n1,1\n2,2\n"), saved(gold, "gold.csv"))


def test_two_plain_headlines_are_scored_on_their_own_scale(saved, capsys):
    gold = saved("original,edited,grade\nMan bites dog,Man bites cat,0.4\n", "gold.csv")
    score(saved("id,pred\n1,-0.1\n"), gold, as_json=True)
    assert json.loads(capsys.readouterr().out)["rmse"] == pytest.approx(0.5)


def test_a_markdown_fence_is_no_text(saved, capsys):
    check(saved("```csv\ntext,rating\na,1\nb,2\nc,4\n```\n"))
    assert "rows 3" in " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize("values", ["1,200;2.5;3", "1,200;950;3", "1.200;2,5;3"])
def test_a_mark_that_could_group_thousands_is_not_guessed(saved, values):
    rows = (f"text {at};{value}\n" for at, value in enumerate(values.split(";")))
    with pytest.raises(FunnierError, match=r"for thousands or for decimals.*row 2"):
        check(saved("text;rating\n" + "".join(rows)))


def test_three_decimals_are_read_where_the_column_shows_its_mark(saved, capsys):
    check(saved("text;rating\na;1,200\nb;0,5\nc;10\n"))
    assert "mean 3.900" in capsys.readouterr().out
