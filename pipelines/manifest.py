"""The record of how a run's numbers came about."""

import subprocess
from importlib.metadata import version
from pathlib import Path
from typing import Any

from competition.files import read_json, sha256
from competition.models.sources import revision
from pipelines.jobs import Job, digest
from pipelines.recipe import Recipe
from pipelines.store import JobStore

FORMAT = 1
_ROOT = Path(__file__).parent.parent


def provenance(jobs: list[Job], store: JobStore) -> dict[str, Any]:
    """The code, models and hardware behind these finished jobs."""
    records = [store[job].record for job in jobs]
    return {
        "commit": _commit(),
        "versions": {name: version(name) for name in ("funnier", "torch", "transformers")},
        "models": {name: revision(name) for job in jobs for name in job.models},
        "hardware": sorted({record["hardware"] for record in records if "hardware" in record}),
        "job_seconds": round(sum(record["seconds"] for record in records), 1),
    }


def manifest(
    recipe: Recipe, jobs: list[Job], store: JobStore, folder: Path, **facts: Any
) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "recipe": recipe.name,
        **facts,
        **provenance(jobs, store),
        "submissions": {path.name: sha256(path) for path in sorted(folder.glob("*.zip"))},
        "settings": recipe.model_dump(),
        "jobs": {job.name: store[job].record["seconds"] for job in jobs},
    }


def files_of(folder: Path) -> set[str]:
    """The manifest in `folder`, if it is one of ours, and the zips that still match it."""
    try:
        zips = read_json(folder / "manifest.json")["submissions"]
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return set()
    matching = (path for path in folder.glob("*.zip") if sha256(path) == zips.get(path.name))
    return {"manifest.json", *(path.name for path in matching)}


def source_digest() -> str:
    """Changes with any edit to this package."""
    files = (path for name in ("competition", "pipelines") for path in (_ROOT / name).rglob("*"))
    return digest(sorted(sha256(path) for path in files if path.suffix in (".py", ".html", ".css")))


def _commit() -> str | None:
    """None in an installed wheel, which may well sit inside someone else's repository."""
    if not (_ROOT / ".git").exists():
        return None
    command = ["git", "-C", str(_ROOT), "describe", "--always", "--abbrev=40", "--exclude=*"]
    found = subprocess.run([*command, "--dirty"], capture_output=True, text=True, check=False)
    return found.stdout.strip() or None
