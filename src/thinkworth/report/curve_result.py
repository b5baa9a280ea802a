"""The results of ``curve`` and ``train``."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from thinkworth.analysis import stats
from thinkworth.report.charts.chart import Chart
from thinkworth.report.charts.trade_off import Point, Role, trade_off_chart
from thinkworth.report.command_result import CommandResult
from thinkworth.report.paper_table import Cell, paper_table, pick_rows
from thinkworth.report.table import Column, Table, Unit, Value
from thinkworth.report.views import AVERAGE, POOLED, pick_view
from thinkworth.tasks.catalogue import recognised
from thinkworth.tuning import curves
from thinkworth.tuning.curves import Curve, Curves
from thinkworth.tuning.routers import Evaluation

if TYPE_CHECKING:
    from thinkworth.switcher.switcher import Record

MAX_POINTS = 100

_AREA_COLUMNS = [
    Column("router"),
    Column("task"),
    Column("problems", Unit.COUNT),
    Column("AUC-AC", Unit.NUMBER, "auc_ac", footnote=True),
    Column("nAUC-AC", Unit.NUMBER, "nauc_ac", footnote=True),
    Column("95% interval", Unit.NUMBER, interval=True),
    Column("in tokens", Unit.COUNT, "nauc_ac_tokens", footnote=True),
]


class CurveResult(Evaluation, CommandResult, dict=True):
    text_keys = ("advice", "notes")

    @property
    def advice(self) -> str:
        return str(self.recommendation)

    def frame_rows(self) -> Sequence[Struct]:
        return [*self.tasks, self.average, self.pooled]

    def tables(self, *, wide: bool = True) -> list[Table]:
        if self.paper_rows is not None:
            return [self.paper_table(self.paper_rows)]
        table, thought = self.paper_table(), Column("thought", Unit.PERCENT, "thought_share")
        shares = (row.average.thought_share if row.average else None for row in self.table)
        rows = [[*row, share] for row, share in zip(table.rows, shares, strict=True)]
        spending = replace(table, columns=[*table.columns, thought], rows=rows)
        return [spending, areas_table(self.routers)]

    def conclusions(self) -> list[str]:
        return [self.advice]

    def paper_table(self, rows: Sequence[str] = ()) -> Table:
        """Return ThinkSwitcher's table. ``rows`` picks some, and ``NAME=LABEL`` renames one."""
        picked = pick_rows({baseline.name: baseline for baseline in self.table}, rows)
        methods = {}
        for name, baseline in picked.items():
            points = {recognised(task): point for task, point in baseline.tasks.items()}
            if len(points) > 1:
                points[AVERAGE] = baseline.average
            methods[name] = {
                task: Cell(point.accuracy, point.tokens) if point else Cell()
                for task, point in points.items()
            }
        oracles = [name for name, baseline in picked.items() if baseline.is_bound]
        return paper_table(methods, oracles, f"{self.model}: accuracy in % and mean tokens")

    def chart(self, view: str | None = None, lines: Sequence[str] = ()) -> Chart:
        """Return the routers' curves, by default for the average of tasks, as in the table."""
        view = pick_view(view or AVERAGE, [recognised(curve.task) for curve in self.tasks])
        points = router_points(self, view, self.model, with_modes=True)
        return trade_off_chart(points, view, lines)


def areas_table(routers: Sequence[Curves], view: str | None = None) -> Table:
    """Return the areas of each router's curves: in one view, or else in all."""
    rows: list[list[Value]] = []
    for router in routers:
        wholes = [router.average, router.pooled] if len(router.tasks) > 1 else []
        shown = filter(None, [_curve_in(router, view)]) if view else [*router.tasks, *wholes]
        for curve in shown:
            interval = (curve.ci95 or {}).get("nauc_ac")
            areas = [curve.auc_ac, curve.nauc_ac, interval, curve.nauc_ac_tokens]
            rows.append([router.name, curve.task, curve.problems, *areas])
    return Table("Area under accuracy against tokens", _AREA_COLUMNS, rows)


def router_points(
    evaluation: Evaluation, view: str, model: str, *, with_modes: bool = False
) -> list[Point]:
    """Return each router's curve and its own threshold, and the line of a random choice."""

    def point(curve: Curve, at: curves.Point, line: str, role: Role) -> Point:
        trials: float = curve.problems
        if view == AVERAGE:  # It is as uncertain as this many problems of equal weight.
            sizes = [task.problems for task in evaluation.tasks]
            trials = len(sizes) ** 2 / sum(1 / size for size in sizes)
        interval = stats.wilson(at.accuracy, trials)
        return Point(
            model=model,
            line=line,
            role=role,
            name=line,
            problems=curve.problems,
            tokens=at.tokens,
            accuracy=at.accuracy,
            ci95=(interval.low, interval.high),
            details={"Problems that think": f"{at.thought_share:.0%}"},
        )

    points = []
    for router in evaluation.routers:
        if curve := _curve_in(router, view):
            area = "" if curve.nauc_ac is None else f", nAUC-AC {curve.nauc_ac:.3f}"
            thinned = [*curve.points[: -1 : 1 + len(curve.points) // MAX_POINTS], curve.points[-1]]
            points += [point(curve, at, router.name + area, "curve") for at in thinned]
            if curve.chosen:
                line = f"{router.name} at its threshold"
                points.append(point(curve, curve.chosen, line, "curve"))
    if curve := _curve_in(evaluation.routers[0], view):
        ends = {"short": curve.points[0], "long": curve.points[-1]}
        points += [point(curve, at, "random", "bound") for at in ends.values()]
        if with_modes:
            points += [point(curve, at, mode, "mode") for mode, at in ends.items()]
    return points


def training_summary(record: "Record", folder: Path) -> str:
    reached = record.validation
    percent, count = Unit.PERCENT.to_text, Unit.COUNT.to_text
    return (
        f"Saved {folder}: {record.method}, trained on {sum(record.tasks.values()):,} problems, "
        f"threshold {record.threshold:.4g}.\n"
        f"On {count(reached['problems'])} validation problems, "
        f"{percent(reached['thought_share'])}% think: "
        f"accuracy {percent(reached['accuracy'])}% at {count(reached['tokens'])} tokens, "
        f"against {percent(reached['long_accuracy'])}% at {count(reached['long_tokens'])} when "
        f"all think (nAUC-AC {Unit.NUMBER.to_text(reached['nauc_ac'])})."
    )


def _curve_in(router: Curves, view: str) -> Curve | None:
    by_view = {recognised(curve.task): curve for curve in router.tasks}
    return (by_view | {AVERAGE: router.average, POOLED: router.pooled}).get(view)
