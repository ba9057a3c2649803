"""funnier explain"""

from typing import Annotated

import typer

from pipelines.cli import options

_BAR_WIDTH = 24


def explain(
    model: options.Model,
    headline: Annotated[str, typer.Argument(help="A plain headline, or one with <word/>.")],
    edit: Annotated[str | None, typer.Argument(help="The word that replaces <word/>.")] = None,
) -> None:
    """Show which words make a headline funny: how far its score falls without each."""
    predictor = options.open_model(model)
    score = predictor.score(headline, edit)
    options.note_cuts(predictor)
    effects = predictor.explain(headline, edit)
    if edit:
        typer.echo(f"Funniness: {score:.2f}, {options.standing(predictor, score)}".rstrip(", "))
    else:
        typer.echo(f"{predictor.text_scores_are.capitalize()}: {score:.2f}")
    width, largest = effects["word"].str.len().max(), effects["effect"].abs().max() or 1
    for word, effect in effects.itertuples(index=False):
        bar = ("+" if effect > 0 else "-") * round(_BAR_WIDTH * abs(effect) / largest)
        typer.echo(f"  {word:<{width}}  {effect:+.3f}  {bar}")
