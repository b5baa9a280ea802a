"""A row's problems in groups, by the value of one of their columns."""

from collections import defaultdict
from collections.abc import Sequence

from thinkworth.files.row import tidy, tidy_path
from thinkworth.records import Problem, Series, ThinkworthError, option


def slices(series: Series, column: str) -> dict[str | None, Series]:
    """In the order of their values. Problems that lack the column come last, under ``None``."""
    groups: defaultdict[str | None, list[str]] = defaultdict(list)
    for name, problem in series.problems.items():
        if name in series.samples or name in series.gaps:
            groups[_value(problem, column)].append(name)
    return {value: series.subset(groups[value]) for value in sorted(groups, key=_order)}


def check_column(series: Sequence[Series], column: str) -> None:
    problems = [problem for one in series for problem in one.problems.values()]
    if all(_value(problem, column) is None for problem in problems):
        names = sorted({name for problem in problems for name in _columns(problem)})
        offer = "they have no other columns"
        if names:
            offer = f"{option('by')} can be {', '.join(names[:40])}"
        raise ThinkworthError(f"the problems have no column {column!r}; {offer}")


def _columns(problem: Problem) -> dict[str, str]:
    """The subject and the level go by those names, whatever their columns were called."""
    topics = {"subject": problem.subject, "level": problem.level}
    return problem.columns | {name: value for name, value in topics.items() if value}


def _value(problem: Problem, column: str) -> str | None:
    columns = _columns(problem)
    return columns.get(tidy_path(column)) or columns.get(tidy(column))


def _order(value: str | None) -> tuple[int, float, str]:
    """Numbers come first, by their size, then text, and then no value."""
    if value is not None and value.removeprefix("-").replace(".", "", 1).isdecimal():
        return 0, float(value), value
    return (2, 0, "") if value is None else (1, 0, value)
