"""A saved study as a table: of text for readers, and of numbers for spreadsheets."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from pipelines.engine.console import duration
from pipelines.recipes.scores import METRICS, SPLITS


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
        record["job time"] = duration(row["seconds"]) if "seconds" in row else ""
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
        record |= {"job_seconds": round(row["seconds"])} if "seconds" in row else {}
        records.append(record | {"remark": "; ".join(row["remarks"])})
    frame = pd.DataFrame(records).round(6).assign(caption=f"{study['caption']} {study['note']}")
    return frame.astype(dict.fromkeys(frame.filter(regex="_n$"), "Int64"))


def difference_text(test: Mapping[str, Any]) -> str:
    return f"{test['difference']:+.4f} ({test['low']:+.3f} to {test['high']:+.3f})"


def _splits(study: Mapping[str, Any]) -> list[str]:
    return [study["split"], "dev" if study["split"] == "oof" else "oof"]


def _between(interval: list[float] | None) -> str:
    return f" ({interval[0]:.3f} to {interval[1]:.3f})" if interval else ""
