"""funnier breakdown"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from competition.errors import FunnierError
from pipelines.cli import options


def breakdown(
    data: Annotated[Path, Option(help="The Unfun folder or file, as given to `run`.")],
    predictions: Annotated[
        Path | None, Argument(help="A table of text,pred or of first,second,pred.")
    ] = None,
    seed: Annotated[int, Option(min=0, help="The seed of the split, as in the recipe.")] = 0,
    listing: Annotated[
        Path | None, Option("--list", help="Write the test headlines to this new file, as id,text.")
    ] = None,
    column: options.Columns = None,
) -> None:
    """Accuracy of your Unfun predictions by humour type and by the size of the edit."""
    import numpy as np
    import pandas as pd

    from competition.analysis import errors
    from competition.analysis.unfun_predictions import read_hits, text_id
    from competition.data.export import write_csv
    from competition.data.unfun import load_unfun
    from competition.tasks.unfun import texts_of
    from pipelines.engine.console import say, show_table, warn
    from pipelines.recipes.laughing_heads.accuracy_tables import wide

    if not (predictions or listing):
        raise FunnierError("Give a predictions file, or --list FILE for the headlines to predict.")
    if listing and listing.exists():
        raise FunnierError(f"{listing} is in the way. Move it, or choose another name.")
    with options.renaming(column):
        corpus = load_unfun(data, seed)
    test = corpus.pairs[corpus.pairs["split"] == "test"]
    if listing:
        texts = texts_of(test)
        write_csv(pd.DataFrame({"id": map(text_id, texts), "text": texts}), listing)
        say(f"{len(texts):,} test headlines are in {listing}")
    if not predictions:
        return
    hits = read_hits(predictions, test)
    covered = np.isfinite(hits["paired"])
    if not covered.all():
        warn(f"{predictions} covers {covered.sum():,} of the {len(test):,} test pairs.")
    test, hits = test[covered], {setup: values[covered] for setup, values in hits.items()}
    tables = {
        "Accuracy": wide(errors.by_subset(test, hits, errors.reported(test)), "part"),
        "By humour type": wide(errors.by_type(test, hits), "type"),
        "By Jaccard distance": wide(errors.by_distance(test, hits), "distance above"),
    }
    for title, table in tables.items():
        if len(table):
            show_table(table, f"{title}, with 99% intervals" + " (sample)" * corpus.is_sample)
