"""The result of ``report``: the figures of one or more runs, and what to be warned of."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from thinkworth.analysis.checkpoints import Ranking
from thinkworth.analysis.slices import check_column, slices
from thinkworth.analysis.summary import Result, averages, summarize
from thinkworth.records import Notice, Price, Series
from thinkworth.report.command_result import CommandResult, flatten
from thinkworth.report.fairness import unlike_rows
from thinkworth.report.paper_table import Cell, paper_table, pick_rows, with_average
from thinkworth.report.ranking import describe_checkpoints, rank_checkpoints
from thinkworth.report.results_table import results_table
from thinkworth.report.run_notices import row_notices, run_notices
from thinkworth.report.samples import SampleFilter
from thinkworth.report.scoring import scoring_notes
from thinkworth.report.subjects import Subject, in_order, subjects_of
from thinkworth.report.table import Table
from thinkworth.report.views import AVERAGE, POOLED, pick_view, pool
from thinkworth.runs.folder import Run
from thinkworth.tasks.catalogue import recognised

if TYPE_CHECKING:
    from thinkworth.report.charts.chart import Chart

_IDENTITY = attrgetter("run", "model", "task", "mode")


class Report(Struct, CommandResult, dict=True):
    rows: list[Result]
    average: list[Result]
    """The average of tasks, for each run, model and mode."""
    notices: list[Notice]
    slices: list[Result] = []
    """With ``by``, a row for each value of that column within each row."""
    checkpoints: list[Ranking] = []
    """Where runs have steps, the best of each training and mode."""

    text_keys = ("warnings",)

    # These two have no annotation, which keeps them out of the JSON.
    price = None  # type: Price | None
    complete = True
    """False if the ``run`` or ``score`` that returned this report could not do all of its work."""

    @property
    def warnings(self) -> list[str]:
        return [*map(str, self.notices)]

    @cached_property
    def subjects(self) -> list[Subject]:
        return subjects_of(self.runs)

    @property
    def tasks(self) -> list[str]:
        return list(dict.fromkeys(recognised(s.task) for run in self.runs for s in run.series))

    def tables(self, *, wide: bool = True) -> list[Table]:
        if self.paper_rows is not None:
            return [self.paper_table(self.paper_rows)]
        averages = [row for row in self.average if len(row.tasks or ()) > 1]
        return [self.results_table([*self.rows, *averages])]

    def conclusions(self) -> list[str]:
        return [" ".join(describe_checkpoints(ranking)) for ranking in self.checkpoints]

    def frame_rows(self) -> Sequence[Struct]:
        return self.slices or self.rows

    def metrics(self) -> dict[str, float]:
        """Return every figure as ``task/mode/name``. Several runs or models put theirs first."""
        self.log_notices()
        rows = [*self.rows, *self.average]
        metrics: dict[str, float] = {}
        differing = [key for key in ("run", "model") if len({getattr(r, key) for r in rows}) > 1]
        seen: Counter[str] = Counter()
        for row in rows:
            parts = [*(getattr(row, key) for key in differing), row.task, row.mode]
            path = re.sub(r"[^\w./ -]", "_", "/".join(parts))  # MLflow takes no other characters
            seen[path] += 1
            if seen[path] > 1:
                path += f"_{seen[path]}"
            for name, value in flatten(row):
                if isinstance(value, int | float) and name != "step":
                    metrics[f"{path}/{name}"] = value
        return metrics

    def chart(self, view: str | None = None, lines: Sequence[str] = ()) -> "Chart":
        """Return accuracy against tokens, for every run, mode and strategy."""
        from thinkworth.report.study import Studies

        return Studies(self).chart(pick_view(view or AVERAGE, self.tasks), lines)

    def write_page(
        self,
        path: Path | str,
        switchers: Sequence[Path] = (),
        wanted: SampleFilter | None = None,
    ) -> None:
        """Write one self-contained page, with charts and the replies that ``wanted`` picks."""
        from thinkworth.report.page.document import write_page
        from thinkworth.report.study import Studies

        write_page(Studies(self, switchers), Path(path), wanted or SampleFilter())

    def results_table(self, rows: Sequence[Result]) -> Table:
        """Return a table of these rows, each after its slices."""
        shown = [
            one
            for row in rows
            for one in (*(part for part in self.slices if _IDENTITY(part) == _IDENTITY(row)), row)
        ]
        models = {row.model for row in rows}
        title = f"{min(models)}: rates in %" if len(models) == 1 else "Rates in %"
        return results_table(shown, title, *scoring_notes(self.runs))

    def paper_table(self, rows: Sequence[str] = ()) -> Table:
        """Return methods by benchmarks. ``rows`` picks methods, and ``NAME=LABEL`` renames one."""
        return paper_table(self.paper_cells(AVERAGE, rows))

    def paper_cells(self, whole: str, rows: Sequence[str] = ()) -> dict[str, dict[str, Cell]]:
        """Return each method's cells by task, with the average or the pool: the ``whole``."""
        methods = pick_rows(self._methods(), rows)
        benchmarks = [task for task in self.tasks if any(task in own for own in methods.values())]
        table = {}
        for name, by_task in methods.items():
            cells = {task: _cell(self.row_of(*place)) for task, place in by_task.items()}
            if whole == AVERAGE:
                cells = with_average(cells, benchmarks)
            elif len(benchmarks) > 1 and by_task.keys() >= set(benchmarks):
                cells[POOLED] = _cell(summarize(pool({t: by_task[t][1] for t in benchmarks})))
            table[name] = cells
        return table

    def row_of(self, subject: Subject, series: Series) -> Result:
        identity = (str(subject.run.path), series.model, series.spec, series.mode)
        return next(row for row in self.rows if _IDENTITY(row) == identity)

    def rows_in(self, view: str, subject: Subject, mode: str) -> list[Result]:
        """Return a mode's figures in a view. There are several where a task has several specs."""
        if not (by_task := subject.by_task(mode)):
            return []
        if view == POOLED:
            return [self._pooled[subject, mode]]
        if view == AVERAGE:
            identity = (str(subject.run.path), subject.model, AVERAGE, mode)
            return [row for row in self.average if _IDENTITY(row) == identity]
        own = (series for series in subject.series if series.mode == mode and series.samples)
        return [
            self.row_of(subject, s) for s in own if view in by_task and recognised(s.task) == view
        ]

    @cached_property
    def _pooled(self) -> dict[tuple[Subject, str], Result]:
        return {
            (subject, mode): replace(
                _summarize(subject.run, pool(by_task), self.price), policy=None
            )
            for subject in self.subjects
            for mode in subject.modes
            if (by_task := subject.by_task(mode))
        }

    def _methods(self) -> dict[str, dict[str, tuple[Subject, Series]]]:
        """Return each method's rows by task. A task's further specs stand under their own names.

        Runs of one title are one method, unless they have a benchmark in common.
        """
        subjects = self.subjects
        counts = Counter(
            (s.title, m, task) for s in subjects for m in s.modes for task in s.by_task(m)
        )
        repeated = {title for (title, _, _), count in counts.items() if count > 1}
        titles = {s: s.name if s.title in repeated else s.title for s in subjects}
        several_modes = len({row.mode for row in self.rows}) > 1
        methods: dict[str, dict[str, tuple[Subject, Series]]] = {}
        for subject in subjects:
            for series in subject.series:
                name = titles[subject]
                if several_modes:
                    name = f"{name}, {series.mode}" if len({*titles.values()}) > 1 else series.mode
                by_task, task = methods.setdefault(name, {}), recognised(series.task)
                if task in by_task:
                    task = series.spec if series.spec != task else f"{task}, as plain"
                by_task[task] = subject, series
        return methods


def build_report(runs: Sequence[Run], price: Price | None = None, by: str | None = None) -> Report:
    report = Report([], [], [])
    report.runs, report.price = in_order(runs), price
    if by:
        check_column([series for run in report.runs for series in run.series], by)
    for run in report.runs:
        rows = [_summarize(run, series, price) for series in run.series]
        report.rows += rows
        report.average += averages(rows, run.series)
        if by:
            report.slices += [
                replace(_summarize(run, part, price), by={by: value})
                for series in run.series
                for value, part in slices(series, by).items()
            ]
    report.checkpoints, unranked = rank_checkpoints(report.subjects, AVERAGE)
    report.notices = [*unlike_rows(report.subjects), *_notices(report), *unranked]
    return report


def _summarize(run: Run, series: Series, price: Price | None) -> Result:
    manifest = run.manifest
    row = summarize(series, price)
    return replace(row, run=str(run.path), label=manifest.label, step=manifest.step)


def _cell(row: Result) -> Cell:
    return Cell(row.accuracy, row.mean_tokens)


def _notices(report: Report) -> Iterator[Notice]:
    for subject in report.subjects:
        for series in subject.series:
            row, about = report.row_of(subject, series), f"{series.spec} ({series.mode})"
            if len(report.subjects) > 1:
                about = f"{subject.name}, {about}"
            place = {"run": row.run, "model": row.model, "task": row.task, "mode": row.mode}
            for notice in row_notices(row, series, report.price):
                yield replace(notice, **place, about=about)
    for run in report.runs:
        for notice in run_notices(run):
            folder = str(run.path) if len(report.runs) > 1 else ""
            about = ", ".join(filter(None, (folder, notice.about)))
            yield replace(notice, run=str(run.path), about=about)
