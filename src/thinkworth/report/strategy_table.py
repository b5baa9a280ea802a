"""The tables of strategies against their baseline."""

from collections.abc import Sequence

from thinkworth.report.results_table import slice_columns
from thinkworth.report.table import Column, Table, Unit
from thinkworth.tuning.rows import StrategyRow

_ORACLE = "oracle: The best choice for each problem, made in hindsight. It cannot be served."


def strategy_table(title: str, rows: Sequence[StrategyRow], *notes: str) -> Table:
    labels = _labels(rows)
    if len({row.task for row in rows}) > 1:
        labels.append(Column("task"))
    labels += slice_columns(row.by for row in rows)
    if any(row.role == "oracle" for row in rows):
        notes += (_ORACLE,)
    return Table.of(f"{title}: rates in %", rows, [*labels, *_figures(rows)], *notes)


def by_task_table(rows: Sequence[StrategyRow]) -> Table:
    """Return each strategy's loss and saving on each task."""

    def column(task: str, field: str, unit: Unit) -> Column:
        def read(row: StrategyRow) -> float | None:
            return next((getattr(part, field) for part in row.tasks if part.task == task), None)

        return Column(field, unit, read, group=task)

    has_golds = any(part.loss is not None for row in rows for part in row.tasks)
    loss = ("loss", Unit.POINTS) if has_golds else ("changed", Unit.PERCENT)
    columns = _labels(rows)
    for task in dict.fromkeys(part.task for row in rows for part in row.tasks):
        columns += [column(task, *loss), column(task, "saved", Unit.PERCENT)]
    return Table.of("By task", rows, columns)


def _labels(rows: Sequence[StrategyRow]) -> list[Column]:
    if len({row.model for row in rows}) > 1:
        return [Column("model"), Column("strategy")]
    return [Column("strategy")]


def _figures(rows: Sequence[StrategyRow]) -> list[Column]:
    has_golds = any(row.loss is not None for row in rows)
    has_unknowns = any(abs((row.worst_loss or 0) - (row.loss or 0)) > 5e-5 for row in rows)
    # The baseline never changes an answer, so its own figure is no reason to show the column.
    has_changes = any(row.changed is not None and (row.changed or row.saved) for row in rows)
    return [
        Column("problems", Unit.COUNT, detail=len({row.problems for row in rows}) == 1),
        Column("accuracy", Unit.PERCENT),
        Column("tokens", Unit.COUNT, "mean_tokens"),
        Column("saved", Unit.PERCENT),
        Column("saved interval", Unit.PERCENT, "saved_ci95", interval=True, detail=True),
        Column("loss", Unit.POINTS, footnote=True),
        Column("loss interval", Unit.POINTS, "loss_ci95", interval=True, expendable=True),
        Column("at worst", Unit.POINTS, "worst_loss", detail=not has_unknowns, footnote=True),
        Column(
            "changed", Unit.PERCENT, detail=not has_changes, expendable=has_golds, footnote=True
        ),
        Column("changed interval", Unit.PERCENT, "changed_ci95", interval=True, detail=has_golds),
        Column("thinking saved", Unit.PERCENT, "thinking_saved", optional=True, detail=True),
        Column("write-up skipped", Unit.PERCENT, "write_up_skipped", optional=True, detail=True),
        Column("probes", Unit.PERCENT, "probe_cost", optional=True, detail=True),
        Column("prompt tokens", Unit.COUNT, "prompt_tokens", optional=True, detail=True),
        Column("cached", Unit.COUNT, "cached_tokens", optional=True, detail=True),
        Column("cost", Unit.MONEY, "cost_per_problem", optional=True, expendable=True),
        Column("cost saved", Unit.PERCENT, "cost_saved", optional=True),
    ]
