"""The attention analysis, as tables and figures."""

from typing import Any

import numpy as np
import pandas as pd

from competition.analysis import figures
from competition.analysis.errors import headline_t_test, mean_interval, single_hits
from competition.analysis.laughing_head import HEAD, PRETRAINED
from competition.analysis.statistics import Interval
from competition.tasks.unfun import SIDES, texts_of
from pipelines.engine.store import JobStore
from pipelines.recipes.laughing_heads import published
from pipelines.recipes.laughing_heads.attention_jobs import FoundHead
from pipelines.recipes.laughing_heads.pages import NOT_RUN, Pages, number, p_value, with_interval

_POSITIONS = ("first word", "last word", "opening token", "closing token")
_CHUNK_NOTE = (
    "The mean attention that one word receives; lighter is more. A box marks the head that was "
    "chosen on validation."
)


def write_attention(pages: Pages, heads: list[FoundHead], store: JobStore) -> None:
    """The first of `heads` is the one that the verdict is about."""
    title = "Finding the edited word" + (
        f": head {heads[0].name} of {heads[0].label}" if heads else ""
    )
    note = (
        "The share of test pairs in which the chosen word of the funny headline was edited away, "
        "with 99% intervals. p is from a paired t-test against the head."
    )
    pages.table("laughing-head", title, note, _predictors(heads[0]) if heads else [])
    note = (
        "Each head is the best on validation, and is scored on test. The last columns give the "
        "attention to an edited word, and to a random word in its place as a share of that."
    )
    rows = [_summary(head, store) for head in heads]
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
    masked = [row for head in heads for row in _masking(head, store)]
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
    parts = {
        "all pairs": np.ones(len(head.test), dtype=bool),
        "one word edited": np.array([len(edit) == 1 for edit, _ in head.edits]),
        "HQ": head.test["hq"].to_numpy(),
    }
    counted = head.hits[HEAD].notna().to_numpy()
    rows = []
    for predictor in head.hits:
        row = {"predictor": predictor}
        for name, chosen in parts.items():
            found = with_interval(head.rate(predictor, chosen))
            row[f"{name} ({(chosen & counted).sum():,})"] = found or NOT_RUN
        p = np.nan if predictor == HEAD else head.lead_over(predictor)[1]
        rows.append(row | {"p": p_value(p), "paper": number(published.EDIT_FOUND.get(predictor))})
    return rows


def _summary(head: FoundHead, store: JobStore) -> dict[str, str]:
    analysis, best, ratio = head.analysis, head.best_baseline(), NOT_RUN
    if analysis.replacement:
        own, random = store[analysis.replacement].predictions().mean()
        ratio = number(random / own)
    funny, serious = pd.DataFrame(head.on_edits).mean()
    return {
        "model": head.label,
        "seed": str(analysis.seed),
        "accuracy": number(single_hits(head.test, store[analysis.scores].predictions()[0]).mean()),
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


def _masking(head: FoundHead, store: JobStore) -> list[dict[str, Any]]:
    if not head.analysis.masking:
        return []
    flips, rows = store[head.analysis.masking].predictions(), []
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
    owner = head.test.melt("headline", SIDES).groupby("value")["headline"].first()
    headlines = {"text": owner[texts_of(head.test)].to_numpy(), "pair": head.test["headline"]}

    def intervals(measure: str, unit: str) -> dict[str, list[Interval]]:
        return {
            name: [mean_interval(column, headlines[unit]) for column in own[measure].T]
            for name, own in survey.items()
            if measure in own
        }

    def by_head(measure: str) -> dict[str, np.ndarray]:
        return {n: own[f"{measure} by head"] for n, own in survey.items() if measure in own}

    panels = {
        "from the pretrained model": intervals("drift", "text"),
        "between funny and serious": intervals("contrast", "pair"),
    }
    table = pd.DataFrame(
        {
            f"{name}, {panel}": [f"{i.estimate:.4f} ({i.low:.4f}–{i.high:.4f})" for i in layers]
            for panel, lines in panels.items()
            for name, layers in lines.items()
        }
    )
    table.insert(0, "layer", table.index + 1)
    equal = np.isfinite(survey[PRETRAINED].get("contrast", np.zeros((0, 1)))[:, 0]).sum()
    note = (
        "Jensen-Shannon divergence in bits, with 99% intervals. Funny and serious are compared in "
        f"the {equal:,} pairs of equal token count. In the paper both distances grow with depth."
    )
    pages.table(f"distances-{member}", f"Attention distances by layer, {model}", note, table)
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
    note = "Jensen-Shannon divergence in bits. A box marks the head that was chosen on validation."
    for at, measure, what in (
        (5, "contrast", "between funny and serious"),
        (6, "drift", "from the pretrained model"),
    ):
        if distances := by_head(measure):
            title = f"Figure {at}: distance {what}, {model}"
            pages.figure(
                f"figure-{at}-{member}", title, note, figures.head_maps(distances, head.head)
            )
