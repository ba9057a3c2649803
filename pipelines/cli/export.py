"""funnier export"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from competition.errors import FunnierError
from pipelines.cli import options


def export(
    model: options.Model,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    kind: Annotated[
        Literal["transformers", "onnx"], typer.Option("--format", help="What will load it.")
    ] = "transformers",
    part: Annotated[
        str | None,
        typer.Option(help="Of a model with several: edits (the default), headlines or texts."),
    ] = None,
) -> None:
    """Write a model that runs with no code of funnier's, with its card and an example."""
    from competition.files import replacing

    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise FunnierError(f"{folder} is in the way. Give a new or empty folder.")
    predictor = options.open_model(model)

    from competition import exporting

    with replacing(folder.absolute()) as spare:
        example = exporting.export(predictor, spare, kind, part)
    typer.echo(f"The model is in {folder}. From there:\n\n{example}", nl=False)
    if not part and len(parts := [own for own in predictor.parts if own != "pairs"]) > 1:
        typer.echo(f"\nThat is one of its parts. --part chooses: {', '.join(parts)}.", err=True)
