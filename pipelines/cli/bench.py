"""funnier bench"""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from pipelines.cli import options


def bench(
    what: Annotated[
        Literal["train", "predict", "shapes", "scale", "stages", "suggest"],
        typer.Argument(help="What to time."),
    ] = "train",
    encoder: Annotated[str, Option(help="A model's name or folder.")] = "FacebookAI/roberta-base",
    form: Annotated[str, Option(help="Our input form. The peers read `replaced`.")] = "shared",
    model: Annotated[str | None, Option(help="`ready` or a saved model, for its RMSE too.")] = None,
    judge: Annotated[str | None, Option(help="suggest: a second model, to score them.")] = None,
    data: Annotated[Path | None, Option(help="The edits to time.  [default: the sample]")] = None,
    column: options.Columns = None,
    steps: Annotated[int | None, Option(min=1, help="train: timed steps.")] = None,
    whole: Annotated[bool, Option("--whole", help="train: an epoch, scored on all dev.")] = False,
    rows: Annotated[
        int | None, Option(min=1, help="Most rows to score; for suggest, headlines.")
    ] = None,
    precision: Annotated[
        Literal["auto", "fp32", "bf16", "fp16"],
        Option(help="auto is the machine's; train and predict then add fp32."),
    ] = "auto",
    pretrained: Annotated[bool, Option(help="Load the weights; speed needs none.")] = True,
    as_json: options.Json = False,
) -> None:
    """Time funnier beside the transformers Trainer or pipeline, or its other stages alone."""
    import pandas as pd

    from competition.members.finetuned import EditScorer
    from pipelines.bench.prediction import bench_prediction, bench_scale, bench_shapes
    from pipelines.bench.stages import bench_stages
    from pipelines.bench.suggestions import bench_suggestions
    from pipelines.bench.training import bench_training
    from pipelines.engine.console import show_table
    from pipelines.recipes.config import find_config, read_yaml, validated

    [quick] = read_yaml(find_config("quick"))["edits"]["members"].values()
    asked = {"encoder": encoder, "form": form, "precision": precision, "pretrained": pretrained}
    settings = validated(EditScorer, quick | asked, "bench")
    saved, judging = (options.model_path(name) if name else None for name in (model, judge))
    with options.renaming(column):
        if what == "train":
            result = bench_training(settings, data, steps, whole)
        elif what == "stages":
            result = bench_stages(encoder, data)
        elif what == "suggest":
            result = bench_suggestions(saved, judging, data, rows)
        else:
            run = {"predict": bench_prediction, "shapes": bench_shapes, "scale": bench_scale}[what]
            result = run(settings, saved, data, rows)
    if as_json:
        typer.echo(json.dumps(result))
        return
    contenders = result.pop("contenders")
    table = pd.DataFrame(list(contenders.values()), list(contenders), dtype=object).fillna("")
    show_table(table.rename(columns=lambda name: name.replace("_", " ")).reset_index(names=""))
    for name, value in result.items():
        typer.echo(f"{name}: {value}")
