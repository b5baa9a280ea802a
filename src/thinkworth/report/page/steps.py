"""The points of the charts over training steps. viewer/steps.js draws them."""

from collections.abc import Sequence

from thinkworth.analysis.summary import Result
from thinkworth.report.page.views import Views
from thinkworth.report.results import Report, rows_by_key
from thinkworth.report.subjects import Subject, trainings
from thinkworth.report.text import printable


def steps(subjects: Sequence[Subject], report: Report) -> dict[str, object]:
    groups, rows = trainings(subjects), rows_by_key(report)
    views = Views.of([one for group in groups.values() for one in group])
    standings = {
        (one.run, one.model, ranking.mode): word
        for ranking in report.checkpoints
        for word, each in (
            ("best", [ranking.best]),
            ("tied", ranking.tied),
            ("worse", ranking.worse),
        )
        for one in each
    }

    def point(row: Result) -> dict[str, object]:
        low, high = row.ci95 or (0, 1)
        standing = standings.get((row.run or "", row.model, row.mode), "unranked")
        figures = {"accuracy": row.accuracy, "low": low, "high": high, "problems": row.problems}
        return figures | {
            "step": row.step,
            "tokens": row.mean_tokens,
            "cut": row.truncated,
            "standing": standing,
        }

    def points(group: list[Subject], mode: str, task: str | None) -> list[dict[str, object]]:
        """An average that lacks a task would pass for a jump, and is left out."""
        tasks = {name for one in group for name in one.by_task(mode)}
        chosen = []
        for one in group:
            own = one.by_task(mode)
            if task in own if task else own and own.keys() == tasks:
                spec = own[task].spec if task else "average"
                chosen.append(point(rows[str(one.run.path), one.model, spec, mode]))
        return chosen

    shown = [None, *views.tasks] if views.tasks[1:] else views.tasks
    lines = [
        {
            "name": printable(f"{name}, {mode}" if name else mode),
            "points": [points(group, mode, task) for task in shown],
        }
        for name, group in groups.items()
        for mode in dict.fromkeys(mode for one in group for mode in one.modes if one.by_task(mode))
    ]
    return views.menu("Average of tasks") | {"lines": lines}
