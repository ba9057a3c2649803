import gzip

import pytest

from competition.data import unfun_dump
from competition.data.unfun_files import HUMOUR_TYPES, read_unfun
from competition.errors import FunnierError

DUMP = r"""
INSERT INTO `headlines_original` (`id`, `title`, `truth_type`) VALUES
(1, 'Owl\'s \"Plan\" (Again), Fails; Badly', 'satirical'),
(2, 'bank opens', 'real')
INSERT INTO `headlines_original_NP` (`headline_id`) VALUES
(1);
CREATE TABLE `headlines_unfunned` (
  `id` int(11) NOT NULL,
  `title` varchar(512) DEFAULT NULL,
  `original_headline_id` int(11) NOT NULL
);
INSERT INTO `headlines_unfunned` VALUES (1,'MAYOR''S\nPLAN \\',1),(2,NULL,1),(3,'bank',2);
INSERT INTO `ratings` (`headline_id`, `headline_type`, `rating`) VALUES
(1, 'original', 0.99),
(1, 'unfunned', 0.25),
(1, 'unfunned', NULL),
(1, 'unfunned', 1e-3);
"""


def read(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_unfun(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "content"), [("a.sql", DUMP), ("a.sql.gz", gzip.compress(DUMP.encode(), mtime=0))]
)
def test_dump(tmp_path, name, content):
    pairs = read(tmp_path, name, content)
    assert set(pairs.funny) == {'Owl\'s "Plan" (Again), Fails; Badly'}
    assert pairs.serious.tolist() == ["MAYOR'S\nPLAN \\", ""]
    assert pairs.rating.fillna(-1).tolist() == [0.25, -1]


def test_dump_size_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(unfun_dump, "MAX_UNPACKED_BYTES", 100)
    with pytest.raises(FunnierError, match="the limit"):
        read(tmp_path, "a.sql.gz", gzip.compress(DUMP.encode()))


def test_ratings_have_bare_quotes_and_nulls(tmp_path):
    rows = [f'"Owl Wins\t"MAN" WINS\t{rating}' for rating in ("0.1", "NULL", "0.4")]
    pairs = read(tmp_path, "a.tsv", "\n".join(["original_title\ttitle\trating", *rows]))
    assert pairs.iloc[:, :3].to_numpy().tolist() == [['"Owl Wins', '"MAN" WINS', 0.4]]


def test_types_hold_text_and_reversed_ratings(tmp_path):
    header = "\t".join(["old_title", "new_title", "ratings", *HUMOUR_TYPES])
    row = "old_owl wins\tman wins\tNA,1,0.75\t1\t\t\t\t\thuman/animal\t"
    [pair] = read(tmp_path, "a.tsv", f"{header}\r\n{row}").itertuples()
    assert (pair.funny, pair.rating, pair.split) == ("old owl wins", 0.25, "test")
    assert pair.types == ("normal/abnormal", "high/low stature")


@pytest.mark.parametrize(
    ("name", "given"),
    [("latest.txt", ""), ("val_pairs.tsv", "horvitz-validation"), ("test.tsv", "horvitz-test")],
)
def test_horvitz_is_told_by_shape(tmp_path, name, given):
    [pair] = read(tmp_path, name, '7\t"MAN ""WINS"""\t8\tOwl Wins\turl\n').itertuples()
    assert (pair.funny, pair.serious, pair.given) == ("Owl Wins", 'MAN "WINS"', given)


def test_own_table(tmp_path):
    pairs = read(tmp_path, "a.csv", "Serious;Satirical;Split\nNone;007;Dev\na;b;\n")
    assert pairs[["funny", "serious", "split"]].to_numpy().tolist() == [
        ["007", "None", "validation"],
        ["b", "a", ""],
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.sql", DUMP[:-8], "ratings after line 16 is cut off"),
        ("a.sql", "SELECT 1;", "has no rows"),
        ("a.sql", DUMP.replace("truth_type", "kind"), "no column truth_type"),
        ("a.sql.gz", gzip.compress(DUMP.encode(), mtime=0)[:-20], "damaged"),
        ("a.csv", "funny,other\na,b", "missing column serious"),
        ("a.csv", "funny,serious,split\na,b,later", "split must be .* row 2"),
        ("a.csv", "funny,serious\na," + "b" * 3000, "longer than"),
        ("a.tsv", "original_title\ttitle\trating\na\tb\t7", "between 0 and 1"),
        ("a.csv", "", "empty"),
    ],
    ids=range(9),
)
def test_bad_files_are_named(tmp_path, name, content, message):
    with pytest.raises(FunnierError, match=f"{name}.*{message}"):
        read(tmp_path, name, content)
