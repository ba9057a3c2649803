"""funnier rate"""

from typing import Annotated

import typer

from pipelines.cli import options


def rate(
    model: options.Model,
    headline: Annotated[str, typer.Argument(help='With the word to replace: "Man bites <dog/>".')],
    words: Annotated[list[str], typer.Argument(help="The candidates.")],
) -> None:
    """Rank candidate words for a headline, the funniest first (0 to 3)."""
    predictor = options.open_model(model)
    scores = predictor.score(headline, words)
    options.note_cuts(predictor)
    for score, word in sorted(zip(scores, words, strict=True), reverse=True):
        typer.echo(f"{score:.2f}  {word}")
