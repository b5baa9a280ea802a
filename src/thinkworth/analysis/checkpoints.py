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
    """The label or the model that the checkpoints share, if they share one."""
    mode: str
    tasks: list[str]
    problems: int
    best: Standing
    tied: list[Standing]
    """The checkpoints whose gap to the best is within noise."""
    worse: list[Standing]


def rank(name: str, mode: str, checkpoints: Sequence[Checkpoint]) -> Ranking | None:
    """Rank checkpoints on the problems that all of them have. The first of equals is the best."""
    shared = {
        task: rates for task in checkpoints[0].by_task if (rates := _rates(checkpoints, task))
    }
    if not shared:
        return None
    indices = range(len(checkpoints))
    means = [fmean(fmean(rates[index]) for rates in shared.values()) for index in indices]
    best = max(indices, key=lambda index: round(means[index], 9))

    def standing(index: int) -> Standing:
        gaps = [
            stats.paired([a - b for a, b in zip(rates[index], rates[best], strict=True)], bound=1)
            for rates in shared.values()
        ]
        interval = None
        if all(gaps) and index != best:
            gap = stats.average([gap for gap in gaps if gap])
            interval = gap.low, gap.high
        run, model, step, _ = checkpoints[index]
        return Standing(run, model, step, means[index], means[index] - means[best], interval)

    others = [standing(index) for index in indices if index != best]
    worse = [one for one in others if one.gap_ci95 and one.gap_ci95[1] < 0]
    return Ranking(
        name=name,
        mode=mode,
        tasks=list(shared),
        problems=sum(len(rates[0]) for rates in shared.values()),
        best=standing(best),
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
    if not names:
        return None
    pairs = zip(rows, joins, strict=True)
    return [[row.pass_rate(own_ids[name]) for name in names] for row, own_ids in pairs]
