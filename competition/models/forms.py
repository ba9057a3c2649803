"""Input forms: how an edit, or a pair of headlines, becomes an example."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from competition.data.word_diff import changed_words
from competition.models.examples import NO_SPAN, Examples, Text

# The columns of an edit's targets.
GRADE, SHIFT, SHARES = 0, 1, slice(2, 6)
_USUAL_JUDGES = 5
_SPACE_BEFORE_CLITIC = re.compile(r" (?=[,.:;?!%](?: |$)|(?:n't|'(?:s|re|ve|ll|d|m))\b)", re.I)


def edited(before: str, edit: str, after: str) -> tuple[str, tuple[int, int]]:
    """Pretrained encoders saw `aren't,` where the official files have `are n't ,`."""
    before, after = (_SPACE_BEFORE_CLITIC.sub("", part) for part in (before, after))
    return before + edit + after, (len(before), len(before) + len(edit))


def _replaced(before: str, word: str, after: str, edit: str) -> Text:
    headline, span = edited(before, edit, after)
    return Text(headline, f" {word}", span, second_keep=((0, len(word) + 1),))


def _original(before: str, word: str, after: str, edit: str) -> Text:
    headline, span = edited(before, edit, after)
    original, replaced = edited(before, word, after)
    return Text(headline, original, span, second_keep=(replaced,))


def _arrow(before: str, word: str, after: str, edit: str) -> Text:
    change = f" {word} -> {edit}"
    span = len(change) - len(edit), len(change)
    headline, in_headline = edited(before, edit, after)
    return Text(headline, change, in_headline, span, second_keep=((0, span[0]),))


def _shared(before: str, word: str, after: str, edit: str) -> Text:
    original, slot = edited(before, word, after)
    change = f" {word} -> {edit}"
    span = len(change) - len(edit), len(change)
    return Text(original, change, NO_SPAN, span, (slot,), ((0, len(word) + 1),), slot)


EDIT_FORMS: dict[str, Callable[[str, str, str, str], Text]] = {
    "replaced": _replaced,
    "original": _original,
    "arrow": _arrow,
    "shared": _shared,
}


def edit_texts(edits: pd.DataFrame, form: str) -> list[Text]:
    columns = (edits[name].tolist() for name in ("before", "word", "after", "edit"))
    return list(map(EDIT_FORMS[form], *columns))


def contrasted(first: str, second: str) -> tuple[Text, Text]:
    """Two versions of a headline, of which truncation keeps the words that differ."""

    def keeping(text: str, changed: tuple[int, ...]) -> Text:
        words = [word.span() for word in re.finditer(r"\S+", text)] or [(0, 0)]
        return Text(text, first_keep=tuple(words[min(at, len(words) - 1)] for at in changed))

    # Where words were only added, the shorter side keeps the place.
    in_first, in_second = changed_words(first, second)
    return keeping(first, in_first or in_second[:1]), keeping(second, in_second or in_first[:1])


def joined(text: Text) -> Text:
    """Two sentences as one, with a full stop where the separator was."""
    first = f"{text.first} . "
    spans = (text.second_focus, *text.second_keep)
    moved = ((len(first) + start, len(first) + end) for start, end in spans)
    return Text(first + text.second, "", text.first_focus, first_keep=(*text.first_keep, *moved))


def edit_examples(
    edits: pd.DataFrame, form: str, centre: float | None = None, judge_weights: bool = False
) -> Examples:
    """Graded edits of one source. With `centre`, their grades move to have that mean."""
    grade = edits["grade"].to_numpy(dtype=float)
    shift = 0.0 if centre is None or not len(grade) else np.sort(grade).mean() - centre
    counts = np.array([[digits.count(g) for g in "0123"] for digits in edits["grades"].tolist()])
    counts = counts.reshape(-1, 4)
    judges = counts.sum(1, keepdims=True)
    # Where only the mean is known, the two grades around it stand in for the judges.
    around_mean = (1 - np.abs(grade[:, None] - np.arange(4))).clip(min=0)
    shares = np.where(judges > 0, counts / judges.clip(min=1), around_mean)
    targets = np.column_stack([grade - shift, np.full(len(grade), shift), shares])
    weights = np.ones(len(grade))
    if judge_weights:
        # With five judges, about half of a model's squared error is their noise.
        weights = 2 / (1 + _USUAL_JUDGES / np.where(judges > 0, judges, _USUAL_JUDGES)[:, 0])
    return Examples.of(edits["id"].tolist(), edit_texts(edits, form), targets, weights)
