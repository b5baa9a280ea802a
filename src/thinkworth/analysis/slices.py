"""A row's problems in groups, by the value of one of their columns."""

from collections import defaultdict
from collections.abc import Sequence

from thinkworth.errors import ThinkworthError, option
from thinkworth.files.row import tidy, tidy_path
from thinkworth.records import Problem, Series


def slices(series: Series, column: str) -> dict[str | None, Series]:
    """Split a row by a column, in the order of ``group_problems``."""
    known = series.samples.keys() | series.gaps.keys()
    problems = [problem for problem in series.problems.values() if problem.id in known]
    return {
        value: series.subset([problems[position].id for position in positions])
        for value, positions in _groups(problems, column).items()
    }


def group_problems(problems: Sequence[Problem], column: str) -> dict[str | None, list[int]]:
    """Return the problems' positions by value. Those that lack the column come last, as None."""
    groups = _groups(problems, column)
    if groups.keys() <= {None}:
        names = sorted({name for problem in problems for name in _columns(problem)})
        offer = "they have no other columns"
        if names:
            offer = f"{option('by')} can be {', '.join(names[:40])}"
        raise ThinkworthError(f"the problems have no column {column!r}; {offer}")
    return groups


def check_column(series: Sequence[Series], column: str) -> None:
    group_problems([problem for one in series for problem in one.problems.values()], column)


def _groups(problems: Sequence[Problem], column: str) -> dict[str | None, list[int]]:
    groups: defaultdict[str | None, list[int]] = defaultdict(list)
    for position, problem in enumerate(problems):
        groups[_value(problem, column)].append(position)
    return {value: groups[value] for value in sorted(groups, key=_order)}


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
