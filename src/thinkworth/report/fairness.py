"""Warnings that the rows of a report cannot simply be set against each other."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from thinkworth.analysis.ranking import on_shared_problems
from thinkworth.errors import option
from thinkworth.records import Notice, Series
from thinkworth.report.model_runs import ModelRun
from thinkworth.report.scoring import scoring_of
from thinkworth.report.text import listed

MAX_NAMES = 3


def unlike_rows(model_runs: Sequence[ModelRun]) -> Iterator[Notice]:
    methods = {
        _name(model_run, mode, model_runs): rows
        for model_run in model_runs
        for mode in model_run.modes
        if (rows := model_run.by_task(mode))
    }
    tasks = {name: " + ".join(sorted(rows)) for name, rows in methods.items()}
    if any(len(rows) > 1 for rows in methods.values()) and (difference := _difference(tasks)):
        message = f"the averages cover different tasks, so compare task by task: {difference}"
        yield Notice("tasks_differ", message)

    for task in dict.fromkeys(task for rows in methods.values() for task in rows):
        own = {name: rows[task] for name, rows in methods.items() if task in rows}
        if counts := _unshared_problems(task, list(own.values())):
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
    if len(model_runs) > 1 and (difference := _difference(scorings)):
        message = f"the scoring differs: {difference}"
        if len({row.policy for rows in methods.values() for row in rows.values()}) > 1:
            message += f"; {option('thinking')} scores all texts alike"
        yield Notice("scoring_differs", message)
    if difference := _difference(
        {model_run.name: model_run.run.scorer.name for model_run in model_runs}
    ):
        message = f"the scorer differs: {difference}; {option('scorer')} scores all runs alike"
        yield Notice("scorers_differ", message)


def _name(model_run: ModelRun, mode: str, model_runs: Sequence[ModelRun]) -> str:
    if len(model_runs) == 1:
        return f"{mode} mode"
    return f"{model_run.name} ({mode})" if len(model_run.modes) > 1 else model_run.name


def _unshared_problems(task: str, rows: list[Series]) -> str | None:
    """A problem whose samples are missing counts as covered, since that has its own warning."""
    if len(rows) < 2:
        return None
    rows = [replace(row, samples={name: [] for name in row.gaps} | row.samples) for row in rows]
    first, *_ = on_shared_problems([{task: row} for row in rows])
    shared = len(first[task].samples) if first else 0
    sizes = [len(row.samples) for row in rows]
    if shared == max(sizes):
        return None
    each = f"{min(sizes):,} to {max(sizes):,}" if min(sizes) < max(sizes) else f"{sizes[0]:,}"
    return f"they have {each} each, and {shared:,} in common"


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
