"""The best of several checkpoints, and those that a paired test cannot tell from it."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from msgspec import Struct

from thinkworth.analysis import stats
from thinkworth.analysis.compare import join
from thinkworth.records import Series


class Checkpoint(NamedTuple):
    run: str
    model: str
    step: int
    by_task: Mapping[str, Series]
    """Its rows in one mode."""


class Standing(Struct):
    run: str
    model: str
    step: int
    accuracy: float
    """The unweighted mean over tasks, on the problems that all the checkpoints have."""
    gap: float
    """Its accuracy minus the best one's."""
    gap_ci95: tuple[float, float] | None


class Ranking(Struct, kw_only=True):
    name: str
    """What the checkpoints share: a label or a model, if either."""
    mode: str
    tasks: list[str]
    problems: int
    best: Standing
    tied: list[Standing]
    """Those whose gap is within noise."""
    worse: list[Standing]


def rank(name: str, mode: str, checkpoints: Sequence[Checkpoint]) -> Ranking | None:
    """``None`` if no problem is common to all. Of equals, the first is the best."""
    shared = {
        task: rates for task in checkpoints[0].by_task if (rates := _rates(checkpoints, task))
    }
    if not shared:
        return None
    places = range(len(checkpoints))
    means = [fmean(fmean(rates[at]) for rates in shared.values()) for at in places]
    top = max(places, key=lambda at: round(means[at], 9))

    def standing(at: int) -> Standing:
        gaps = [
            stats.paired([own - best for own, best in zip(r[at], r[top], strict=True)], bound=1)
            for r in shared.values()
        ]
        gap = stats.average([*filter(None, gaps)]) if all(gaps) and at != top else None
        run, model, step, _ = checkpoints[at]
        return Standing(
            run,
            model,
            step,
            means[at],
            means[at] - means[top],
            (gap.low, gap.high) if gap else None,
        )

    others = [standing(at) for at in places if at != top]
    worse = [one for one in others if one.gap_ci95 and one.gap_ci95[1] < 0]
    return Ranking(
        name=name,
        mode=mode,
        tasks=list(shared),
        problems=sum(len(rates[0]) for rates in shared.values()),
        best=standing(top),
        tied=[one for one in others if one not in worse],
        worse=worse,
    )


def _rates(checkpoints: Sequence[Checkpoint], task: str) -> list[list[float]] | None:
    """For each checkpoint, its pass rates on the task's problems that all of them have."""
    if any(task not in one.by_task for one in checkpoints):
        return None
    rows = [one.by_task[task].scored() for one in checkpoints]
    joins = [join(rows[0], row) for row in rows]
    names = [name for name in rows[0].samples if all(name in joined for joined in joins)]
    each = zip(rows, joins, strict=True)
    return [[row.pass_rate(ids[name]) for name in names] for row, ids in each] if names else None
