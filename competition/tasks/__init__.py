"""What is predicted: the grade of an edit, the funnier of two edits, or a funny headline."""

from competition.tasks.edits import EDITS
from competition.tasks.pairs import PAIRS
from competition.tasks.task import Task
from competition.tasks.unfun import UNFUN, UNFUN_PAIRED

__all__ = ["EDITS", "PAIRS", "TASKS", "UNFUN", "UNFUN_PAIRED", "Task"]

TASKS: dict[str, Task] = {"edits": EDITS, "pairs": PAIRS, "unfun": UNFUN}
TASKS["unfun-paired"] = UNFUN_PAIRED
