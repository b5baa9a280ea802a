"""Warnings that the rows of a report cannot simply be set against each other."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from thinkworth.analysis.compare import join
from thinkworth.records import Notice, Series, option
from thinkworth.report.scoring import scoring_of
from thinkworth.report.subjects import Subject
from thinkworth.report.text import listed

MAX_NAMES = 3


def unlike_rows(subjects: Sequence[Subject]) -> Iterator[Notice]:
    methods = {
        _name(subject, mode, subjects): rows
        for subject in subjects
        for mode in subject.modes
        if (rows := subject.by_task(mode))
    }
    tasks = {name: " + ".join(sorted(rows)) for name, rows in methods.items()}
    if any(len(rows) > 1 for rows in methods.values()) and (difference := _difference(tasks)):
        message = f"the averages cover different tasks, so compare task by task: {difference}"
        yield Notice("tasks_differ", message)

    for task in dict.fromkeys(task for rows in methods.values() for task in rows):
        own = {name: rows[task] for name, rows in methods.items() if task in rows}
        if counts := _unshared_problems(list(own.values())):
            message = f"the rows cover different problems, and so do their averages: {counts}"
            yield Notice("problems_differ", message, task=task, about=task)
        caps = {name: f"{row.max_tokens:,}" for name, row in own.items() if row.max_tokens}
        if difference := _difference(caps):
            yield Notice(
                "caps_differ", f"the token cap differs: {difference}", task=task, about=task
            )

    scorings = {
        name: " + ".join(sorted({scoring_of(row).name for row in rows.values()}))
        for name, rows in methods.items()
    }
    if len(subjects) > 1 and (difference := _difference(scorings)):
        message = f"the scoring differs: {difference}; {option('thinking')} scores all texts alike"
        yield Notice("scoring_differs", message)
    if difference := _difference({subject.name: subject.run.scorer.name for subject in subjects}):
        message = f"the scorer differs: {difference}; {option('scorer')} scores all runs alike"
        yield Notice("scorers_differ", message)


def _name(subject: Subject, mode: str, subjects: Sequence[Subject]) -> str:
    if len(subjects) == 1:
        return f"{mode} mode"
    return f"{subject.name} ({mode})" if len(subject.modes) > 1 else subject.name


def _unshared_problems(rows: list[Series]) -> str | None:
    """A problem whose samples are missing counts as covered, since that has its own warning."""
    first, *others = (replace(r, samples={name: [] for name in r.gaps} | r.samples) for r in rows)
    shared = set(first.samples).intersection(*(join(first, other) for other in others))
    sizes = [len(row.samples) for row in (first, *others)]
    if len(shared) == max(sizes):
        return None
    each = f"{min(sizes):,} to {max(sizes):,}" if min(sizes) < max(sizes) else f"{sizes[0]:,}"
    return f"they have {each} each, and {len(shared):,} in common"


def _difference(values: dict[str, str]) -> str | None:
    """Return ``a for x and y; b for z``, unless all the names have the same value."""
    names_by_value = defaultdict(list)
    for name, value in values.items():
        names_by_value[value].append(name)
    if len(names_by_value) < 2:
        return None
    return "; ".join(f"{value} for {_some(names)}" for value, names in names_by_value.items())


def _some(names: list[str]) -> str:
    return f"{names[0]} and {len(names) - 1} more" if len(names) > MAX_NAMES else listed(names)
