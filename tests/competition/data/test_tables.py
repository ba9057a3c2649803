import csv
import io
import json
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from competition.data import sheets
from competition.data.tables import iter_table, parse_numbers, read_table
from competition.errors import FunnierError

LAYOUTS = {"notes": ("id", "text", "meanGrade")}
HEADER = ["id", "text", "meanGrade"]
ROWS = [
    ["007", '" Café ’s open ; at last " , she says', "1.5"],
    ["8", "None", "0"],
    ["9", "true", "2.25"],
]


def text(rows=(HEADER, *ROWS), **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return out.getvalue()


def zipped(files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return out.getvalue()


def workbook():
    book, out = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["A cover sheet"])
    sheet = book.create_sheet("data")
    for row in [["Title"], [], HEADER, *([*row[:2], float(row[2])] for row in ROWS)]:
        sheet.append(row)
    book.save(out)
    return out.getvalue()


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


FORMS = {
    "clean": text(),
    "semicolons": text([HEADER, *([*r[:2], r[2].replace(".", ",")] for r in ROWS)], delimiter=";"),
    "quoted semicolons": text(delimiter=";", quoting=csv.QUOTE_ALL),
    "tabs": text(delimiter="\t"),
    "bom": text().encode("utf-8-sig"),
    "utf-16": text().encode("utf-16"),
    "windows-1252": text().encode("cp1252"),
    "crlf": text(lineterminator="\r\n"),
    "cr": text(lineterminator="\r"),
    "blank rows": text(lineterminator="\n\n,,\n"),
    "title": "My notes, by id\n\n" + text(),
    "header spelling": text([[" ID", "Text ", "mean_grade"], *ROWS]),
    "reordered, extra": text([[*row[::-1], "x"] for row in [HEADER, *ROWS]]),
    "pandas index": text([["", *HEADER], *([n, *row] for n, row in enumerate(ROWS))]),
    "json lines": "\r\n\r\n".join(json.dumps(dict(zip(HEADER, r, strict=True))) for r in ROWS),
    "xlsx": workbook(),
    "zip": zipped({"top/t.csv": text(), "__MACOSX/top/._t.csv": "x", "top/.DS_Store": "x"}),
    "zipped xlsx": zipped({"t.xlsx": workbook()}),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_rows(saved, form):
    table = read_table(saved(FORMS[form]), LAYOUTS)
    assert table.frame[["id", "text"]].to_numpy().tolist() == [row[:2] for row in ROWS]
    assert parse_numbers(table, "meanGrade").tolist() == [1.5, 0, 2.25]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.text('ab é€’“,;|"\n', min_size=1).map("<{}>".format), min_size=1, max_size=4),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_any_text_survives(tmp_path_factory, cells, delimiter, encoding):
    cells = [f"é {cell}" for cell in cells]
    path = tmp_path_factory.getbasetemp() / "any.csv"
    rows = [HEADER, *(["1", cell, "1"] for cell in cells)]
    path.write_bytes(text(rows, delimiter=delimiter).encode(encoding))
    assert read_table(path, LAYOUTS).frame["text"].tolist() == cells


def test_the_first_matching_layout_wins_and_rows_keep_their_numbers(saved):
    layouts = {"no": ("id", "pred"), "yes": ("text",), "late": ("id",)}
    table = read_table(saved("Title\n\nid,text\n1,a\n\n2,b\n"), layouts)
    assert (table.kind, table.frame.index.tolist()) == ("yes", [4, 6])


def test_json_lines_may_differ_in_their_keys(saved):
    lines = '{"id": 1.0, "text": null}\n\n{"meanGrade": 0.5, "id": "07", "grades": [0, 1]}'
    frame = read_table(saved(lines), LAYOUTS).frame
    assert frame.to_dict("index") == {
        1: {"id": "1", "text": "", "meanGrade": "", "grades": ""},
        3: {"id": "07", "text": "", "meanGrade": "0.5", "grades": "01"},
    }


def test_no_header_and_no_quoting(saved):
    path = saved('"Hi, he said\t1\nbye"\t2\n')
    table = read_table(path, {"t": ("text",)}, quoting=False, columns=["text", "n"])
    assert table.frame.to_numpy().tolist() == [['"Hi, he said', "1"], ['bye"', "2"]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("sample", [1000, 1002, 1004])
def test_chunks_add_up_to_the_table(saved, monkeypatch, encoding, sample):
    monkeypatch.setattr(sheets, "ENCODING_SAMPLE_BYTES", sample)
    path = saved(text([HEADER, *([n, "’😀’😀’", 1] for n in range(250))]).encode(encoding))
    chunks = list(iter_table(path, LAYOUTS, rows=100))
    assert [(chunk.rows_before, len(chunk.frame)) for chunk in chunks] == [
        (0, 100),
        (100, 100),
        (200, 50),
    ]
    assert chunks[2].frame.loc[251].tolist() == ["249", "’😀’😀’", "1"]


def test_chunks_take_far_less_memory_than_the_file(saved, monkeypatch):
    monkeypatch.setattr(sheets, "ENCODING_SAMPLE_BYTES", 10_000)
    path = saved(text([HEADER, *([n, "word " * 400, 1] for n in range(4000))]))
    tracemalloc.start()
    rows = sum(len(chunk.frame) for chunk in iter_table(path, LAYOUTS, rows=100))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert rows == 4000
    assert peak < path.stat().st_size / 4


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        ("id,text,meanGrade\n", "no rows"),
        ("id;text\n1;a\n", "missing column meanGrade; the header has id, text"),
        ("1,a,2\n", "expected a header with id, text, meanGrade"),
        ("id,text,Text,meanGrade\n1,a,b,1\n", "2 columns are named text"),
        ("id,text,meanGrade\n1,a,1\n2,a, b,1\n", "row 3: 4 cells under 3"),
        ('id,text,meanGrade\n1,"a,1\n2,b,1\n', "row 2: a cell starts with a quote"),
        ("id,text,meanGrade\n1," + "a" * 100_000, "row 2: longer than 100,000"),
        (b"\x89PNG\0\0\x81", "not a table"),
        (zipped({"a.csv": "", "b.csv": ""}), "one table in the zip, found a.csv, b.csv"),
        (zipped({"a.csv": text()})[:-30], "archive is damaged"),
        (zipped({"xl/workbook.xml": "<"}), "workbook is damaged"),
        ('{"id": 1, "text": "a", "meanGrade": 1}\n{"id": 2,', "row 2: not a JSON object"),
        ('{"id": 1, "text": "a", "meanGrade": 1}\n[2]', "row 2: not a JSON object"),
    ],
    ids=range(14),
)
def test_the_message_names_the_file_and_the_cause(saved, content, message):
    with pytest.raises(FunnierError, match=rf"table\.csv.*{message}"):
        read_table(saved(content), LAYOUTS)


def test_missing_file_and_folder(tmp_path):
    with pytest.raises(FunnierError, match="no such file"):
        read_table(tmp_path / "absent.csv", LAYOUTS)
    with pytest.raises(FunnierError, match="is a folder"):
        read_table(tmp_path, LAYOUTS)


def test_a_zip_past_the_limit_is_refused(saved, monkeypatch):
    monkeypatch.setattr(sheets, "MAX_UNPACKED_BYTES", 2**20)
    with pytest.raises(FunnierError, match="unpacks to more than 1 MB"):
        read_table(saved(zipped({"a.csv": "0" * 2**21})), LAYOUTS)


def test_numbers(saved):
    layouts = {"t": ("id", "x")}
    table = read_table(saved("id;x\n1;1,5\n2;\n3;NULL\n4;−2e-1\n"), layouts)
    np.testing.assert_array_equal(parse_numbers(table, "x"), [1.5, np.nan, np.nan, -0.2])
    with pytest.raises(FunnierError, match=r"row 3 \('1\.234,5'\), row 4 \('inf'\)"):
        parse_numbers(read_table(saved("id;x\n1;1\n2;1.234,5\n3;inf\n"), layouts), "x")
