"""Tables for spreadsheets, Markdown and LaTeX, in which text stays text."""

import re
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from competition.data.tables import FORMULA, NUMBER
from competition.files import replacing

_MARKDOWN_SPECIAL = re.compile(r"[\\`*_|<>&~$]|(?<=\])\(")
_LATEX_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "|": r"\textbar{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
    }
)


def csv_text(frame: pd.DataFrame, sep: str = ",") -> str:
    """CSV without the index. An apostrophe, which `read_table` removes, disarms each formula."""
    safe = frame.set_axis(range(frame.shape[1]), axis=1)
    for column in safe.select_dtypes(exclude=["number", "bool"]):
        safe[column] = pd.Series(map(_disarm, safe[column].tolist()), safe.index, dtype=object)
    names = [_disarm(str(name)) for name in frame.columns]
    return safe.to_csv(index=False, header=names, sep=sep, lineterminator="\n")


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    with replacing(path) as spare:
        spare.write_bytes(csv_text(frame).encode())


def write_table(
    stem: Path, title: str, caption: str, shown: pd.DataFrame, numbers: pd.DataFrame
) -> None:
    """Every result table, as STEM.md and STEM.tex of `shown`, and STEM.csv of `numbers`."""
    write_csv(numbers, Path(f"{stem}.csv"))
    texts = [" ".join(text.split()) for text in (title, caption)]
    title, caption = map(escape_markdown, texts)
    markdown = f"### {title}\n\n{markdown_table(shown)}\n{caption}\n"
    Path(f"{stem}.md").write_text(markdown, encoding="utf-8")
    caption = escape_latex(". ".join(texts))
    latex = f"\\begin{{table}}\n\\centering\\small\n{latex_table(shown)}\\caption{{{caption}}}\n"
    Path(f"{stem}.tex").write_text(latex + "\\end{table}\n", encoding="utf-8")


def markdown_table(frame: pd.DataFrame) -> str:
    header, *rows = _cells(frame, escape_markdown)
    rule = ["---:" if numeric else "---" for numeric in _numeric(frame)]
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, rule, *rows])


def latex_table(frame: pd.DataFrame) -> str:
    """A `tabular` that needs no package."""
    header, *rows = (" & ".join(row) + r" \\" for row in _cells(frame, escape_latex))
    columns = "".join("r" if numeric else "l" for numeric in _numeric(frame))
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", header, r"\hline", *rows, r"\hline"]
    return "\n".join([*lines, r"\end{tabular}", ""])


def _disarm(value: object) -> object:
    if not isinstance(value, str):
        return value
    # The csv module leaves a lone carriage return unquoted, and it would start a new row.
    text = value.replace("\r\n", "\n").replace("\r", "\n")
    return "'" + text if FORMULA.match(text) and not NUMBER.fullmatch(text) else text


def escape_markdown(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", text)


def escape_latex(text: str) -> str:
    # At the start of a row, these would be read as part of the \\ before them.
    return ("{}" if text.startswith(("[", "*")) else "") + text.translate(_LATEX_ESCAPES)


def _cells(frame: pd.DataFrame, escape: Callable[[str], str]) -> list[list[str]]:
    rows = [frame.columns, *frame.itertuples(index=False)]
    return [[escape(_text(value)) for value in row] for row in rows]


def _text(value: object) -> str:
    if pd.isna(value) is True:
        return ""
    return f"{value:g}" if isinstance(value, float) else " ".join(str(value).split())


def _numeric(frame: pd.DataFrame) -> list[bool]:
    return [pd.api.types.is_numeric_dtype(dtype) for dtype in frame.dtypes]
