import gzip
import random
import shutil

import numpy as np
import pandas as pd
import pytest

from competition.data import unfun_dump
from competition.data.corpus import SAMPLE
from competition.data.humicroedit import headline_key
from competition.data.twins import twin_keys
from competition.data.unfun import HUMOUR_TYPES, load_unfun
from competition.errors import FunnierError

PLAIN = [(f"Owl {n} Wins", f"MAN {n} WINS") for n in range(20)]


def write(path, rows):
    columns = ["funny", "serious", "split"][: len(rows[0])]
    pd.DataFrame(rows, columns=columns).to_csv(path, index=False)
    return path


def sizes(pairs):
    return [(pairs.split == split).sum() for split in ("train", "validation", "test")]


def assert_no_leak(pairs):
    texts = pairs.melt("split", ["funny", "serious"])
    assert texts.groupby(texts.value.map(headline_key)).split.nunique().max() == 1


def test_sample():
    corpus = load_unfun(SAMPLE)
    pairs = corpus.pairs
    assert corpus.is_sample
    assert sizes(pairs) == [105, 14, 21]
    assert {name for names in pairs.types for name in names} == set(HUMOUR_TYPES)
    assert set(pairs.split[pairs.types.map(bool)]) == {"test"}
    assert pairs.verbs.notna().all()
    pair = pairs.set_index("funny").loc["senator releases long-awaited burp"]
    assert (pair.types, pair.verbs) == (("non-obscene/obscene",), (1,))
    assert load_unfun(SAMPLE / "unfun").pairs.equals(pairs)


def test_drops_are_counted(tmp_path):
    extra = [("Owl", " "), ("Owl Naps", "OWL NAPS!"), ("OWL 1 WINS.", "man 1 wins"), ("Up", "Down")]
    corpus = load_unfun(write(tmp_path / "a.csv", PLAIN + extra))
    counts = {reason: count for reason, count in corpus.dropped.items() if count}
    assert counts == {"empty": 1, "unchanged": 1, "repeated": 1}
    assert len(corpus.pairs) == 21
    assert corpus.pairs.verbs.tolist() == [None] * 21
    assert not corpus.is_sample


def test_each_safeguard_can_be_left_out(tmp_path):
    rows = [(f"Owl {n} Wins!", f"MAN {n} WINS {k}") for n in range(20) for k in "abc"]
    rows += [rows[0], ("Owl Naps", "OWL NAPS"), ("Up", "Down")]
    frame = pd.DataFrame(rows, columns=["headline_original", "headline_unfunned"])
    frame.assign(original_id=1).to_csv(path := tmp_path / "a.csv", index=False)
    assert len(load_unfun(path).pairs) == 60
    for safeguard in ("unchanged", "unrelated", "repeated"):
        assert load_unfun(path, without=[safeguard]).pairs.id.nunique() == 61
    assert load_unfun(path, without=["style"]).pairs.funny.str.fullmatch(r"owl \d+ wins!").all()
    leaky = load_unfun(path, without=["grouping"])
    assert leaky.pairs.groupby("funny").split.nunique().max() > 1
    assert sizes(leaky.pairs) == [48, 6, 6] and "too good" in " ".join(leaky.notes)


def test_hq_needs_every_rating_on_the_serious_side(tmp_path):
    write(tmp_path / "a.csv", PLAIN)
    (tmp_path / "b.tsv").write_text(
        "original_title\ttitle\trating\nOwl 1 Wins\tman 1 wins\t0.1\nOwl 1 Wins\tman 1 wins\tNULL\n"
        "Owl 2 Wins\tman 2 wins\t0\nOwl 2 Wins\tMAN 2 WINS\t0.6\nOwl 3 Wins\tasdf\t0\n"
    )
    corpus = load_unfun(tmp_path)
    assert corpus.pairs.funny[corpus.pairs.hq].tolist() == ["owl 1 wins"]
    assert corpus.dropped["unrelated"] == 1


@pytest.mark.parametrize("seed", range(4))
def test_splits_ignore_row_order_and_share_no_text(tmp_path, seed):
    rng = random.Random(seed)
    rows = [(f"text {rng.randrange(150)}", f"text {rng.randrange(600)}") for _ in range(300)]
    corpus = load_unfun(write(tmp_path / "a.csv", rows), seed)
    rng.shuffle(rows)
    path = write(tmp_path / "b.csv", rows)
    assert load_unfun(path, seed).pairs.equals(corpus.pairs)
    assert not load_unfun(path, seed + 1).pairs.equals(corpus.pairs)
    assert_no_leak(corpus.pairs)
    assert len(corpus.pairs) + sum(corpus.dropped.values()) == 300


def test_own_split_column_stands(tmp_path):
    splits = ["test", "dev"] + ["train"] * 18
    rows = [(*pair, split) for pair, split in zip(PLAIN, splits, strict=True)]
    corpus = load_unfun(write(tmp_path / "a.csv", [*rows, ("owl 0 wins", "cat wins", "train")]))
    assert sizes(corpus.pairs) == [18, 1, 1]
    assert corpus.dropped["held-out headline"] == 1

    corpus = load_unfun(write(tmp_path / "a.csv", [rows[0], *rows[2:]]))
    assert sizes(corpus.pairs) == [16, 2, 1]
    assert "no validation rows" in corpus.notes[0]


def test_file_names_give_the_splits(tmp_path):
    for name, rows in {"train": PLAIN[3:], "val": PLAIN[1:3], "test_set": PLAIN[:1]}.items():
        write(tmp_path / f"{name}.csv", rows)
    assert sizes(load_unfun(tmp_path).pairs) == [17, 2, 1]


def test_twins_of_held_out_headlines_and_texts_stay_out_of_training(tmp_path):
    rows = [
        ("Owl Wins Prize For Longest Nap", "city opens a second public library", "test"),
        ("Owl Wins The Prize For Longest Nap", "man wins", "train"),
        ("Moth Eats Map", "city opens second public library", "train"),
        *((*pair, "") for pair in PLAIN),
    ]
    corpus = load_unfun(write(tmp_path / "a.csv", rows))
    assert (corpus.dropped["held-out headline"], corpus.dropped["held-out text"]) == (1, 1)
    assert len(corpus.pairs) == 21


def dump(numbers, rating=0.5):
    originals = ",".join(f"({n},'Owl {n} Wins','satirical')" for n in numbers)
    edits = ",".join(f"({n},{n},'MAN {n} WINS')" for n in numbers)
    sql = f"""
INSERT INTO `headlines_original` (id, title, truth_type) VALUES {originals};
INSERT INTO `headlines_unfunned` (id, original_headline_id, title) VALUES {edits};
INSERT INTO `ratings` (headline_id, headline_type, rating) VALUES (10,'unfunned',{rating});"""
    return gzip.compress(sql.encode())


@pytest.mark.parametrize(
    ("later", "message"),
    [
        (dump(range(25)), "25 distinct pairs, not 30 to 49"),
        (dump(range(60)), "60 distinct pairs"),
        (dump(range(5, 45)), "only 15 of the 20 pairs of unfun_2018"),
        (dump(range(40), "NULL"), "no ratings"),
        (dump(range(40), 70), "not between 0 and 1"),
    ],
    ids=range(5),
)
def test_the_2023_dump_is_checked_before_use(tmp_path, monkeypatch, later, message):
    monkeypatch.setattr(unfun_dump, "PAIRS_IN_2023", range(30, 50))
    (tmp_path / unfun_dump.DUMP_2018).write_bytes(dump(range(20)))
    (tmp_path / unfun_dump.DUMP_2023).write_bytes(dump(range(40)))
    assert len(load_unfun(tmp_path).pairs) == 40
    (tmp_path / unfun_dump.DUMP_2023).write_bytes(later)
    with pytest.raises(FunnierError, match=f"unfun_2023.*{message}"):
        load_unfun(tmp_path)


def test_horvitz_held_out_headlines_stay_out_of_training(tmp_path):
    write(tmp_path / "a.csv", PLAIN)
    (tmp_path / "horvitz").mkdir()
    for n, name in enumerate(["val_pairs", "test_pairs", "training"]):
        (tmp_path / f"horvitz/{name}.tsv").write_text(f"1\tCAT {n} WINS\t2\tOwl {n} Wins\turl\n")
    pairs = load_unfun(tmp_path).pairs
    assert pairs[pairs.split == "test"].set_index("serious").given.to_dict() == {
        "cat 0 wins": "horvitz-validation",
        "cat 1 wins": "horvitz-test",
        "man 0 wins": "",
        "man 1 wins": "",
    }


def test_typed_pairs_get_their_text_back_or_stay_bare_on_both_sides(tmp_path):
    write(tmp_path / "a.csv", [*PLAIN, ("Café's Owl Wins", "CAFÉ'S MAN WINS")])
    (tmp_path / "b.tsv").write_text(
        "\t".join(["old_title", "new_title", *HUMOUR_TYPES])
        + "\ncaf s_owl wins\tcaf s_man wins\t1\ncaf s_owl wins\tcaf s_cat wins\t\t1\n"
    )
    pairs = load_unfun(tmp_path).pairs
    typed = pairs[pairs.types.map(bool)].sort_values("funny")
    assert typed[["funny", "serious", "headline"]].to_numpy().tolist() == [
        ["caf s owl wins", "caf s cat wins", "cafésowlwins"],
        ["café's owl wins", "café's man wins", "cafésowlwins"],
    ]


@pytest.mark.parametrize("rows", [PLAIN[:2], [("Same", "same")], [("Owl", "")]])
def test_too_few_pairs(tmp_path, rows):
    with pytest.raises(FunnierError, match="no pair is left for train"):
        load_unfun(write(tmp_path / "a.csv", rows))


def test_no_unfun_data(tmp_path):
    shutil.copytree(SAMPLE / "humicroedit", tmp_path / "humicroedit")
    with pytest.raises(FunnierError, match="found no Unfun pairs"):
        load_unfun(tmp_path)
    with pytest.raises(FunnierError, match="no such file"):
        load_unfun(tmp_path / "absent.csv")


def test_real_data_has_no_leak_of_text_or_style(real_data):
    from sklearn.linear_model import LogisticRegression

    pairs = load_unfun(real_data).pairs
    assert_no_leak(pairs)
    assert pairs.split[pairs.given == "horvitz-validation"].tolist() == ["test"] * 186
    assert np.allclose(np.divide(sizes(pairs), len(pairs)), [0.8, 0.1, 0.1], atol=0.03)
    groups = pairs.funny.map(twin_keys(pairs.funny))
    assert pairs.funny.map(headline_key).nunique() - groups.nunique() == 14
    assert pairs.groupby(groups).split.nunique().max() == 1
    assert pairs.verbs.notna().mean() > 0.99

    def examples(split):
        part = pairs[pairs.split == split]
        style = [
            [len(text) / 50, len(text.split()) / 10, sum(map(str.isupper, text))]
            + [text.count(mark) for mark in "'\",.:;!?-$%&’"]
            for text in [*part.funny, *part.serious]
        ]
        return style, [1] * len(part) + [0] * len(part)

    assert LogisticRegression().fit(*examples("train")).score(*examples("test")) < 0.58
