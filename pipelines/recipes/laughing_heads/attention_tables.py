"""The attention analysis, as tables and figures."""

from typing import Any

import numpy as np
import pandas as pd

from competition.analysis import figures
from competition.analysis.errors import headline_t_test, mean_interval, single_hits
from competition.analysis.laughing_head import HEAD, PRETRAINED
from competition.analysis.statistics import Interval
from competition.tasks.unfun import SIDES
from pipelines.recipes.laughing_heads import published
from pipelines.recipes.laughing_heads.attention_jobs import FoundHead
from pipelines.recipes.laughing_heads.pages import NOT_RUN, Pages, number, p_value, with_interval

_POSITIONS = ("first word", "last word", "another word", "opening token", "closing token")
# The last is drawn.
_JENSEN_SHANNON = {
    "divergences": (" divergence", "divergence in bits, as in the paper's equation"),
    "distances": ("", "distance, as in the authors' code"),
}
_CHUNK_NOTE = (
    "The mean attention that one word receives; lighter is more. A box marks the head that was "
    "chosen on validation."
)


def write_attention(pages: Pages, heads: list[FoundHead]) -> None:
    """The first of `heads` is the one that the verdict is about."""
    title = "Finding the edited word" + (
        f": head {heads[0].name} of {heads[0].label}" if heads else ""
    )
    note = (
        "The share of test pairs in which the chosen word of the funny headline was edited away, "
        "with 99% intervals. p is from a paired t-test against the head. The authors' pairs "
        "differ in one word, and the model has their funny side right. Their code takes the head's "
        "maximum over all positions, the special tokens included."
    )
    pages.table("laughing-head", title, note, _predictors(heads[0]) if heads else [])
    note = (
        "Each head is the best on validation, and is scored on test. The last columns give the "
        "attention to an edited word, and to a random word in its place as a share of that."
    )
    rows = [_summary(head) for head in heads]
    run = {head.analysis.name for head in heads}
    rows += [
        {"model": name, "head": NOT_RUN, "head, paper": head}
        for name, head in published.HEADS.items()
        if name not in run
    ]
    pages.table("heads", "The laughing head by model and seed", note, rows)
    note = (
        "The share of words whose masking changes the decision. p compares the two kinds of word."
    )
    masked = [row for head in heads for row in _masking(head)]
    pages.table("table-3", "Table 3: masking one word at a time", note, masked)

    firsts = [head for head in heads if head.analysis.is_first]
    full = [head for head in firsts if PRETRAINED in head.survey]
    for head in full:
        _write_patterns(pages, head)
    if not full:
        note = "These need a member with `attention: full`."
        pages.table("distances", "Attention distances and special positions", note, [])
    if others := [head for head in firsts if head not in full]:
        maps = [(h.label, h.survey[h.setup]["chunks"], h.head) for h in others]
        title = "Figure 8: attention to edited and other words, by model"
        pages.figure("figure-8", title, _CHUNK_NOTE, figures.chunk_maps(maps))
    if heads and (examples := heads[0].examples()):
        title = f"Figure 9: where head {heads[0].name} of {heads[0].label} looks"
        note = "Test headlines in which the head is right. Darker is more; edited words are boxed."
        pages.figure("figure-9", title, note, figures.highlighted(examples))


def _is_the_papers(head: FoundHead) -> bool:
    return head.label == "BERT single"


def _predictors(head: FoundHead) -> list[dict[str, str]]:
    counted = head.hits[HEAD].notna().to_numpy()
    rows = []
    for predictor in head.hits:
        row = {"predictor": predictor}
        for name, chosen in head.subsets().items():
            found = with_interval(head.rate(predictor, chosen))
            row[f"{name} ({(chosen & counted).sum():,})"] = found or NOT_RUN
        p = np.nan if predictor == HEAD else head.lead_over(predictor)[1]
        rows.append(row | {"p": p_value(p), "paper": number(published.EDIT_FOUND.get(predictor))})
    return rows


def _summary(head: FoundHead) -> dict[str, str]:
    analysis, best, ratio = head.analysis, head.best_baseline(), NOT_RUN
    if head.replaced is not None:
        own, random = head.replaced.mean()
        ratio = number(random / own)
    funny, serious = pd.DataFrame(head.on_edits).mean()
    return {
        "model": head.label,
        "seed": str(analysis.seed),
        "accuracy": number(single_hits(head.test, head.scores).mean()),
        "head": head.name,
        "head, paper": published.HEADS.get(analysis.name, ""),
        "validation": number(head.validation_rate),
        "test": with_interval(head.rate(HEAD)),
        "best baseline": f"{number(head.hits[best].mean())} ({best})",
        "outcome": head.outcome(),
        "on funny": number(funny),
        "on serious": number(serious),
        "p": p_value(head.funny_lead()[1]),
        "random word": ratio,
        "random word, paper": number(published.REPLACEMENT_RATIO if _is_the_papers(head) else None),
    }


def _masking(head: FoundHead) -> list[dict[str, Any]]:
    if head.masked is None:
        return []
    flips, rows = head.masked, []
    for at, side in enumerate(SIDES):
        edited, other = flips[2 * at], flips[2 * at + 1]
        paper = published.TABLE_3[side] if _is_the_papers(head) else (None, None, "")
        rows.append(
            {
                "model": head.label,
                "headline": side,
                "pairs": len(flips),
                "edited words": with_interval(mean_interval(edited, flips.index)),
                "edited, paper": number(paper[0]),
                "other words": with_interval(mean_interval(other, flips.index)),
                "other, paper": number(paper[1]),
                "p": p_value(headline_t_test(edited, other, flips.index)[1]),
                "p, paper": paper[2],
            }
        )
    return rows


def _write_patterns(pages: Pages, head: FoundHead) -> None:
    member, model, survey = head.analysis.member, head.analysis.name, head.survey
    headlines = {"text": head.text_headlines(), "pair": head.test["headline"]}

    def intervals(measure: str, unit: str) -> dict[str, list[Interval]]:
        return {
            name: [mean_interval(column, headlines[unit]) for column in own[measure].T]
            for name, own in survey.items()
            if measure in own
        }

    def by_head(measure: str) -> dict[str, np.ndarray]:
        return {n: own[f"{measure} by head"] for n, own in survey.items() if measure in own}

    equal = np.isfinite(survey[PRETRAINED].get("contrast", np.zeros((0, 1)))[:, 0]).sum()
    for kind, (suffix, measure) in _JENSEN_SHANNON.items():
        panels = {
            "from the pretrained model": intervals(f"drift{suffix}", "text"),
            "between funny and serious": intervals(f"contrast{suffix}", "pair"),
        }
        table = pd.DataFrame(
            {
                f"{name}, {panel}": [f"{i.estimate:.4f} ({i.low:.4f}–{i.high:.4f})" for i in layers]
                for panel, lines in panels.items()
                for name, layers in lines.items()
            }
        )
        table.insert(0, "layer", table.index + 1)
        note = (
            f"Jensen-Shannon {measure}, with 99% intervals. Funny and serious are compared in the "
            f"{equal:,} pairs of equal token count. In the paper both grow with depth."
        )
        pages.table(f"{kind}-{member}", f"Attention {kind} by layer, {model}", note, table)
    title = f"Figure 2: attention distances by layer, {model}"
    pages.figure(f"figure-2-{member}", title, note, figures.by_layer(panels))

    shares = intervals("positions", "text")
    rows: list[dict[str, str]] = [{"position": position} for position in _POSITIONS]
    for at, row in enumerate(rows):
        for name, own in survey.items():
            row[name] = with_interval(shares[name][at])
            if name != PRETRAINED:
                both = own["positions"][:, at], survey[PRETRAINED]["positions"][:, at]
                row[f"p, {name}"] = p_value(headline_t_test(*both, headlines["text"])[1])
    note = (
        "Shares of all attention, with 99% intervals. In the paper, fine-tuning moves attention "
        "from the special tokens to the last word."
    )
    title = f"Attention to special positions, {model}"
    pages.table(f"positions-{member}", title, f"{note} p is against the pretrained model.", rows)
    figure = figures.positions(shares, _POSITIONS)
    pages.figure(
        f"figure-3-{member}", f"Figure 3: attention to special positions, {model}", note, figure
    )

    maps = [(name, own["chunks"], head.head) for name, own in survey.items()]
    title = f"Figures 4 and 7: attention to edited and other words, {model}"
    pages.figure(f"figure-4-{member}", title, _CHUNK_NOTE, figures.chunk_maps(maps))
    note = "Jensen-Shannon distance. A box marks the head that was chosen on validation."
    for at, measure, what in (
        (5, "contrast", "between funny and serious"),
        (6, "drift", "from the pretrained model"),
    ):
        if distances := by_head(measure):
            title = f"Figure {at}: distance {what}, {model}"
            pages.figure(
                f"figure-{at}-{member}", title, note, figures.head_maps(distances, head.head)
            )
