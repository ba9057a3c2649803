"""funnier rate"""

from typing import Annotated

import typer

from pipelines.cli import options


def rate(
    model: options.Model,
    headline: Annotated[
        str, typer.Argument(help='Plain, or with a word marked: "Man bites <dog/>".')
    ],
    words: Annotated[list[str] | None, typer.Argument(help="The candidates for that word.")] = None,
) -> None:
    """Rank candidate words for a headline, the funniest first; or score a plain headline."""
    predictor = options.open_model(model)
    scores = predictor.score(headline, words or None)
    options.note_cuts(predictor)
    if not words:
        typer.echo(f"{scores:.2f}  {predictor.text_scores_are}")
        return
    width = max(map(len, words))
    for score, word in sorted(zip(list(scores), words, strict=True), reverse=True):
        typer.echo(f"{score:.2f}  {word:<{width}}  {options.standing(predictor, score)}".rstrip())
