"""Which checkpoint of a training is the best, and which others cannot be told from it."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from msgspec import Struct

from thinkworth.analysis.ranking import Place, on_shared_problems, rank
from thinkworth.records import Notice
from thinkworth.report.model_runs import ModelRun
from thinkworth.report.table import percent
from thinkworth.report.text import listed
from thinkworth.report.views import POOLED


class Standing(Struct):
    run: str
    model: str
    step: int | None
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


def trainings(model_runs: Sequence[ModelRun]) -> dict[str, list[ModelRun]]:
    """Group the runs that have steps into the checkpoints of one training each.

    A label names a training, unless each checkpoint has its own label. Models are told apart only
    where steps repeat, since a checkpoint's path is often given as its model's name.
    """
    stepped = [one for one in model_runs if one.step is not None]
    by_label = _grouped(stepped, lambda one: one.run.manifest.label or "")
    if len(by_label) == len(stepped) and not _steps_repeat(stepped):
        by_label = {"": stepped}
    groups: dict[str, list[ModelRun]] = {}
    for label, group in by_label.items():
        by_model = _grouped(group, lambda one: one.model)
        if _steps_repeat(group) and not any(map(_steps_repeat, by_model.values())):
            for model, checkpoints in by_model.items():
                groups[f"{label}, {model}" if label else model] = checkpoints
        else:
            groups[label] = group
    return {name: group for name, group in groups.items() if len({one.step for one in group}) > 1}


def rank_checkpoints(
    model_runs: Sequence[ModelRun], view: str
) -> tuple[list[Ranking], list[Notice]]:
    """Return a ranking for each training and mode, and a notice for each that cannot have one."""
    rankings, notices = [], []
    for name, group in trainings(model_runs).items():
        for mode in dict.fromkeys(mode for one in group for mode in one.modes):
            checkpoints = [one for one in group if one.series_in(view, mode, scored=True)]
            if len(checkpoints) < 2:
                continue
            if ranking := _ranking(name, mode, checkpoints, view):
                rankings.append(ranking)
            else:
                whose = f"the checkpoints of {name}" if name else "the checkpoints"
                message = f"{whose} share no problem in {mode} mode, so none is best"
                notices.append(Notice("checkpoints_differ", message, mode=mode))
    return rankings, notices


def describe_checkpoints(ranking: Ranking) -> tuple[str, str]:
    """Return a sentence that names the best checkpoint, and one about the others."""
    steps = [standing.step for standing in (ranking.best, *ranking.tied, *ranking.worse)]

    def names(standings: list[Standing]) -> str:
        each = [
            f"{s.step} ({s.run})" if steps.count(s.step) > 1 else f"{s.step}" for s in standings
        ]
        return f"{'steps' if len(each) > 1 else 'step'} {listed(each)}"

    whose = f" of {ranking.name}" if ranking.name else ""
    tasks = "all problems, pooled" if ranking.tasks == [POOLED] else ranking.tasks[0]
    if len(ranking.tasks) > 1:
        tasks = f"the average of {len(ranking.tasks)} tasks"
    best = (
        f"The best checkpoint{whose} in {ranking.mode} mode is {names([ranking.best])}, with "
        f"{percent(ranking.best.accuracy)} on {tasks}."
    )
    test = f"On the {ranking.problems:,} problems that all {len(steps)} have, a paired test"
    if not ranking.tied:
        return best, f"{test} finds every other worse."
    rest = f"; it finds {names(ranking.worse)} worse" if ranking.worse else ""
    return best, f"{test} cannot tell {names(ranking.tied)} from it{rest}."


def _ranking(name: str, mode: str, checkpoints: list[ModelRun], view: str) -> Ranking | None:
    shared = on_shared_problems([one.series_in(view, mode, scored=True) for one in checkpoints])
    if not shared[0]:
        return None
    best, tied, worse = rank(shared)

    def standing(place: Place) -> Standing:
        one, gap = checkpoints[place.position], place.accuracy - best.accuracy
        return Standing(str(one.run.path), one.model, one.step, place.accuracy, gap, place.gap_ci95)

    return Ranking(
        name=name,
        mode=mode,
        tasks=list(shared[0]),
        problems=sum(len(row.samples) for row in shared[0].values()),
        best=standing(best),
        tied=[*map(standing, tied)],
        worse=[*map(standing, worse)],
    )


def _steps_repeat(model_runs: Sequence[ModelRun]) -> bool:
    return len({one.step for one in model_runs}) < len(model_runs)


def _grouped(
    model_runs: list[ModelRun], key: Callable[[ModelRun], str]
) -> dict[str, list[ModelRun]]:
    groups = defaultdict(list)
    for one in model_runs:
        groups[key(one)].append(one)
    return groups
