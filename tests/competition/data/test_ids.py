import pandas as pd
import pytest

from competition.data.ids import are_dates, read_ids
from competition.data.plain import TEXTS
from competition.errors import FunnierError


@pytest.mark.parametrize(
    "ids",
    [
        ["aug-1", "market-2", "aug-12", "2-decoy", "mayor 63", "12-34"],
        ["Aug-9", "Aug-10", "Aug-11"],
        ["2020-01-03", "2020-01-04"],
        ["1.2.10", "1.2.11"],
    ],
)
def test_ids_that_only_resemble_dates(ids):
    assert not are_dates(pd.Series(ids)).any()


@pytest.mark.parametrize(
    "date", ["May-63", "03-Jan", "3. Jan", "Nov-2096", "1/3/2020", "1963-05-01 00:00:00"]
)
def test_ids_that_were_turned_into_dates(date):
    assert are_dates(pd.Series(["120-340", date])).tolist() == [False, True]


def ids_of(folder, header, rows):
    (folder / "a.csv").write_text("\n".join([header, *rows]))
    return read_ids(folder / "a.csv", TEXTS)


def test_ids_are_judged_over_the_whole_file(tmp_path):
    rows = [f"{n}.0,a" for n in range(10_001)]
    assert ids_of(tmp_path, "id,text", rows)[-2:] == ["9999", "10000"]
    assert ids_of(tmp_path, "id,text", [*rows, "x,a"])[0] == "0.0"
    assert ids_of(tmp_path, "n,text", rows)[::10_000] == ["1", "10001"]
    for last, fault in {"0.0": "repeated: row 2", "": "empty", "May-63": "a date"}.items():
        with pytest.raises(FunnierError, match=f"{fault}.*row 10003"):
            ids_of(tmp_path, "id,text", [*rows, f"{last},a"])
