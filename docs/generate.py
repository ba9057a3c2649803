"""Rewrites the manual's generated parts. From a checkout: `python -m docs.generate`."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from competition.data.export import markdown_table
from competition.files import read_json
from competition.models.settings import ModelSettings
from pipelines.recipes.settings import STAGES, Recipe, kind_settings

ROOT = Path(__file__).parent.parent
_OTHER_KINDS = ("lstm", "probe", "likelihood")
_SETTINGS_HEADER = "| Setting | Default | Meaning |\n|---|---|---|\n"
_PART = re.compile(r"(<!-- generated: (\w+) ?(.*?) -->\n).*?(<!-- end -->)", re.DOTALL)


def pages() -> list[Path]:
    return [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def regenerated(page: str) -> str:
    """Fills each `<!-- generated: KIND FILE... -->` up to its `<!-- end -->`."""

    def fill(part: re.Match[str]) -> str:
        return part[1] + _KINDS[part[2]](*(ROOT / name for name in part[3].split())) + part[4]

    return _PART.sub(fill, page)


def _bench(path: Path) -> str:
    result = read_json(path)
    table = pd.DataFrame(result["contenders"]).T.rename(columns=lambda n: n.replace("_", " "))
    ratios = "".join(f"; `{key}` {result[key]}" for key in result if key.startswith("ratio"))
    return f"{markdown_table(table.reset_index(names=''))}\n{result['hardware']}{ratios}.\n"


def _tables(*paths: Path) -> str:
    return "\n".join(re.sub(r"^#+ ", "### ", path.read_text("utf-8")) for path in paths)


def _settings() -> str:
    schema = Recipe.model_json_schema()
    shared = ModelSettings.model_json_schema()["properties"]
    tables = {"Recipe": schema["properties"], "A network": shared}

    def walk(properties: dict[str, Any], prefix: str) -> None:
        for name, field in properties.items():
            if not (found := re.search(r"#/\$defs/(\w+)", json.dumps(field))):
                continue
            key = prefix + name + (".NAME" if field.get("type") == "object" else "")
            own = schema["$defs"][found[1]].get("properties", {})
            tables[f"`{key}`"] = {n: f for n, f in own.items() if f != shared.get(n)}
            walk(own, f"{key}.")

    walk(schema["properties"], "")
    kinds = [*((task, "pretrained") for task in STAGES), ("edits", "probe")]
    kinds += [("unfun", kind) for kind in _OTHER_KINDS]
    for task, kind in kinds:
        own = kind_settings(task, kind).model_json_schema()["properties"]
        known = (
            shared
            | {"kind": own["kind"]}
            | (tables["`kind: pretrained` for unfun"] if kind == "lstm" else {})
        )
        tables[f"`kind: {kind}` for {task}"] = {n: f for n, f in own.items() if f != known.get(n)}
    return _each_once(tables)


def _each_once(tables: dict[str, dict[str, Any]]) -> str:
    """A setting that is the same in several places stands once, under all of their names."""
    places: dict[str, list[str]] = {}
    for place, properties in tables.items():
        for name, field in properties.items():
            plain = "default" in field and "$ref" not in field
            default = f"`{json.dumps(field['default'])}`" if plain else ""
            line = f"| `{name}` | {default} | {field.get('description', '')} |\n"
            places.setdefault(line, []).append(place)
    sections: dict[str, str] = {}
    for line, own in places.items():
        sections[", ".join(own)] = sections.get(", ".join(own), _SETTINGS_HEADER) + line
    return "\n".join(f"### {name}\n\n{table}" for name, table in sections.items())


_KINDS: dict[str, Callable[..., str]] = {
    "bench": _bench,
    "settings": _settings,
    "tables": _tables,
}

if __name__ == "__main__":
    for page in pages():
        page.write_text(regenerated(page.read_text("utf-8")), "utf-8")
