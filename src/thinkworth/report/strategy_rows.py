"""Read the rows of replayed strategies: in one view, at their best, and as points of a chart."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from msgspec.structs import replace

from thinkworth.analysis import stats
from thinkworth.records import Estimate
from thinkworth.report.charts.trade_off import Point, Role
from thinkworth.report.paper_table import Cell
from thinkworth.report.table import Unit
from thinkworth.report.views import AVERAGE, OVERALL_VIEWS, POOLED
from thinkworth.strategies.goal import DEFAULT_CHANGED, DEFAULT_LOSS
from thinkworth.tasks.catalogue import recognised
from thinkworth.tuning.rows import StrategyRow

_MEANS = ("mean_tokens", "prompt_tokens", "cached_tokens", "worst_loss", "cost_per_problem")
_ESTIMATES = {"accuracy": "ci95", "loss": "loss_ci95", "changed": "changed_ci95"}
_SHARES_OF_BASELINE = ("saved", "thinking_saved", "write_up_skipped", "probe_cost")


def tasks_of(rows: Sequence[StrategyRow]) -> list[str]:
    return list(dict.fromkeys(recognised(task.task) for row in rows for task in row.tasks))


def in_view(rows: Sequence[StrategyRow], view: str, tasks: Sequence[str]) -> list[StrategyRow]:
    """Return the rows' figures in a view.

    A row that lacks one of the tasks is left out of the pool and the average, since without a hard
    task it would seem to beat the others.
    """
    shown = []
    for row in rows:
        by_task = {recognised(task.task): task for task in row.tasks}
        if view in by_task:
            shown.append(
                replace(by_task[view], curve=row.curve, cross_validated=row.cross_validated)
            )
        elif view in OVERALL_VIEWS and by_task.keys() >= set(tasks):
            shown.append(row if view == POOLED else _average(row))
    return shown


def best_of_each_kind(rows: Sequence[StrategyRow]) -> list[StrategyRow]:
    """Keep one point of each curve, as ``best_of_each_kind_notes`` tells the reader."""
    kinds = defaultdict(list)
    for row in rows:
        kinds[row.model, row.curve or row.strategy].append(row)
    return [min(points, key=_preference) for points in kinds.values()]


def best_of_each_kind_notes(rows: Sequence[StrategyRow]) -> list[str]:
    """Say how ``best_of_each_kind`` picked from these rows, if it left any out."""
    if len(best_of_each_kind(rows)) == len(rows):
        return []
    limit = f"changes at most {DEFAULT_CHANGED:.0%} of the answers"
    if any(row.worst_loss is not None for row in rows):
        limit = f"loses at most {DEFAULT_LOSS * 100:g} point at worst"
    return [
        f"Each kind is at the setting that saves most and {limit}, or else at the one that loses "
        "least. That is hindsight: only `thinkworth tune` says what can be promised."
    ]


def paper_cells(row: StrategyRow) -> dict[str, Cell]:
    return {recognised(task.task): Cell(task.accuracy, task.mean_tokens) for task in row.tasks}


def point_of(row: StrategyRow, model: str, against: str, role: Role | None = None) -> Point:
    details: dict[str, str | None] = {}
    if row.strategy != against:
        fewer = "fewer" if row.saved >= 0 else "more"
        details[f"Tokens against {against}"] = f"{abs(row.saved):.0%} {fewer}"
        if row.loss is not None:
            details[f"Points against {against}"] = " ".join(gain_with_interval(row))
            details["Points at worst"] = gain_at_worst(row)
    if row.cross_validated:
        details["Measured"] = "by cross-validation"
    roles: dict[str, Role] = {"mode": "mode", "oracle": "bound"}
    return Point(
        model=model,
        line="advised" if role == "advised" else row.curve or row.strategy,
        role=role or roles.get(row.role, "curve"),
        name=row.strategy,
        problems=row.problems,
        tokens=row.mean_tokens,
        accuracy=row.accuracy,
        ci95=row.ci95,
        changed=row.changed,
        changed_ci95=row.changed_ci95,
        details=details | {"What it does": row.description},
    )


def gain_with_interval(row: StrategyRow) -> tuple[str, str]:
    """Return the points of accuracy that a strategy gains, and their interval in brackets."""
    points = Unit.POINTS_CHANGE.to_text
    interval = f"({points((-row.loss_ci95[1], -row.loss_ci95[0]))})" if row.loss_ci95 else ""
    return points(-(row.loss or 0)), interval


def gain_at_worst(row: StrategyRow) -> str | None:
    """Return the points gained if the cut and missing replies were right, where that differs."""
    worst, gain = (Unit.POINTS_CHANGE.to_text(-(loss or 0)) for loss in (row.worst_loss, row.loss))
    return worst if worst != gain else None


def _preference(row: StrategyRow) -> tuple[float, float]:
    """Return a key by which the best point of a curve sorts first."""
    if row.worst_loss is None:
        loss, limit = row.changed or 0, DEFAULT_CHANGED
    else:
        loss, limit = row.worst_loss, DEFAULT_LOSS
    if loss <= limit + 1e-9 and row.saved > 0:
        return -math.inf, row.mean_tokens
    return loss, row.mean_tokens


def _average(row: StrategyRow) -> StrategyRow:
    """Return the row's figures for tables and charts, with each task weighed equally."""
    average = replace(row, task=AVERAGE, saved_ci95=None, cost_saved=None)
    for name in (*_MEANS, *_ESTIMATES):
        values = [getattr(task, name) for task in row.tasks]
        setattr(average, name, None if None in values else fmean(values))
    for name, interval in _ESTIMATES.items():
        pairs = [(getattr(task, name), getattr(task, interval)) for task in row.tasks]
        estimates = [Estimate(value, *ends) for value, ends in pairs if ends]
        mean = stats.average(estimates) if len(estimates) == len(pairs) else None
        setattr(average, interval, (mean.low, mean.high) if mean else None)
    # A saving is a share of the baseline's tokens, so each task counts by what the baseline spends.
    spent = [max(task.mean_tokens, 1e-9) / max(1 - task.saved, 1e-9) for task in row.tasks]
    for name in _SHARES_OF_BASELINE:
        values = [getattr(task, name) for task in row.tasks]
        setattr(average, name, None if None in values else fmean(values, spent))
    return average
