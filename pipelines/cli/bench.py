"""funnier bench"""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from pipelines.cli import options


def bench(
    what: Annotated[
        Literal["train", "predict", "stages"], typer.Argument(help="What to time.")
    ] = "train",
    encoder: Annotated[str, Option(help="A model's name or folder.")] = "FacebookAI/roberta-base",
    model: Annotated[Path | None, Option(help="predict: a saved model, to show RMSE too.")] = None,
    data: Annotated[Path | None, Option(help="The edits to time.  [default: the sample]")] = None,
    steps: Annotated[int | None, Option(min=1, help="train: timed steps.")] = None,
    rows: Annotated[int | None, Option(min=1, help="predict: most rows to score.")] = None,
    pretrained: Annotated[bool, Option(help="Load the weights; speed needs none.")] = True,
    as_json: options.Json = False,
) -> None:
    """Time funnier beside the transformers Trainer or pipeline, or its other stages alone."""
    import pandas as pd

    from competition.models.settings import ModelSettings
    from pipelines.bench.prediction import bench_prediction
    from pipelines.bench.stages import bench_stages
    from pipelines.bench.training import bench_training
    from pipelines.engine.console import show_table

    settings = ModelSettings(encoder=encoder, pretrained=pretrained)
    if what == "train":
        result = bench_training(settings, data, steps)
    elif what == "stages":
        result = bench_stages(encoder, data)
    else:
        result = bench_prediction(settings, model, data, rows)
    if as_json:
        typer.echo(json.dumps(result))
        return
    table = pd.DataFrame(result.pop("contenders")).T.astype(object).fillna("")
    show_table(table.rename(columns=lambda name: name.replace("_", " ")).reset_index(names=""))
    for name, value in result.items():
        typer.echo(f"{name}: {value}")
