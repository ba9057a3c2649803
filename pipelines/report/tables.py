"""Result tables, as they are shown and as Markdown, LaTeX and CSV files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from competition.data.export import (
    escape_latex,
    escape_markdown,
    latex_table,
    markdown_table,
    write_csv,
)
from pipelines.scores import SPLITS

METRICS = {"rmse": "RMSE"}


def write_table(
    stem: Path, title: str, caption: str, shown: pd.DataFrame, numbers: pd.DataFrame
) -> None:
    """`shown` is for readers, and `numbers` for spreadsheets. `stem` is in a staging folder."""
    write_csv(numbers.assign(caption=caption), Path(f"{stem}.csv"))
    texts = [" ".join(text.split()) for text in (title, caption)]
    title, caption = map(escape_markdown, texts)
    markdown = f"### {title}\n\n{markdown_table(shown)}\n{caption}\n"
    Path(f"{stem}.md").write_text(markdown, encoding="utf-8")
    caption = escape_latex(". ".join(texts))
    latex = f"\\begin{{table}}\n\\centering\\small\n{latex_table(shown)}\\caption{{{caption}}}\n"
    Path(f"{stem}.tex").write_text(latex + "\\end{table}\n", encoding="utf-8")


def study_table(study: Mapping[str, Any]) -> pd.DataFrame:
    """A saved study's rows as text, without the columns that no row fills."""
    metric, records = study["metric"], []
    for row in study["rows"]:
        record = {"row": row["name"], "published": ""}
        if row["published"] is not None:
            record["published"] = f"{row['published']:.4f}"
        for split in _splits(study):
            score = row["scores"].get(split)
            text = f"{score[metric]:.4f}{_between(score.get('interval'))}" if score else ""
            record[f"{SPLITS.get(split, split)} {METRICS.get(metric, metric)}"] = text
        record |= {"difference": "", "p": "", "paired rows": ""}
        if test := row["test"]:
            record["difference"] = difference_text(test)
            record |= {"p": f"{test['p']:.3f}", "paired rows": f"{test['n']:,}"}
        elif row["name"] == study["baseline"]:
            record["difference"] = "baseline"
        records.append(record | {"remark": "; ".join(row["remarks"])})
    frame = pd.DataFrame(records)
    return frame.loc[:, (frame != "").any()]


def study_numbers(study: Mapping[str, Any]) -> pd.DataFrame:
    metric, records = study["metric"], []
    for row in study["rows"]:
        record = {"row": row["name"], "status": row["status"], "published": row["published"]}
        for split in _splits(study):
            score = row["scores"].get(split, {})
            low, high = score.get("interval", (None, None))
            values = {metric: score.get(metric), "low": low, "high": high, "n": score.get("n")}
            record |= {f"{split}_{name}": value for name, value in values.items()}
        for name in ("difference", "low", "high", "p", "n"):
            record[f"paired_{name}"] = (row["test"] or {}).get(name)
        records.append(record | {"remark": "; ".join(row["remarks"])})
    frame = pd.DataFrame(records).round(6)
    return frame.astype(dict.fromkeys(frame.filter(regex="_n$"), "Int64"))


def difference_text(test: Mapping[str, Any]) -> str:
    return f"{test['difference']:+.4f} ({test['low']:+.3f} to {test['high']:+.3f})"


def _splits(study: Mapping[str, Any]) -> list[str]:
    return [study["split"], "dev" if study["split"] == "oof" else "oof"]


def _between(interval: list[float] | None) -> str:
    return f" ({interval[0]:.3f} to {interval[1]:.3f})" if interval else ""
