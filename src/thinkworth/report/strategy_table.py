"""The tables of strategies against their baseline."""

from collections.abc import Sequence

from thinkworth.report.results_table import slice_columns
from thinkworth.report.table import Column, Table, Unit, Value
from thinkworth.tuning.rows import StrategyRow

_NO_GOLDS = "the problems have no golds"
_FEW = "there are too few problems"
_NOT_APART = "the trace's tokens were not counted apart"


def strategy_table(title: str, rows: Sequence[StrategyRow], *notes: str) -> Table:
    labels = [Column("strategy")]
    if len({row.task for row in rows}) > 1:
        labels.append(Column("task"))
    labels += slice_columns(row.by for row in rows)
    if any(row.estimated for row in rows):
        notes += ("Where no reply was stored after a stop, its tokens and answer are estimates.",)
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
        Column("problems", Unit.COUNT, detail=len({row.problems for row in rows}) == 1,
               help="The problems that the strategy could be replayed on."),
        Column("accuracy", Unit.PERCENT, why_empty=_NO_GOLDS, help="The mean score."),
        Column("tokens", Unit.COUNT, "mean_tokens",
               help="The generated tokens for a problem, on average, with those of probes."),
        Column("loss", Unit.POINTS, why_empty=_NO_GOLDS, footnote=True,
               help="The baseline's accuracy minus this one, in points. Below 0 is a gain."),
        Column("loss interval", Unit.POINTS, "loss_ci95", interval=True, expendable=True,
               help="The 95% interval of the loss, paired problem by problem.",
               why_empty=f"{_FEW}, or they have no golds"),
        Column("at worst", Unit.POINTS, "worst_loss", detail=not has_unknowns, footnote=True,
               help="The loss if all that is unknown, such as a cut trace's answer, went against "
               "the strategy.", why_empty=_NO_GOLDS, csv_name="worst loss"),
        Column("changed", Unit.PERCENT, footnote=True, why_empty="the answers were not recorded",
               help="The share of replies whose answer is not the baseline's."),
        Column("changed interval", Unit.PERCENT, "changed_ci95", interval=True, detail=has_golds,
               help="The 95% interval of that share.", why_empty=_FEW),
        Column("saved", Unit.PERCENT, help="The share of the baseline's tokens that is saved."),
        Column("saved interval", Unit.PERCENT, "saved_ci95", interval=True, detail=True,
               help="The 95% interval of the saving.", why_empty=f"{_FEW}, or it is an average"),
        Column("thinking saved", Unit.PERCENT, "thinking_saved", optional=True, detail=True,
               help="The part of the saving that comes from shorter traces.", why_empty=_NOT_APART),
        Column("write-up skipped", Unit.PERCENT, "write_up_skipped", optional=True, detail=True,
               help="The part of the saving that comes after the trace.", why_empty=_NOT_APART),
        Column("probes", Unit.PERCENT, "probe_cost", optional=True, detail=True,
               help="What the probes cost, as a share of the baseline's tokens."),
        Column("prompt tokens", Unit.COUNT, "prompt_tokens", optional=True, detail=True,
               help="The prompt tokens of a problem's requests. A probe sends the trace again."),
        Column("cached", Unit.COUNT, "cached_tokens", optional=True, detail=True,
               help="Those of the prompt tokens that a prefix cache would hold."),
        Column("cost", Unit.MONEY, "cost_per_problem", optional=True,
               help="The cost of a problem, at the price that was given."),
        Column("cost saved", Unit.PERCENT, "cost_saved", optional=True,
               help="The share of the baseline's cost that is saved.",
               why_empty="it is an average"),
    ]  # fmt: skip
