"""Which checkpoint or method is the best, and which others a paired test cannot tell from it."""

from collections.abc import Sequence

from thinkworth.analysis.checkpoints import Checkpoint, Ranking, Standing, rank
from thinkworth.records import Notice, Series
from thinkworth.report.subjects import Subject, trainings
from thinkworth.report.text import listed
from thinkworth.report.views import AVERAGE, POOLED, pool


def scored_series(subject: Subject, mode: str, view: str) -> dict[str, Series]:
    """Return the rows whose mean accuracy is a mode's accuracy in a view."""
    by_task = {task: row.scored() for task, row in subject.by_task(mode).items() if row.has_golds}
    if view == POOLED and by_task:
        return {POOLED: pool(by_task)}
    return {task: series for task, series in by_task.items() if view in (AVERAGE, task)}


def rank_checkpoints(subjects: Sequence[Subject], view: str) -> tuple[list[Ranking], list[Notice]]:
    """Return a ranking for each training and mode, and a notice for each that cannot have one."""
    rankings, notices = [], []
    for name, group in trainings(subjects).items():
        for mode in dict.fromkeys(mode for subject in group for mode in subject.modes):
            checkpoints = [
                Checkpoint(str(subject.run.path), subject.model, subject.step or 0, by_task)
                for subject in group
                if (by_task := scored_series(subject, mode, view))
            ]
            if len(checkpoints) < 2:
                continue
            if ranking := rank(name, mode, checkpoints):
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
        f"{ranking.best.accuracy:.1%} on {tasks}."
    )
    test = f"On the {ranking.problems:,} problems that all {len(steps)} have, a paired test"
    if not ranking.tied:
        return best, f"{test} finds every other worse."
    rest = f"; it finds {names(ranking.worse)} worse" if ranking.worse else ""
    return best, f"{test} cannot tell {names(ranking.tied)} from it{rest}."
