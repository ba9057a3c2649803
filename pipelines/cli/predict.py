"""funnier predict"""

from pathlib import Path
from typing import Annotated

import typer

from pipelines.cli import options

_DECIMALS = 6


def predict(
    model: options.Model,
    file: Annotated[Path, typer.Argument(help="A table of edits, pairs, or headlines (`text`).")],
    out: Annotated[Path | None, typer.Option(help="A CSV file.  [default: the terminal]")] = None,
    precision: options.Precision = "auto",
) -> None:
    """Write id,pred for each row of a file of any size."""
    from competition.data.export import csv_text
    from competition.data.ids import refuse_dates
    from competition.data.tables import iter_table
    from competition.predictor import INPUTS
    from pipelines.console import say
    from pipelines.memory import recycled_memory
    from pipelines.outputs import text_output

    predictor = options.open_model(model, precision)
    with text_output(out) as stream, recycled_memory():
        for table in iter_table(file, INPUTS):
            refuse_dates(table)
            rows = predictor.predict(table).round(_DECIMALS)
            stream.write(csv_text(rows, header=not table.rows_before))
            if out:
                say(f"Predicted {table.rows_before + len(rows):,} rows")
