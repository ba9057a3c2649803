"""What is predicted: an edit's grade, the funnier of two edits, or a text's label or rating."""

from competition.tasks.edits import EDITS, SCALED_EDITS
from competition.tasks.pairs import PAIRS
from competition.tasks.task import Task
from competition.tasks.texts import RATINGS, TEXTS
from competition.tasks.unfun import UNFUN, UNFUN_PAIRED

__all__ = [
    "EDITS",
    "PAIRS",
    "RATINGS",
    "SCALED_EDITS",
    "TASKS",
    "TEXTS",
    "UNFUN",
    "UNFUN_PAIRED",
    "Task",
]

TASKS: dict[str, Task] = {
    task.key: task for task in (EDITS, SCALED_EDITS, PAIRS, UNFUN, UNFUN_PAIRED, TEXTS, RATINGS)
}
