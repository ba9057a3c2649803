"""funnier predict"""

from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from pipelines.cli import options


def predict(
    model: options.Model,
    file: Annotated[Path, typer.Argument(help="A table of edits, pairs, or headlines (`text`).")],
    out: Annotated[
        Path | None,
        typer.Option(help="A .csv, .tsv, .xlsx, .jsonl or CodaLab .zip.  [default: the terminal]"),
    ] = None,
    column: options.Columns = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
) -> None:
    """Write id,pred for each row of a file of any size."""
    import numpy as np
    import pandas as pd

    from competition.data.export import csv_text
    from competition.data.ids import read_ids
    from competition.data.tables import iter_table
    from competition.models.machine import choose_device
    from competition.prediction_files import writer_for
    from competition.predictor import INPUTS
    from pipelines.engine.console import say
    from pipelines.engine.memory import recycled_memory
    from pipelines.engine.outputs import Outputs

    choose_device(device)
    predictor = options.open_model(model, precision)
    with options.renaming(column):
        ids, tables = read_ids(file, INPUTS), iter_table(file, INPUTS)
        first = next(tables)  # finds the header
    if out:
        write = writer_for(out, first.kind, len(ids))
        outputs = Outputs(out.parent, f"file-{out.name}", [out.name])
        outputs.check()
    blocks = []
    with recycled_memory():
        for answers in predictor.predict_blocks(chain([first], tables)):
            blocks.append(answers)
            if out:
                say(f"Predicted {sum(map(len, blocks)):,} of {len(ids):,} rows")
    options.note_cuts(predictor)
    rows = pd.DataFrame({"id": ids, "pred": np.concatenate(blocks).round(6)})
    if not out:
        typer.echo(csv_text(rows).encode(), nl=False)
        return
    with outputs.publishing() as folder:
        write(rows, folder / out.name)
