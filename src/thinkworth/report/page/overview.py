"""One view of the page's overview: its cards, charts and tables, all in one weighting."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from thinkworth.records import Series
from thinkworth.report.charts import breakdowns, trade_off
from thinkworth.report.charts.chart import Chart
from thinkworth.report.charts.steps import step_charts
from thinkworth.report.curve_result import areas_table
from thinkworth.report.methods import method_cells
from thinkworth.report.page.cards import cards
from thinkworth.report.paper_table import Cell, paper_table
from thinkworth.report.ranking import rank_checkpoints
from thinkworth.report.strategy_rows import BEST_OF_EACH_KIND, best_of_each_kind, paper_cells
from thinkworth.report.strategy_table import strategy_table
from thinkworth.report.study import Studies, Study
from thinkworth.report.summary import Report
from thinkworth.report.table import Table
from thinkworth.report.text import counted, listed, sentence
from thinkworth.report.views import AVERAGE, WHOLES
from thinkworth.tasks.catalogue import recognised

MAX_ROWS_OF_ALL_TASKS = 12


class Breakdown(NamedTuple):
    title: str
    note: str
    chart: Chart


def overview(studies: Studies, view: str) -> dict[str, object]:
    """Return the variables of view.html."""
    report = studies.report
    rankings, _ = rank_checkpoints(report.subjects, view)
    shown, folded = cards(studies, view, rankings)
    points = studies.points(view)
    drawn = trade_off.drawable(points)
    figures, lacking = _breakdowns(report, view)
    return {
        "cards": shown,
        "folded_cards": folded,
        "step_charts": step_charts(report, view, rankings),
        "trade_off": trade_off.trade_off_chart(points, focus=True) if drawn else None,
        "drawn": drawn,
        "distant": len(trade_off.distant(drawn)),
        "chart_notes": [*_chart_notes(studies, view, points, drawn)],
        "strategies": [table for study in studies.all if (table := _best_strategies(study, view))],
        "areas": [areas_table(s.switchers.routers, view) for s in studies.all if s.switchers],
        "methods": _methods_table(studies, view),
        "results": _results_table(report, view),
        "breakdowns": figures,
        "breakdown_note": lacking,
        "all_strategies": [
            strategy_table(_title(study), rows)
            for study in studies.all
            if (rows := study.rows_in(view)) != best_of_each_kind(rows)
        ],
    }


def gaps(table: Table) -> Iterator[tuple[str, bool]]:
    """Say why cells are empty, and whether that concerns only the columns of details."""
    names = defaultdict(list)
    for at, column in enumerate(table.columns):
        if column.why_empty and any(row[at] is None for row in table.rows):
            names[column.why_empty, column.detail].append(f"“{column.name}”")
    for (why, is_detail), columns in names.items():
        yield f"A dash under {listed(dict.fromkeys(columns))} means that {why}.", is_detail


def _chart_notes(
    studies: Studies, view: str, points: list[trade_off.Point], drawn: list[trade_off.Point]
) -> Iterator[str]:
    if drawn and all(point.tokens is None for point in drawn):
        yield "These replies came without token counts, so only their accuracy is drawn."
    if names := dict.fromkeys(f"{p.subject}, {p.line}" for p in points if p not in drawn):
        yield f"Not drawn, for lack of token counts or golds: {'; '.join(names)}."
    yield from map(sentence, map(str, studies.left_out(view)))
    if len(sizes := {point.problems for point in drawn}) > 1:
        yield (
            f"The points cover different problems, from {min(sizes):,} to {max(sizes):,} of them, "
            "so a gap may come from the problems."
        )


def _title(study: Study) -> str:
    return f"{study.subject.name} against {study.replay.against}"


def _best_strategies(study: Study, view: str) -> Table | None:
    rows = best_of_each_kind(study.rows_in(view))
    notes = [BEST_OF_EACH_KIND] if any(row.curve for row in rows) else []
    if advised := study.advised(view):
        rows.insert(0, advised)
    marked = [
        replace(row, strategy=f"{row.strategy} (cross-validated)") if row.cross_validated else row
        for row in rows
    ]
    if advised:
        marked[0] = replace(marked[0], strategy=f"advised: {marked[0].strategy}")
    return strategy_table(_title(study), marked, *notes) if rows else None


def _methods_table(studies: Studies, view: str) -> Table | None:
    report = studies.report
    if view not in WHOLES and len(report.tasks) > 1:
        return None
    methods = method_cells(report.subjects, view if view in WHOLES else AVERAGE)
    for study in studies.all:
        if study.tuning and (advised := study.advised(view)):
            cells = paper_cells(study.tuning.chosen)
            if view in WHOLES:
                cells[view] = Cell(advised.accuracy, advised.mean_tokens)
            owner = f"{study.subject.name}, " if len(report.subjects) > 1 else ""
            methods[f"{owner}advised (cross-validated)"] = cells
    has_benchmarks = len({task for cells in methods.values() for task in cells}) > 1
    return paper_table(methods) if len(methods) > 1 and has_benchmarks else None


def _results_table(report: Report, view: str) -> Table:
    rows = [
        subject.row_of(series)
        for subject in report.subjects
        for series in subject.series
        if view in WHOLES or recognised(series.task) == view
    ]
    if view in WHOLES:
        modes = [(subject, mode) for subject in report.subjects for mode in subject.modes]
        rows += [row for subject, mode in modes for row in subject.rows_in(view, mode)]
    return report.results_table(rows)


def _breakdowns(report: Report, view: str) -> tuple[list[Breakdown], str]:
    """Return the charts, and a note on what they leave out."""
    rows = _named_series(report, view)
    if view in WHOLES and len(rows) > MAX_ROWS_OF_ALL_TASKS:
        return [], "Pick one task at the top of the page to see where its scores come from."
    scored = {name: series.scored() for name, series in rows.items() if series.has_golds}
    with_tokens = {
        name: series
        for name, series in rows.items()
        if all(sample.tokens is not None for sample in series.all_samples())
    }
    charts = []
    if scored:
        note = "How each reply ended."
        charts.append(Breakdown("Outcomes", note, breakdowns.outcomes_chart(scored)))
    if with_tokens:
        note = "The shortest reply, the middle half with its median, and the longest."
        charts.append(Breakdown("Lengths", note, breakdowns.lengths_chart(with_tokens)))
    if both := {name: series for name, series in scored.items() if name in with_tokens}:
        note = "What a lower cap would have scored, if every longer reply earned 0."
        charts.append(Breakdown("Accuracy against the token cap", note, breakdowns.cap_chart(both)))
    charts += _topics(report, scored)
    if uncounted := len(rows) - len(with_tokens):
        return (
            charts,
            f"Lengths are not drawn for {counted(uncounted, 'row')} without token counts.",
        )
    return charts, ""


def _topics(report: Report, rows: Mapping[str, Series]) -> Iterator[Breakdown]:
    sliced_by = [column for row in report.slices[:1] for column in row.by or ()]
    for task in report.tasks:
        own = {name: series for name, series in rows.items() if recognised(series.task) == task}
        for column in dict.fromkeys([*sliced_by, "subject", "level"]):
            if found := breakdowns.topics_chart(own, column):
                chart, omitted = found
                note = "With 95% intervals."
                if omitted:
                    note += f" The {omitted:,} smallest groups are left out."
                yield Breakdown(f"{task}: accuracy by {column}", note, chart)


def _named_series(report: Report, view: str) -> dict[str, Series]:
    """Return the view's rows, each named by only what tells it from the others."""
    rows = [
        ((subject.name, series.spec, series.mode), series)
        for subject in report.subjects
        for series in subject.series
        if series.samples and (view in WHOLES or recognised(series.task) == view)
    ]
    differing = [at for at in range(3) if len({parts[at] for parts, _ in rows}) > 1] or [2]
    return {", ".join(parts[at] for at in differing): series for parts, series in rows}
