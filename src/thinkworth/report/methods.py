"""The methods of a report, for a paper's table: a mode of a model, on each of its benchmarks."""

from collections import Counter
from collections.abc import Sequence

from thinkworth.analysis.summary import Result, summarize
from thinkworth.records import Series
from thinkworth.report.model_runs import ModelRun
from thinkworth.report.paper_table import Cell, pick_rows, with_average
from thinkworth.report.views import AVERAGE, POOLED, pool
from thinkworth.tasks.catalogue import recognised


def method_cells(
    model_runs: Sequence[ModelRun], overall: str, rows: Sequence[str] = ()
) -> dict[str, dict[str, Cell]]:
    """Return each method's cells by task, and one for the ``overall`` view."""
    methods = pick_rows(_methods(model_runs), rows)
    every = (series for by_task in methods.values() for _, series in by_task.values())
    benchmarks = list(dict.fromkeys(recognised(series.task) for series in every))
    table = {}
    for name, by_task in methods.items():
        cells = {task: Cell(row.accuracy, row.mean_tokens) for task, (row, _) in by_task.items()}
        if overall == AVERAGE:
            cells = with_average(cells, benchmarks)
        elif len(benchmarks) > 1 and by_task.keys() >= set(benchmarks):
            pooled = summarize(pool({task: by_task[task][1] for task in benchmarks}))
            cells[POOLED] = Cell(pooled.accuracy, pooled.mean_tokens)
        table[name] = cells
    return table


def _methods(model_runs: Sequence[ModelRun]) -> dict[str, dict[str, tuple[Result, Series]]]:
    """Runs of one title are one method, unless they have a benchmark in common."""
    counts = Counter(
        (one.title, mode, task)
        for one in model_runs
        for mode in one.modes
        for task in one.by_task(mode)
    )
    repeated = {title for (title, _, _), count in counts.items() if count > 1}
    titles = {one: one.name if one.title in repeated else one.title for one in model_runs}
    several_modes = len({mode for model_run in model_runs for mode in model_run.modes}) > 1
    methods: dict[str, dict[str, tuple[Result, Series]]] = {}
    for model_run, title in titles.items():
        for series in model_run.series:
            name = title
            if several_modes:
                name = f"{title}, {series.mode}" if len({*titles.values()}) > 1 else series.mode
            by_task, column = methods.setdefault(name, {}), recognised(series.task)
            if column in by_task:  # A further spec of the task gets a column, outside the average.
                column = f"{column} (as {series.spec})"
            by_task[column] = model_run.row_of(series), series
    return methods
