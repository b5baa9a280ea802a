"""The results of ``replay`` and ``tune``."""

from collections.abc import Sequence

from msgspec import Struct

from thinkworth.report.charts.chart import Chart
from thinkworth.report.charts.trade_off import trade_off_chart
from thinkworth.report.command_result import CommandResult
from thinkworth.report.paper_table import paper_table, pick_rows, with_average
from thinkworth.report.strategy_rows import (
    best_of_each_kind,
    best_of_each_kind_notes,
    in_view,
    paper_cells,
    point_of,
    tasks_of,
)
from thinkworth.report.strategy_table import by_task_table, strategy_table
from thinkworth.report.table import Table
from thinkworth.report.text import counted
from thinkworth.report.views import AVERAGE, POOLED, pick_view
from thinkworth.tuning.overview import Replay
from thinkworth.tuning.rows import StrategyRow
from thinkworth.tuning.tune import Tuning


class ReplayResult(Replay, CommandResult, dict=True):
    text_keys = ("notes",)

    def frame_rows(self) -> Sequence[Struct]:
        return [part for row in self.rows for part in row.slices] or self.rows

    def tables(self, *, wide: bool = True) -> list[Table]:
        if self.paper_rows is not None:
            return [self.paper_table(self.paper_rows)]
        by_model = self._by_model()
        rows = [row for own in by_model.values() for row in own]
        title = f"Against {self.against}, pooled"
        if len(by_model) == 1:
            problems = counted(max(row.problems for row in rows), "problem")
            title = f"{rows[0].model} against {self.against}, on {problems}, pooled"
        if not self.is_overview:
            return [strategy_table(title, [one for row in rows for one in _with_parts(row)])]
        if not wide:
            best = [one for row in best_of_each_kind(rows) for one in (*row.slices, row)]
            return [strategy_table(title, best, *best_of_each_kind_notes(rows))]
        table = strategy_table(title, [one for row in rows for one in (*row.slices, row)])
        return [table, by_task_table(rows)] if len(tasks_of(rows)) > 1 else [table]

    def paper_table(self, rows: Sequence[str] = ()) -> Table:
        """Return strategies by benchmarks. ``rows`` picks some, and ``NAME=LABEL`` renames one."""
        several = len(self._by_model()) > 1
        candidates = self.rows if rows or not self.is_overview else best_of_each_kind(self.rows)
        named = {f"{r.model}, {r.strategy}" if several else r.strategy: r for r in candidates}
        picked = pick_rows(named, rows)
        tasks = tasks_of([*picked.values()])
        cells = {name: with_average(paper_cells(row), tasks) for name, row in picked.items()}
        return paper_table(cells, [name for name, row in picked.items() if row.role == "oracle"])

    def chart(self, view: str | None = None, lines: Sequence[str] = ()) -> Chart:
        """Return accuracy against tokens, by default in the weighting of the table."""
        view = pick_view(
            view or (POOLED if self.paper_rows is None else AVERAGE), tasks_of(self.rows)
        )
        points = [
            point_of(row, model, self.against)
            for model, own in self._by_model().items()
            for row in in_view(own, view, tasks_of(own))
        ]
        return trade_off_chart(points, view, lines)

    def _by_model(self) -> dict[str, list[StrategyRow]]:
        models = dict.fromkeys(row.model for row in self.rows)
        return {model: [row for row in self.rows if row.model == model] for model in models}


class TuneResult(Tuning, CommandResult, dict=True):
    text_keys = ("advice", "notes")

    @property
    def advice(self) -> str:
        return str(self.recommendation)

    def frame_rows(self) -> Sequence[Struct]:
        """Only the figures that were measured on unseen problems go into a frame."""
        return [*self.chosen.tasks, *self.chosen.slices, self.chosen]

    def tables(self, *, wide: bool = True) -> list[Table]:
        tables = [strategy_table("What meets the goal, on the problems tuned on", self.rows)]
        if self.chosen.cross_validated:
            tables.append(strategy_table("The choice, cross-validated", _with_parts(self.chosen)))
        return tables

    def conclusions(self) -> list[str]:
        return [self.advice]

    def chart(self, view: str | None = None, lines: Sequence[str] = ()) -> Chart:
        """Return accuracy against tokens, for what meets the goal and for the choice."""
        tasks, model = tasks_of(self.rows), self.chosen.model
        view = pick_view(view or POOLED, tasks)
        points = [point_of(row, model, self.against) for row in in_view(self.rows, view, tasks)]
        if self.chosen.cross_validated:
            chosen = in_view([self.chosen], view, tasks)
            points += [point_of(row, model, self.against, "advised") for row in chosen]
        return trade_off_chart(points, view, lines)


def _with_parts(row: StrategyRow) -> list[StrategyRow]:
    """Return a row after its tasks, if it has several, and its slices."""
    tasks = row.tasks if len(row.tasks) > 1 else []
    return [*tasks, *row.slices, row]
