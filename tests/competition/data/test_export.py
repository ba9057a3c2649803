import csv

import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from competition.data.export import csv_text, latex_table, markdown_table, write_csv
from competition.data.tables import parse_numbers, read_table


def test_formulas_stay_text_and_numbers_stay_numbers():
    frame = pd.DataFrame({"=a": ["=1+1", "@you", "-0.5", None], "n": [-1.5, 2, None, 3]})
    assert csv_text(frame) == "'=a,n\n'=1+1,-1.5\n'@you,2.0\n-0.5,\n,3.0\n"
    assert csv_text(frame[:1], "\t").endswith("\n'=1+1\t-1.5\n")


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.text("=+-@'\",;é\n ").map(lambda text: text.strip() + "a"), min_size=1))
def test_our_reader_gets_the_same_values_back(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "export.csv"
    write_csv(pd.DataFrame({"text": texts, "n": -0.1}), path)
    table = read_table(path, {"t": ("text", "n")})
    assert table.frame["text"].tolist() == texts
    assert set(parse_numbers(table, "n")) == {-0.1}
    with path.open(encoding="utf-8", newline="") as file:
        assert not any(row[0][0] in "=+-@" for row in csv.reader(file))


def test_markdown_and_latex_escape_text():
    frame = pd.DataFrame({"a_b": ["[5% & x|y](z)\n<b>"], "n": [0.25], "none": [None]})
    assert markdown_table(frame).splitlines() == [
        r"| a\_b | n | none |",
        "| --- | ---: | --- |",
        r"| [5% \& x\|y]\(z) \<b\> | 0.25 |  |",
    ]
    lines = latex_table(frame).splitlines()
    assert lines[0] == r"\begin{tabular}{lrl}"
    assert lines[2] == r"a\_b & n & none \\"
    assert lines[4] == r"{}[5\% \& x\textbar{}y](z) \textless{}b\textgreater{} & 0.25 &  \\"
