"""The tutorial's commands and files, in its order, on the sample and with tiny models."""

import json
import re
import shlex
import shutil
from pathlib import Path

from competition.data.corpus import SAMPLE

ROOT = Path(__file__).parents[2]
# The one `bash` block installs funnier, which test_install.py covers.
BLOCK = re.compile(r"```(sh|yaml)\n(.*?)```", re.DOTALL)


def steps(page):
    """Each block, with the last YAML file that the text before it names."""
    for block in BLOCK.finditer(page):
        named = re.findall(r"`(\w+\.yaml)`", page[: block.start()])
        yield block[1], block[2], Path(named[-1]) if named else None


def test_the_tutorial_ends_in_a_table_with_a_row_of_ones_own(funnier, tiny, monkeypatch):
    page = (ROOT / "docs/tutorial.md").read_text("utf-8")
    page = re.sub(r"(?<=encoder: )[\w/-]+", tiny("bert"), page)
    page = re.sub(r"(?<=new_edits: )\d+", "50", page)
    small = [f"encoder={tiny('roberta')}", "epochs=1"]
    overrides = {"run": small, "ablate": [*small, f"pairs.cluster_encoder={tiny('bert')}"]}
    monkeypatch.setattr("competition.data.download.fetch", lambda to: shutil.copytree(SAMPLE, to))
    # The shipped records are of the real data, so the baseline gets one of the sample.
    monkeypatch.setenv("FUNNIER_RECORDS", str(Path("records").absolute()))
    recording = ["--record", "--only", "fast head", "--data", SAMPLE, "--out", "publisher"]
    funnier("ablate", "cleaning", *recording, *overrides["ablate"])

    for language, text, file in steps(page):
        if language == "yaml":
            file.write_text(text)
            continue
        for program, *words in map(shlex.split, text.splitlines()):
            assert program == "funnier"
            funnier(*words, *overrides.get(words[0], []))

    for path in re.findall(r"`(runs/[^`]+)`", page):
        assert Path(path).exists()
    scores = json.loads(Path("runs/two/metrics.json").read_text())["scores"]["edits"]
    assert {"oof", "dev", "dev (student)"} <= scores.keys()
    study = json.loads(Path("runs/paper-short/studies/mine.json").read_text())
    rows = {row["name"]: row for row in study["rows"]}
    baseline, own = rows[study["baseline"]], rows["without FunLines"]
    assert "record from" in str(baseline["remarks"]) and "record from" not in str(own["remarks"])
    assert own["test"]["n"] == baseline["scores"]["dev"]["n"]
    assert own["settings"] == baseline["settings"] | {"funlines": False}
