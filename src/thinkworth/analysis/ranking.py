"""The best of several models or checkpoints, and those that a paired test cannot tell from it."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from msgspec.structs import replace

from thinkworth.analysis import stats
from thinkworth.analysis.compare import join
from thinkworth.records import Series

RowsByTask = Mapping[str, Series]
"""The rows of one contender, such as one mode of a model."""


class Place(NamedTuple):
    position: int
    """Which of the contenders it is."""
    accuracy: float
    """The unweighted mean over tasks."""
    gap_ci95: tuple[float, float] | None
    """The paired interval of its accuracy minus the best one's."""


def on_shared_problems(contenders: Sequence[RowsByTask]) -> list[dict[str, Series]]:
    """Keep only the problems that every contender has, under the ids of the first."""
    shared: list[dict[str, Series]] = [{} for _ in contenders]
    for task, first in contenders[0].items():
        if any(task not in rows for rows in contenders):
            continue
        joins = [join(first, rows[task]) for rows in contenders]
        names = [name for name in first.samples if all(name in ids for ids in joins)]
        if not names:
            continue
        for kept, rows, ids in zip(shared, contenders, joins, strict=True):
            problems = {name: rows[task].problems[ids[name]] for name in names}
            samples = {name: rows[task].samples[ids[name]] for name in names}
            kept[task] = replace(rows[task], problems=problems, samples=samples, missing=0, gaps={})
    return shared


def rank(shared: Sequence[RowsByTask]) -> tuple[Place, list[Place], list[Place]]:
    """Return the best, those within noise of it, and the worse. The first of equals is the best.

    The contenders are those that ``on_shared_problems`` returns.
    """
    means = [
        fmean(fmean(map(row.pass_rate, row.samples)) for row in rows.values()) for rows in shared
    ]
    best = max(range(len(shared)), key=lambda position: round(means[position], 9))
    others = [
        Place(position, means[position], _gap_interval(rows, shared[best]))
        for position, rows in enumerate(shared)
        if position != best
    ]
    worse = [place for place in others if place.gap_ci95 and place.gap_ci95[1] < 0]
    tied = [place for place in others if place not in worse]
    return Place(best, means[best], None), tied, worse


def _gap_interval(rows: RowsByTask, best: RowsByTask) -> tuple[float, float] | None:
    gaps = []
    for task, row in rows.items():
        differences = [row.pass_rate(name) - best[task].pass_rate(name) for name in row.samples]
        if not (gap := stats.paired(differences, bound=1)):
            return None
        gaps.append(gap)
    mean = stats.average(gaps)
    return mean.low, mean.high
