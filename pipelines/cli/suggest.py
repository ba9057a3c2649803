"""funnier suggest"""

from typing import Annotated

import typer

from pipelines.cli import options


def suggest(
    model: options.Model,
    headline: Annotated[
        str, typer.Argument(help='Plain, or with a word marked: "Man bites <dog/>".')
    ],
    top: Annotated[int, typer.Option(help="How many to show, up to 40.")] = 10,
    offensive: Annotated[
        bool, typer.Option("--offensive", help="Allow obscenities, slurs and names of groups.")
    ] = False,
    proposer: Annotated[
        str | None, typer.Option(help="The masked language model.  [default: roberta-base]")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list.")] = False,
) -> None:
    """Propose edits of one word that make a headline funny."""
    predictor = options.open_model(model)
    found = predictor.suggest(headline, top, offensive=offensive, proposer=proposer)
    options.note_cuts(predictor)
    if as_json:
        typer.echo(found[["original", "edit", "score"]].to_json(orient="records"))
        return
    width = found["headline"].str.len().max()
    for row in found.itertuples():
        line = f"{row.score:.2f}  {row.headline:<{width}}  {options.standing(predictor, row.score)}"
        typer.echo(line.rstrip())
