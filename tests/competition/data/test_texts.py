import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from competition.data.columns import renaming
from competition.data.corpus import load_corpus
from competition.data.texts import load_texts
from competition.data.unfun import load_unfun
from competition.data.word_diff import differing_span
from competition.errors import FunnierError

TEXTS = [f"{who} {does}" for who in ("Owl", "Mayor", "Cat") for does in ("wins", "naps")]


def write(path, sep=",", **columns):
    pd.DataFrame({"text": TEXTS} | columns).to_csv(path, index=False, sep=sep)
    return path


@pytest.mark.parametrize(
    ("no", "yes"),
    [
        (0, 1),
        ("FALSE", "True"),
        ("0,0", "1,0"),
        (-1, 1),
        (1, 2),
        ("serious", "Funny"),
        ("not pun", "pun"),
    ],
)
def test_yes_and_no_in_any_spelling(tmp_path, no, yes):
    corpus = load_texts(write(tmp_path / "a.csv", ";", Verdict=[yes, no, no, yes, "", "N/A"]))
    assert not corpus.is_rating and corpus.frames["train"]["label"].tolist() == [1, 0, 0, 1]
    assert "left out 2 train rows that have no Verdict" in " ".join(corpus.notes)


def test_a_rating_has_any_scale_and_row_numbers_are_no_label(tmp_path):
    columns = {"stars": [-5, 80, 2.5, 1, 1, 7], "textId": range(6), "Unnamed: 0": range(6)}
    corpus = load_texts(write(tmp_path / "a.csv", **columns))
    assert corpus.is_rating and corpus.frames["train"]["label"].tolist() == columns["stars"]
    assert "not used: textId, Unnamed: 0" in " ".join(corpus.notes)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"a": [0, 1] * 3, "b": range(6)}, "could be a, b. Choose with --column label=a"),
        ({"label": ["pun", "irony", "slapstick"] * 2}, "more than two classes"),
        ({"label": ["red", "blue"] * 3}, "does not say which class is yes"),
        ({"label": [1, 2, 3, 4, 5, "fiv"]}, r"row 7 \('fiv'\)"),
        ({"label": [1] * 6}, "is '1' in every row"),
        ({"label": [""] * 6}, "is empty"),
        ({}, "no column holds"),
        ({"stars": [1, 2, 3, 4, 5, "#DIV/0!"], "year": [2019, 2020] * 3}, "could be stars, year"),
        ({"pun": ["yes", "no", "yes", "no", "yes", "ye"]}, "more than two classes: no, ye, yes"),
        ({"label": [0, 1, 0, 1, 2, 1], "split": ["train"] * 4 + ["dev"] * 2}, "must be 0 or 1"),
    ],
)
def test_bad_labels_are_named(tmp_path, columns, message):
    with pytest.raises(FunnierError, match=message):
        load_texts(write(tmp_path / "a.csv", **columns))


def test_a_total_at_the_foot_is_no_text(tmp_path):
    labels = [0, 1, 0, 1, 0, 1]
    footed = write(tmp_path / "a.csv", text=[*TEXTS, "Total:", "MEAN"], label=[*labels, 3, 0.5])
    with pytest.raises(FunnierError, match=r"summary.*row 8 \('Total:'\), row 9"):
        load_texts(footed)
    among = write(tmp_path / "b.csv", text=["Total", *TEXTS], label=[1, *labels])
    assert len(load_texts(among).frames["train"]) == 7


def test_a_table_without_text_says_so(tmp_path):
    (tmp_path / "a.csv").write_text("id,rating\n1,2\n")
    with pytest.raises(FunnierError, match=r"a header with text; found id, rating\. --column"):
        load_texts(tmp_path / "a.csv")


def test_twins_and_groups_of_held_out_texts_do_not_train(tmp_path):
    write(tmp_path / "train.csv", label=[0, 1] * 3, group=["", "x", "", "", "y", "y"])
    write(tmp_path / "val.csv", text=["OWL WINS!", "Dog sings"], label=[1, 0], group=["", "x"])
    write(tmp_path / "test.csv", text=["Eel votes", "🙂"])
    frames = load_texts(tmp_path).frames
    assert frames["train"]["text"].tolist() == TEXTS[2:]
    assert frames["train"]["headline"].nunique() == 3
    assert frames["test"]["label"].isna().all() and len(frames["test"]) == 2


def test_columns_are_mapped_and_a_namesake_makes_way(tmp_path):
    path = write(tmp_path / "a.csv", label=[0, 1] * 3, Joke_Score=range(6), title=TEXTS[::-1])
    with renaming({"label": "joke score", "text": "Title"}):
        rows = load_texts(path).frames["train"]
    assert rows["label"].tolist() == list(range(6)) and rows["text"].tolist() == TEXTS[::-1]
    with (
        pytest.raises(FunnierError, match=r"no table has that column.*Joke_Score"),
        renaming({"label": "score"}),
    ):
        load_texts(path)
    with pytest.raises(FunnierError, match="the name comes first"), renaming({"title": "text"}):
        load_texts(path)


def test_a_pair_file_with_no_header_says_how_to_name_its_columns(tmp_path):
    path = tmp_path / "a.tsv"
    path.write_text(
        "".join(f"Man {n} wins, big prize\tOwl {n} wins big prize\n" for n in range(20))
    )
    with pytest.raises(FunnierError, match="--column funny=1 --column serious=2"):
        load_unfun(path)
    with renaming({"funny": "2", "serious": "1"}):
        pairs = load_unfun(path).pairs
    assert len(pairs) == 20 and pairs["funny"].str.startswith("owl").all()


def test_two_plain_headlines_need_no_marker_and_take_any_scale(tmp_path):
    rows = {
        "a": ["Man bites dog, again", "Cat naps"],
        "b": ["Man bites big eel, again", "Cat naps on"],
    }
    pd.DataFrame(rows | {"stars": [7, -2], "desk": "x"}).to_csv(
        path := tmp_path / "a.csv", index=False
    )
    with renaming({"original": "a", "edited": "b", "grade": "stars", "group": "desk"}):
        corpus = load_corpus(path)
    edits = corpus.edits["train"]
    assert corpus.has_own_scale and edits["headline"].nunique() == 1
    assert edits[["before", "word", "after", "edit", "grade"]].to_numpy().tolist() == [
        ["Man bites ", "dog", ", again", "big eel", 7],
        ["Cat ", "naps", "", "naps on", -2],
    ]
    path.write_text("original,edited,grade\nCat naps,Cat  naps,1\n")
    with pytest.raises(FunnierError, match="edited is the same as original: row 2"):
        load_corpus(path)


WORDS = st.lists(st.sampled_from(["a", "b", "c,", "d,", ","]), min_size=1, max_size=5)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(WORDS, WORDS)
def test_a_span_gives_both_headlines_back(original, edited):
    if original != edited:
        before, word, after, edit = differing_span(original, edited)
        assert word and edit
        assert [before + own + after for own in (word, edit)] == [
            " ".join(original),
            " ".join(edited),
        ]
