"""The ways to weigh a run's problems: all of them pooled, the average of its tasks, or one task."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from thinkworth.errors import ThinkworthError, option
from thinkworth.records import Ending, Policy, Series
from thinkworth.tasks.catalogue import recognised, title

POOLED, AVERAGE = "pooled", "average"
OVERALL_VIEWS = (POOLED, AVERAGE)
"""The views that cover every task. Any other view is the name of a task."""


def views_of(tasks: Sequence[str]) -> list[str]:
    return [*OVERALL_VIEWS, *tasks] if len(tasks) > 1 else [*tasks]


def view_title(view: str) -> str:
    return {POOLED: "All problems, pooled", AVERAGE: "Average of tasks"}.get(view) or title(view)


def pick_view(view: str, tasks: Sequence[str]) -> str:
    """Return the view that a user named. With only one task, every view is that task."""
    if view in OVERALL_VIEWS:
        return tasks[0] if len(tasks) == 1 else view
    for task in tasks:
        if recognised(task) == recognised(view):
            return task
    choices = ", ".join([*OVERALL_VIEWS, *tasks])
    raise ThinkworthError(f"there is no task {view!r}; {option('view')} can be {choices}")


def pool(by_task: Mapping[str, Series]) -> Series:
    """Join the rows of one mode into a single row, in which every problem weighs the same."""
    pooled = replace(
        next(iter(by_task.values())),
        task=POOLED,
        spec=POOLED,
        policy=Policy.AUTO,
        missing=sum(series.missing for series in by_task.values()),
        problems={},
        samples={},
        gaps={},
    )
    for task, series in by_task.items():
        pooled.problems.update({f"{task}/{name}": one for name, one in series.problems.items()})
        pooled.gaps.update({f"{task}/{name}": count for name, count in series.gaps.items()})
        for name, samples in series.samples.items():
            # The tasks may have different policies, so each sample keeps its own task's verdict.
            pooled.samples[f"{task}/{name}"] = [
                replace(sample, final=sample.verdict(series.policy), ending=Ending.OUTSIDE)
                for sample in samples
            ]
    return pooled
