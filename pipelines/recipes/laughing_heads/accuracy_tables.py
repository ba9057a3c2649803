"""How well the models do: Tables 1 and 2, Figure 1, and what lifts our model."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from competition.analysis import errors
from competition.analysis.statistics import Interval
from pipelines.recipes.laughing_heads import published
from pipelines.recipes.laughing_heads.pages import NOT_RUN, Pages, number, p_value, with_interval
from pipelines.recipes.laughing_heads.published import ENSEMBLE, SETUPS, SURFACE


class TableRow(NamedTuple):
    """A model of Table 1."""

    key: str
    group: str
    name: str
    setups: Collection[str] = ()
    trained_on: str = ""


Hits = Mapping[tuple[str, str], np.ndarray]
"""By model key and setup."""

_GROUPS = [SURFACE, *dict.fromkeys(group for group, _ in published.TABLE_1), ENSEMBLE]
_INTERVALS = "Brackets hold 99% bootstrap intervals by satirical headline."
_OTHER_SPLIT = "The paper used another split."


def scores_of(test: pd.DataFrame, hits: np.ndarray, setup: str) -> dict[str, dict[str, Any]]:
    scores: dict[str, dict[str, Any]] = {}
    for name, chosen in errors.reported(test).items():
        accuracy, low, high = errors.mean_interval(hits[chosen], test["headline"][chosen])
        scores[name] = {
            "n": int(chosen.sum()) * (2 if setup == "single" else 1),
            "accuracy": accuracy,
            "constant": 0.5,
        }
        if np.isfinite(low):
            scores[name] |= {"interval": [low, high], "level": errors.LEVEL}
    return scores


def wide(rows: pd.DataFrame, subset: str) -> pd.DataFrame:
    """A column for each model, from `errors.by_type` or `errors.by_distance`."""
    table: dict[Any, dict[str, Any]] = {}
    for name, count, model, *found in rows.itertuples(index=False):
        row = table.setdefault(name, {subset: name, "pairs": count})
        row[model] = with_interval(Interval(*found))
    return pd.DataFrame(table.values())


def write_accuracy(
    pages: Pages, test: pd.DataFrame, models: list[TableRow], hits: Hits, scores: Mapping
) -> None:
    models = sorted(models, key=lambda model: _GROUPS.index(model.group))
    sizes = ", ".join(f"{name} {chosen.sum():,}" for name, chosen in errors.reported(test).items())
    note = f"Pairs: {sizes}. Chance is 0.5. {_INTERVALS} {_OTHER_SPLIT}"
    pages.table("table-1", "Table 1: accuracy", note, _table_1(models, scores))
    if given := [name for name in errors.reported(test) if name not in ("test", "hq")]:
        rows = [
            _names(model) | {f"{s}, {g}": _cell(scores, model, s, g) for g in given for s in SETUPS}
            for model in models
        ]
        note = f"These pairs are inside our test split. Nothing was selected on them. {_INTERVALS}"
        pages.table("horvitz", "Accuracy on the held-out pairs of Horvitz et al.", note, rows)
    note = (
        "t-tests on each satirical headline's mean: Welch's for HQ, else paired. The paper's level "
        "is 0.01."
    )
    pages.table("differences", "Differences in accuracy", note, _differences(test, models, hits))
    _write_breakdown(pages, test, models, hits)


def write_steps(
    pages: Pages, validation: pd.DataFrame | None, test: pd.DataFrame, steps: pd.DataFrame
) -> None:
    """`steps` has a column of scores, by text, for each step towards our model."""
    parts = {} if validation is None else {"validation": validation}
    parts |= {name: test[chosen] for name, chosen in errors.reported(test).items() if name != "hq"}
    rows = [
        {"step": step}
        | {
            f"{setup}, {name}": number(hits(pairs, scores).mean())
            for setup, hits in zip(SETUPS, (errors.single_hits, errors.paired_hits), strict=True)
            for name, pairs in parts.items()
        }
        for step, scores in steps.items()
    ]
    note = "The last row is our model. Weights that come from validation are cross-fitted there."
    pages.table("ours", "Our model, step by step", note, rows)


def _names(model: TableRow) -> dict[str, str]:
    return {"group": model.group, "model": model.name}


def _cell(scores: Mapping, model: TableRow, setup: str, subset: str) -> str:
    if setup not in scores.get(model.key, {}):
        return "failed" if setup in model.setups else NOT_RUN
    if not (found := scores[model.key][setup].get(subset)):
        return "no pairs"
    return with_interval(Interval(found["accuracy"], *found.get("interval", (np.nan, np.nan))))


def _table_1(models: list[TableRow], scores: Mapping) -> list[dict[str, str]]:
    run = {(model.group, model.name) for model in models}
    lacking = [TableRow("", *row) for row in published.TABLE_1 if row not in run]
    if not any(model.group == ENSEMBLE for model in models):
        lacking.append(TableRow("", ENSEMBLE, ""))
    rows = []
    for model in sorted(models + lacking, key=lambda model: _GROUPS.index(model.group)):
        paper = iter(published.TABLE_1.get((model.group, model.name), ()))
        row = _names(model)
        for setup in SETUPS:
            for subset, column in (("test", setup), ("hq", f"{setup} HQ")):
                row[column] = _cell(scores, model, setup, subset)
                row[f"{column}, paper"] = number(next(paper, None))
        rows.append(row | {"trained on": model.trained_on})
    return rows


def _differences(test: pd.DataFrame, models: list[TableRow], hits: Hits) -> list[dict[str, str]]:
    rows = []
    for setup in SETUPS:
        for model in (model for model in models if (model.key, setup) in hits):
            own, row = hits[model.key, setup], _names(model) | {"setup": setup}
            chance = np.full(len(own), 0.5)
            row["p, chance"] = p_value(errors.headline_t_test(own, chance, test["headline"])[1])
            lead, p = errors.subset_t_test(own, test["hq"], test["headline"])
            row |= {"HQ minus others": number(lead), "p, HQ": p_value(p)}
            for other in (SURFACE, ENSEMBLE):
                if (other, setup) in hits and other != model.key:
                    _, p = errors.headline_t_test(own, hits[other, setup], test["headline"])
                    row[f"minus {other}"] = number((own - hits[other, setup]).mean())
                    row[f"p, {other}"] = p_value(p)
                else:
                    row |= {f"minus {other}": "", f"p, {other}": ""}
            rows.append(row)
    return rows


def _write_breakdown(pages: Pages, test: pd.DataFrame, models: list[TableRow], hits: Hits) -> None:
    from competition.analysis.figures import accuracy_by_distance

    groups = (published.LIKELIHOOD, published.FINE_TUNED, ENSEMBLE)
    shown = [next((model for model in models if model.group == g), None) for g in groups]
    found = {
        f"{ENSEMBLE if model.key == ENSEMBLE else model.name} {setup}": hits[model.key, setup]
        for setup in SETUPS
        for model in shown
        if model and (model.key, setup) in hits
    }
    types = wide(errors.by_type(test, found), "type")
    for column, figures in published.TABLE_2.items() if len(types) else ():
        if column not in types:
            types[column] = NOT_RUN
        paper = types["type"].map(figures).map(number)
        types.insert(types.columns.get_loc(column) + 1, f"{column}, paper", paper)
    note = f"For the test pairs that have a humour type; some have several. {_INTERVALS}"
    pages.table("table-2", "Table 2: accuracy by humour type", note, types)

    # The paper's text describes the first curve, and the authors' code draws the second.
    for side, suffix in (("above", ""), ("at most", "-at-most")):
        rows = errors.by_distance(test, found, side)
        note = f"Each step keeps the test pairs whose Jaccard distance is {side} it. {_INTERVALS}"
        title = f"Accuracy by Jaccard distance, {side} each step"
        pages.table(f"jaccard{suffix}", title, note, wide(rows, f"distance {side}"))
        if len(rows):
            note = "Bands are 99% intervals. In the paper, fine-tuned BERT gains from larger edits."
            title = f"Figure 1: accuracy by the size of the edit, {side} each step"
            pages.figure(f"figure-1{suffix}", title, note, accuracy_by_distance(rows, side))
