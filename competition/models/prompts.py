"""Prompts: a row's words inside a text that a language model reads."""

from collections.abc import Mapping
from string import Formatter, capwords

import pandas as pd

from competition.models.examples import NO_SPAN, Span, Text
from competition.models.forms import edited

EDIT_FIELDS, TEXT_FIELDS = ("edit", "edited", "word", "original"), ("text",)
Field = tuple[str, Span]
"""Its text, and the part of that which is pooled."""


def check_prompt(prompt: str, fields: tuple[str, ...]) -> None:
    """The first two `fields` are those that say what is to be scored."""
    parts = [part for part in Formatter().parse(prompt) if part[1] is not None]
    if odd := [name for _, name, spec, how in parts if name not in fields or spec or how]:
        known = ", ".join(f"{{{name}}}" for name in fields)
        raise ValueError(f"a prompt cannot fill {{{odd[0]}}}; it has {known}")
    if not {name for _, name, *_ in parts} & set(fields[:2]):
        raise ValueError(f"a prompt needs {' or '.join(f'{{{name}}}' for name in fields[:2])}")


def edit_prompts(prompt: str, edits: pd.DataFrame, suffix: str = "") -> list[Text]:
    columns = (edits[name + suffix].tolist() for name in ("before", "word", "after", "edit"))
    return [
        _filled(
            prompt,
            {
                "edit": (edit, (0, len(edit))),
                "edited": edited(before, edit, after),
                "word": (word, NO_SPAN),
                "original": (edited(before, word, after)[0], NO_SPAN),
            },
        )
        for before, word, after, edit in zip(*columns, strict=True)
    ]


def text_prompts(prompt: str, texts: list[str]) -> list[Text]:
    return [_filled(prompt, {"text": (text, (0, len(text)))}, cuts_focus=True) for text in texts]


def headline_prompts(prompt: str, texts: list[str], title_case: bool) -> list[Text]:
    """All in one case, since a headline's own case can give its label away."""
    return text_prompts(prompt, [capwords(t) if title_case else t.lower() for t in texts])


def _filled(prompt: str, fields: Mapping[str, Field], cuts_focus: bool = False) -> Text:
    """The last field that has a span is the focus. Truncation keeps the prompt's own words."""
    text, focus, kept = "", NO_SPAN, []
    for literal, name, *_ in Formatter().parse(prompt):
        kept += [(len(text), len(text) + len(literal))] * bool(literal)
        text += literal
        if name is not None:
            own, (start, end) = fields[name]
            focus = (len(text) + start, len(text) + end) if end else focus
            text += own
    return Text(text, "", focus, first_keep=tuple(kept), cuts_focus=cuts_focus)
