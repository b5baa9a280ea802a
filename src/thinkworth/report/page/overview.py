"""One view of the page's overview: its cards, charts and tables, all in one weighting."""

from collections.abc import Iterator
from itertools import compress

from msgspec.structs import replace

from thinkworth.records import Series
from thinkworth.report.charts.breakdowns import breakdowns
from thinkworth.report.charts.steps import step_charts
from thinkworth.report.charts.trade_off import Point, drawable, outliers, trade_off_chart
from thinkworth.report.checkpoints import rank_checkpoints
from thinkworth.report.curve_result import areas_table
from thinkworth.report.meanings import GAPS
from thinkworth.report.methods import method_cells
from thinkworth.report.model_runs import ModelRun
from thinkworth.report.page.cards import cards
from thinkworth.report.paper_table import Cell, paper_table
from thinkworth.report.strategy_rows import best_of_each_kind, best_of_each_kind_notes, paper_cells
from thinkworth.report.strategy_table import strategy_table
from thinkworth.report.study import Studies, Study
from thinkworth.report.table import Table
from thinkworth.report.text import listed
from thinkworth.report.views import OVERALL_VIEWS
from thinkworth.tasks.catalogue import recognised

MAX_ROWS_OF_ALL_TASKS = 12
"""With more rows than this, the breakdowns are drawn only in the view of a single task."""


def overview(studies: Studies, view: str) -> dict[str, object]:
    """Return the variables of view.html."""
    report, model_runs = studies.report, studies.report.model_runs
    rankings, _ = rank_checkpoints(model_runs, view)
    points = studies.points(view)
    drawn = drawable(points)
    rows = [
        (model_run, series)
        for model_run in model_runs
        for series in model_run.series
        if view in OVERALL_VIEWS or recognised(series.task) == view
    ]
    results = [model_run.row_of(series) for model_run, series in rows]
    if view in OVERALL_VIEWS:
        results += [
            row for one in model_runs for mode in one.modes for row in one.rows_in(view, mode)
        ]
    is_crowded = view in OVERALL_VIEWS and len(rows) > MAX_ROWS_OF_ALL_TASKS
    columns = [*(name for row in report.slices for name in row.by or ()), "subject", "level"]
    notices = [*studies.left_out(view), *studies.flattered(view)]
    return {
        "cards": cards(studies, view, rankings),
        "step_charts": step_charts(model_runs, view, rankings),
        "trade_off": trade_off_chart(drawn, view, hide_outliers=True) if drawn else None,
        "drawn": drawn,
        "outliers": len(outliers(drawn)),
        "chart_notes": [*_chart_notes(points, drawn), *map(str, notices)],
        "strategies": [
            _strategy_tables(study, view) for study in studies.all if study.rows_in(view)
        ],
        "areas": [areas_table(one.switchers.routers, view) for one in studies.all if one.switchers],
        "methods": _methods_table(studies, view) if view in OVERALL_VIEWS else None,
        "results": report.results_table(results),
        "breakdowns": [] if is_crowded else [*breakdowns(_named(rows), columns)],
    }


def gaps(table: Table) -> Iterator[tuple[str, bool]]:
    """Say why cells are empty, and whether that concerns only the columns of details."""
    empty = [c for at, c in enumerate(table.columns) if any(row[at] is None for row in table.rows)]
    for reason, fields in GAPS.items():
        if columns := [column for column in empty if column.field in fields]:
            names = listed(dict.fromkeys(f"“{column.name}”" for column in columns))
            yield f"A dash under {names} means that {reason}.", all(c.detail for c in columns)


def _chart_notes(points: list[Point], drawn: list[Point]) -> Iterator[str]:
    if drawn and drawn[0].tokens is None:
        yield "These replies came without token counts, so only their accuracy is drawn."
    every, shown = ({f"{p.model}, {p.line}" for p in each} for each in (points, drawn))
    if every - shown:
        yield f"Not drawn, for lack of token counts or golds: {'; '.join(sorted(every - shown))}."
    if len(sizes := {point.problems for point in drawn}) > 1:
        yield (
            f"The points cover different problems, from {min(sizes):,} to {max(sizes):,} of them, "
            "so a gap may come from the problems."
        )


def _strategy_tables(study: Study, view: str) -> tuple[Table, Table]:
    """Return a table of the advice and the best of each kind, and one of every setting."""
    rows = study.rows_in(view)
    if advised := study.advised(view):
        rows.insert(0, replace(advised, strategy=f"advised: {advised.strategy}", curve=None))
    rows = [
        replace(row, strategy=f"{row.strategy} (cross-validated)") if row.cross_validated else row
        for row in rows
    ]
    title = f"{study.model_run.name} against {study.replay.against}"
    best = strategy_table(title, best_of_each_kind(rows), *best_of_each_kind_notes(rows))
    return best, strategy_table(title, rows)


def _methods_table(studies: Studies, view: str) -> Table | None:
    model_runs = studies.report.model_runs
    methods = method_cells(model_runs, view)
    for study in studies.all:
        if advised := study.advised(view):
            owner = f"{study.model_run.name}, " if len(model_runs) > 1 else ""
            overall = {view: Cell(advised.accuracy, advised.mean_tokens)}
            methods[f"{owner}advised (cross-validated)"] = paper_cells(advised) | overall
    return paper_table(methods) if len(methods) > 1 else None


def _named(rows: list[tuple[ModelRun, Series]]) -> dict[str, Series]:
    """Name each row that has samples by only what tells it from the others."""
    named = {(row.spec, row.mode, one.name): row for one, row in rows if row.samples}
    differs = [len(set(values)) > 1 for values in zip(*named, strict=True)]
    return {", ".join(compress(parts, differs)) or row.mode: row for parts, row in named.items()}
