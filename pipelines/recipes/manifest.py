"""The record of how a run's numbers came about."""

from pathlib import Path
from typing import Any

from competition.files import read_json, sha256
from pipelines.engine.jobs import Job, digest
from pipelines.engine.store import ROOT, JobStore

FORMAT = 2
MANIFEST = "manifest.json"


def provenance(jobs: list[Job], store: JobStore) -> dict[str, Any]:
    """The code, models and hardware behind these finished jobs, as each recorded them."""
    records = list({store[job].folder: store[job].record for job in jobs}.values())
    fits = [own for own in records if "precision" in own.get("settings", {})]
    trained_on = {f"{own['hardware']}, {own['settings']['precision']}" for own in fits}
    versions = {item for own in records for item in own["versions"].items()}
    return {
        "commits": sorted({own["commit"] for own in records if own["commit"]}),
        "versions": {
            name: ", ".join(sorted(v for n, v in versions if n == name))
            for name, _ in sorted(versions)
        },
        "models": {name: found for own in records for name, found in own["models"].items()},
        "hardware": sorted(trained_on or {own["hardware"] for own in records}),
        "job_seconds": round(sum(own["seconds"] for own in records), 1),
    }


def published_commits(jobs: list[Job], store: JobStore) -> str:
    """Those of the jobs that published records stand for. Empty if there are none."""
    records = (store[job].record for job in jobs if store[job].is_published)
    return ", ".join(sorted({(own["commit"] or "unknown")[:7] for own in records}))


def manifest(jobs: list[Job], store: JobStore, folder: Path, **facts: Any) -> dict[str, Any]:
    """It holds nothing of the moment of publishing, so the same jobs give the same bytes."""
    told = ("seconds", "finished", "commit", "hardware")
    return {
        "format": FORMAT,
        **facts,
        **provenance(jobs, store),
        "submissions": {path.name: sha256(path) for path in sorted(folder.glob("*.zip"))},
        "key": store.results(jobs),
        "jobs": {job.name: {name: store[job].record[name] for name in told} for job in jobs},
    }


def read_manifest(folder: Path) -> dict[str, Any]:
    """Empty unless funnier wrote one here."""
    try:
        found = read_json(folder / MANIFEST)
        return found if {"recipe", "settings", "submissions", "data"} <= found.keys() else {}
    except (OSError, ValueError, AttributeError):
        return {}


def same_results(folder: Path, other: Path) -> bool:
    """Whether two manifests tell of the same data, settings and results."""

    def origin(found: dict[str, Any]) -> list:
        return [
            found.get("key"),
            found.get("data"),
            found.get("settings", {}) | {"description": ""},
        ]

    return origin(read_manifest(folder)) == origin(read_manifest(other))


def source_digest() -> str:
    """Changes with any edit to this package."""
    files = (path for name in ("competition", "pipelines") for path in (ROOT / name).rglob("*"))
    return digest(sorted(sha256(path) for path in files if path.suffix in (".py", ".html", ".css")))
