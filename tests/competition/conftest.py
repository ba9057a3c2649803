import pytest

from competition.data.corpus import SAMPLE
from competition.data.unfun import load_unfun
from competition.tasks import TASKS
from competition.tasks.unfun import rows_of


@pytest.fixture(params=["edits", "pairs", "unfun"])
def task(request):
    return TASKS[request.param]


@pytest.fixture
def rows(task, sample):
    """The task's training rows in the sample, as a member gets them."""
    found = (
        rows_of(load_unfun(SAMPLE).pairs)
        if task.name in ("unfun", "texts")
        else getattr(sample, task.name)["train"]
    )
    return found.assign(source="main", weight=1.0)
