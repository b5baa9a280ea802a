"""The tables of strategies against their baseline."""

from collections.abc import Sequence

from thinkworth.report.results_table import slice_columns
from thinkworth.report.table import Column, Table, Unit, Value
from thinkworth.tuning.rows import StrategyRow


def strategy_table(title: str, rows: Sequence[StrategyRow], *notes: str) -> Table:
    labels = [Column("strategy")]
    if len({row.task for row in rows}) > 1:
        labels.append(Column("task"))
    labels += slice_columns(row.by for row in rows)
    return Table.of(title, rows, [*labels, *_figures(rows)], *notes)


def by_task_table(rows: Sequence[StrategyRow]) -> Table:
    """Return each strategy's loss and saving on each task."""
    tasks = list(dict.fromkeys(task.task for row in rows for task in row.tasks))
    has_golds = any(task.loss is not None for row in rows for task in row.tasks)
    name, unit = ("loss", Unit.POINTS) if has_golds else ("changed", Unit.PERCENT)
    columns = [Column("strategy")]
    for task in tasks:
        columns += [Column(name, unit, group=task), Column("saved", Unit.PERCENT, group=task)]
    values: list[list[Value]] = []
    for row in rows:
        own = {task.task: (getattr(task, name), task.saved) for task in row.tasks}
        values.append([row.strategy, *(v for task in tasks for v in own.get(task, (None, None)))])
    return Table("By task", columns, values)


def _figures(rows: Sequence[StrategyRow]) -> list[Column]:
    has_golds = any(row.loss is not None for row in rows)
    has_unknowns = any(abs((row.worst_loss or 0) - (row.loss or 0)) > 5e-5 for row in rows)
    return [
        Column("problems", Unit.COUNT, detail=len({row.problems for row in rows}) == 1),
        Column("accuracy", Unit.PERCENT),
        Column("tokens", Unit.COUNT, "mean_tokens"),
        Column("loss", Unit.POINTS, footnote=True),
        Column("loss interval", Unit.POINTS, "loss_ci95", interval=True, expendable=True),
        Column("at worst", Unit.POINTS, "worst_loss", detail=not has_unknowns, footnote=True),
        Column("changed", Unit.PERCENT, footnote=True),
        Column("changed interval", Unit.PERCENT, "changed_ci95", interval=True, detail=has_golds),
        Column("saved", Unit.PERCENT),
        Column("saved interval", Unit.PERCENT, "saved_ci95", interval=True, detail=True),
        Column("thinking saved", Unit.PERCENT, "thinking_saved", optional=True, detail=True),
        Column("write-up skipped", Unit.PERCENT, "write_up_skipped", optional=True, detail=True),
        Column("probes", Unit.PERCENT, "probe_cost", optional=True, detail=True),
        Column("prompt tokens", Unit.COUNT, "prompt_tokens", optional=True, detail=True),
        Column("cached", Unit.COUNT, "cached_tokens", optional=True, detail=True),
        Column("cost", Unit.MONEY, "cost_per_problem", optional=True),
        Column("cost saved", Unit.PERCENT, "cost_saved", optional=True),
    ]
