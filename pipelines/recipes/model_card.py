"""The README.md of a saved model: what it is, what it learned from, and what it gets wrong."""

from pathlib import Path
from typing import Any

import pandas as pd

from competition.data.export import escape_markdown, markdown_table
from competition.saved_model import CARD
from pipelines.recipes.scores import summary_table

_ANSWERS = {
    "edits": "how funny an edit of a headline is, and which of two is funnier",
    "pairs": "which of two edits of a headline is funnier",
    "headlines": "the probability that a plain headline is satire",
    "texts": "a text's rating, or the probability that its label is yes",
}
_HUMICROEDIT = (
    "Humicroedit and FunLines are by Hossain, Krumm, Gamon and Kautz (2019, 2020). Crowd workers "
    "and FunLines players wrote and graded the edits."
)
_UNFUN = (
    "The Unfun.me data is by West and Horvitz (2019), with splits by Horvitz et al. (2024). Its "
    "players wrote and rated the serious headlines; the satire is The Onion's."
)
_CREDITS = {"edits": _HUMICROEDIT, "pairs": _HUMICROEDIT, "headlines": _UNFUN}
_USE = (
    "It is for research on humour, and for help with writing. It repeats the taste of the people "
    "who labelled its data, on English text like theirs. Do not use it to judge a person, to "
    "moderate what people write, or to tell true news from false. Its pretrained models may have "
    "read the news and the satire that it is scored on."
)


def write_card(
    folder: Path, manifest: dict[str, Any], parts: dict[str, str], biases: dict[str, Any]
) -> None:
    """`biases` has the `rates` of `bias_rates`, the `split` and the count of `headlines`."""
    name = escape_markdown(manifest["recipe"])
    holds = [f"- It answers {_ANSWERS[part]}. It holds {what}." for part, what in parts.items()]
    credits = dict.fromkeys(_CREDITS[part] for part in parts if part in _CREDITS)
    data = (
        "It was trained on the embedded sample, which a model wrote and labelled. Its answers "
        "and scores mean little."
        if manifest["sample"]
        else " ".join(
            ["If these are the official files, credit their makers.", *credits][not credits :]
        )
    )
    models = [(Path(n).name if Path(n).is_dir() else n, r) for n, r in manifest["models"].items()]
    sections = [
        f"# {name}\n\nA model of humour, made by funnier from the recipe {name}.",
        "\n".join(holds),
        f"## Intended use\n\n{_USE}",
        "## Scores\n\nThey are those of the whole run, which may have more models than are saved. "
        "No row was trained on by the models that scored it.",
        markdown_table(summary_table(manifest["scores"])),
        "## Biases",
        _biases(biases),
        "## Data",
        data,
        markdown_table(pd.DataFrame(manifest["data"].items(), columns=["file", "SHA-256"])),
        "## Pretrained models\n\nTheir licences apply.",
        markdown_table(pd.DataFrame(models, columns=["model", "revision"])),
    ]
    text = "\n\n".join(section.strip() for section in sections if section)
    (folder / CARD).write_text(text + "\n", encoding="utf-8")


def _biases(biases: dict[str, Any]) -> str:
    if not biases:
        return (
            "They were not measured. Models of humour tend to like obscene words, and the names "
            "of groups of people, whatever the text."
        )
    rows = [(kind, f"{share:.0%}") for kind, share in biases["rates"].items()]
    table = markdown_table(pd.DataFrame(rows, columns=["in the edit's place", "scores higher in"]))
    return (
        f"On {biases['headlines']} {biases['split']} headlines, how often another word outscores "
        f"the edit that a person wrote. A word as funny as theirs wins half the time.\n\n{table}"
    )
