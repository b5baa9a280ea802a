"""The sets of problems that a chart can show: all pooled, the average of tasks, or one task."""

from collections.abc import Sequence
from typing import NamedTuple

from thinkworth.report.subjects import Subject
from thinkworth.report.text import printable


class Views(NamedTuple):
    tasks: list[str]
    first_task: str | None
    """Where the rows cover different tasks, the one that most of them have."""

    @classmethod
    def of(cls, subjects: Sequence[Subject]) -> "Views":
        covered = [[*rows] for one in subjects for mode in one.modes if (rows := one.by_task(mode))]
        every = [task for tasks in covered for task in tasks]
        tasks = list(dict.fromkeys(every))
        is_even = all(len(own) == len(tasks) for own in covered)
        return cls(tasks, None if is_even else max(tasks, key=every.count))

    def menu(self, *wholes: str, first: int = 0) -> dict[str, object]:
        """``wholes`` name the views of all tasks together, which a lone task does without."""
        titles = [*wholes, *self.tasks] if self.tasks[1:] else self.tasks
        if self.first_task:
            first = len(wholes) + self.tasks.index(self.first_task)
        return {"views": [*map(printable, titles)], "first": first if self.tasks[1:] else 0}
