"""One view of the page's overview: its cards, charts and tables, all in one weighting."""

from collections.abc import Iterator

from msgspec.structs import replace

from thinkworth.records import Series
from thinkworth.report.charts.breakdowns import breakdowns
from thinkworth.report.charts.steps import step_charts
from thinkworth.report.charts.trade_off import Point, distant, drawable, trade_off_chart
from thinkworth.report.curve_result import areas_table
from thinkworth.report.meanings import GAPS
from thinkworth.report.methods import method_cells
from thinkworth.report.page.cards import cards
from thinkworth.report.paper_table import Cell, paper_table
from thinkworth.report.ranking import rank_checkpoints
from thinkworth.report.strategy_rows import BEST_OF_EACH_KIND, best_of_each_kind, paper_cells
from thinkworth.report.strategy_table import strategy_table
from thinkworth.report.study import Studies, Study
from thinkworth.report.subjects import Subject
from thinkworth.report.table import Table
from thinkworth.report.text import listed
from thinkworth.report.views import WHOLES
from thinkworth.tasks.catalogue import recognised

MAX_ROWS_OF_ALL_TASKS = 12
"""With more rows than this, where the scores come from is drawn only task by task."""


def overview(studies: Studies, view: str) -> dict[str, object]:
    """Return the variables of view.html."""
    report, subjects = studies.report, studies.report.subjects
    rankings, _ = rank_checkpoints(subjects, view)
    points = studies.points(view)
    drawn = drawable(points)
    rows = [
        (subject, series)
        for subject in subjects
        for series in subject.series
        if view in WHOLES or recognised(series.task) == view
    ]
    results = [subject.row_of(series) for subject, series in rows]
    if view in WHOLES:
        results += [row for s in subjects for mode in s.modes for row in s.rows_in(view, mode)]
    is_crowded = view in WHOLES and len(rows) > MAX_ROWS_OF_ALL_TASKS
    columns = [
        *(name for row in report.slices[:1] if row.by for name in row.by),
        "subject",
        "level",
    ]
    return {
        "cards": cards(studies, view, rankings),
        "step_charts": step_charts(subjects, view, rankings),
        "trade_off": trade_off_chart(drawn, view, focus=True) if drawn else None,
        "drawn": drawn,
        "distant": len(distant(drawn)),
        "chart_notes": [*_chart_notes(points, drawn), *map(str, studies.left_out(view))],
        "strategies": [
            _strategy_tables(study, view) for study in studies.all if study.rows_in(view)
        ],
        "areas": [areas_table(s.switchers.routers, view) for s in studies.all if s.switchers],
        "methods": _methods_table(studies, view) if view in WHOLES else None,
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
    every, shown = ({f"{p.subject}, {p.line}" for p in each} for each in (points, drawn))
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
    title = f"{study.subject.name} against {study.replay.against}"
    best = strategy_table(title, best_of_each_kind(rows), BEST_OF_EACH_KIND)
    return best, strategy_table(title, rows)


def _methods_table(studies: Studies, view: str) -> Table | None:
    subjects = studies.report.subjects
    methods = method_cells(subjects, view)
    for study in studies.all:
        if advised := study.advised(view):
            owner = f"{study.subject.name}, " if len(subjects) > 1 else ""
            whole = {view: Cell(advised.accuracy, advised.mean_tokens)}
            methods[f"{owner}advised (cross-validated)"] = paper_cells(advised) | whole
    return paper_table(methods) if len(methods) > 1 else None


def _named(rows: list[tuple[Subject, Series]]) -> dict[str, Series]:
    """Name each row that has samples by only what tells it from the others."""
    named = {(s.name, series.spec, series.mode): series for s, series in rows if series.samples}
    differing = [at for at in range(3) if len({parts[at] for parts in named}) > 1] or [2]
    return {", ".join(parts[at] for at in differing): series for parts, series in named.items()}
