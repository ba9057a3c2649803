import json

import pandas as pd
import pytest

from competition.data.export import write_csv
from competition.tasks import EDITS
from pipelines.recipes.saved_run import SavedRun


@pytest.fixture
def saved_run(tmp_path):
    """Writes a run of 40 edits, two to a headline, whose predictions are all `error` too high."""

    def write(name="run", error=0.2, splits=("dev",), count=40, text="Town", **metrics):
        folder = tmp_path / name
        grades = [number % 10 / 5 for number in range(count)]
        rows = pd.DataFrame(
            {
                "id": range(count),
                "pred": [grade + error for grade in grades],
                "original": [f"{text} {number // 2} bans <cars/>" for number in range(count)],
                "edit": [f"geese{number}" for number in range(count)],
                "meanGrade": grades,
                "member:one": grades,
                "member:two": [3 - grade for grade in grades],
            }
        )
        for split in splits:
            write_csv(rows, folder / "predictions" / f"edits-{split}.csv")
        record = {"format": 1, "recipe": "mine", "sample": False, "scores": {}} | metrics
        (folder / "metrics.json").write_text(json.dumps(record | {"format": 1}))
        run = SavedRun(folder)
        scores = {split: EDITS.evaluate(run.predictions("edits", split), 0.9) for split in splits}
        (folder / "metrics.json").write_text(json.dumps(record | {"scores": {"edits": scores}}))
        return folder

    return write
