"""The result of ``report``: the figures of one or more runs, and what to be warned of."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from thinkworth.analysis.slices import check_column, slices
from thinkworth.analysis.summary import Result, averages
from thinkworth.records import Notice, Price
from thinkworth.report.checkpoints import Ranking, describe_checkpoints, rank_checkpoints
from thinkworth.report.command_result import CommandResult, flatten
from thinkworth.report.fairness import unlike_rows
from thinkworth.report.model_runs import ModelRun, in_order, model_runs_of
from thinkworth.report.results_table import results_table
from thinkworth.report.run_notices import notices_of
from thinkworth.report.samples import SampleFilter
from thinkworth.report.scoring import scoring_of
from thinkworth.report.table import Table
from thinkworth.report.views import AVERAGE, pick_view
from thinkworth.runs.folder import Run
from thinkworth.tasks.catalogue import recognised

if TYPE_CHECKING:
    from thinkworth.report.charts.chart import Chart
    from thinkworth.report.study import Studies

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

    if TYPE_CHECKING:  # At run time, an annotation would make it a field, and so a JSON key.
        model_runs: Sequence[ModelRun] = ()
    complete = True
    """False if the ``run`` or ``score`` that returned this report could not do all of its work."""

    @property
    def warnings(self) -> list[str]:
        return self.notes

    @cached_property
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
            path = re.sub(r"[^\w./ -]", "_", "/".join(parts))  # MLflow takes no other characters.
            seen[path] += 1
            if seen[path] > 1:
                path += f"_{seen[path]}"
            for name, value in flatten(row):
                if isinstance(value, int | float) and name != "step":
                    metrics[f"{path}/{name}"] = value
        return metrics

    def chart(self, view: str | None = None, lines: Sequence[str] = ()) -> "Chart":
        """Return accuracy against tokens, for every run, mode and strategy."""
        return self._studies.chart(pick_view(view or AVERAGE, self.tasks), lines)

    def write_page(
        self,
        path: Path | str,
        switchers: Sequence[Path] = (),
        filters: SampleFilter | None = None,
    ) -> None:
        """Write one self-contained page, with charts and the replies that pass ``filters``."""
        from thinkworth.report.page.document import write_page
        from thinkworth.report.study import Studies

        studies = Studies(self, switchers) if switchers else self._studies
        write_page(studies, Path(path), filters or SampleFilter())

    def results_table(self, rows: Sequence[Result]) -> Table:
        """Return a table of these rows, each after its slices."""
        shown = [
            one
            for row in rows
            for one in (*(part for part in self.slices if _IDENTITY(part) == _IDENTITY(row)), row)
        ]
        models = {row.model for row in rows}
        title = f"{min(models)}: rates in %" if len(models) == 1 else "Rates in %"
        # Seconds matter most where a strategy that was run live stands beside its baseline.
        generations = filter(None, (run.manifest.generation for run in self.runs))
        timed = any(generation.strategies for generation in generations)
        notes = (scoring_of(series).sentence for run in self.runs for series in run.series)
        return results_table(shown, title, *dict.fromkeys(notes), timed=timed)

    def paper_table(self, rows: Sequence[str] = ()) -> Table:
        """Return methods by benchmarks. ``rows`` picks methods, and ``NAME=LABEL`` renames one."""
        from thinkworth.report.methods import method_cells
        from thinkworth.report.paper_table import paper_table

        return paper_table(method_cells(self.model_runs, AVERAGE, rows))

    @cached_property
    def _studies(self) -> "Studies":
        from thinkworth.report.study import Studies

        return Studies(self)


def build_report(runs: Sequence[Run], price: Price | None = None, by: str | None = None) -> Report:
    runs = in_order(runs)
    model_runs = model_runs_of(runs, price)
    if by:
        check_column([series for run in runs for series in run.series], by)
    report = Report([], [], [])
    report.runs, report.model_runs = runs, model_runs
    for run in runs:
        by_model = {model_run.model: model_run for model_run in model_runs if model_run.run is run}
        rows = [by_model[series.model].row_of(series) for series in run.series]
        report.rows += rows
        report.average += averages(rows, run.series)
        if by:
            report.slices += [
                replace(by_model[series.model].summarize(part), by={by: value})
                for series in run.series
                for value, part in slices(series, by).items()
            ]
    report.checkpoints, unranked = rank_checkpoints(model_runs, AVERAGE)
    report.notices = [*unlike_rows(model_runs), *notices_of(runs, model_runs), *unranked]
    return report
