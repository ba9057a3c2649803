"""Whether our model is better on the headlines that a language model knows by heart."""

from string import capwords

import numpy as np
import pandas as pd

from competition.analysis import errors
from competition.models.settings import Precision
from pipelines.engine.jobs import Job, Work
from pipelines.recipes.laughing_heads.accuracy_tables import wide
from pipelines.recipes.laughing_heads.pages import Pages


def recall(work: Work, language_model: str, rows: pd.DataFrame, precision: Precision) -> None:
    from competition.models.surprisal import completed_share

    # As The Onion prints them.
    printed = list(map(capwords, rows["funny"]))
    shares = completed_share(language_model, printed, precision, work.progress)
    work.save_predictions(rows["funny"], shares)


def recall_job(language_model: str, test: pd.DataFrame, precision: str) -> Job:
    inputs = {"language_model": language_model, "rows": test[["funny"]].drop_duplicates()}
    return Job("unfun/recall", recall, inputs | {"precision": precision}, (language_model,))


def write_recall(
    pages: Pages, name: str, test: pd.DataFrame, shares: pd.Series, hits: dict[str, np.ndarray]
) -> None:
    own = shares[test["funny"]].to_numpy()
    subsets = {
        "the second half, or more": own >= 0.5,
        "the last word, but under half": (own > 0) & (own < 0.5),
        "not even the last word": own == 0,
    }
    note = (
        "Our model's accuracy on the test pairs, with 99% intervals, by the ending of the "
        f"satirical headline that {name} writes word for word. A short ending can be a good "
        "guess, and a model can have read a headline that it cannot complete."
    )
    table = wide(errors.by_subset(test, hits, subsets), "it completes")
    pages.table("recall", f"Headlines that {name} may have read", note, table)
