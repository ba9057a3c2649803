"""funnier check"""

from pathlib import Path
from typing import Annotated

import typer

from competition.errors import FunnierError
from pipelines.cli import options


def check(
    file: Annotated[
        Path, typer.Argument(metavar="FILE|FOLDER", help="A table, or a folder or zip of tables.")
    ],
    rows: Annotated[bool, typer.Option("--rows", help="Print the file as clean CSV.")] = False,
    column: options.Columns = None,
) -> None:
    """Say what a data file holds, or what each table in a folder is used for.

    A table is CSV, TSV, JSON lines, .xlsx (the first sheet with a known header) or a zip of one
    table. Text may be UTF-8, UTF-16 with a byte-order mark, or Windows-1252, and its first 16 MB
    decide which. Cells are separated by commas, semicolons, tabs or bars, and numbers may have a
    decimal comma. The header may be in any case and order, anywhere in the first 50 rows that are
    not blank. A line has at most 100,000 characters, and a zip or .xlsx unpacks to at most 512 MB.

    Entities and mojibake are repaired, quotes straightened and spaces collapsed. `None` is a word,
    and `007` is not the id `7`. Without an `id` column, rows are numbered from 1. A stray quote, a
    row with too many cells and a repeated column are refused. Messages count rows as a spreadsheet
    does.

    If a spreadsheet took the leading zeros from `grades`, `meanGrade` restores them. Where the two
    still disagree, the mean is used. Ids that became dates, such as May-63, are refused only where
    they would enter a submission or fail to join in `score`. In the CSV files that funnier writes,
    text that starts with =, +, - or @ gets an apostrophe, which is taken off again on reading.

    In a folder, the only table of its kind trains if nothing names its split, and of two copies of
    a split the labelled one is used. Predictions, hidden files, the results of runs and data sets
    beside humicroedit/ are passed over. Any other table stops a run, which names it.
    """
    from competition.data.export import csv_text
    from competition.data.summary import summarise

    with options.renaming(column):
        summary = summarise(file)
    if rows:
        if summary.rows is None:
            raise FunnierError(f"{file}: --rows prints one table; name a file in it")
        if "label" in summary.facts and "label" not in summary.rows:
            raise FunnierError(f"{file}: --rows would lose the label: {summary.facts['label']}")
        typer.echo(csv_text(summary.rows).encode(), nl=False)
        return
    width = max(9, *map(len, summary.facts)) + 2
    for name, fact in summary.facts.items():
        typer.echo(f"{name:<{width}}{fact}")
    for note in summary.notes:
        typer.echo(note)
