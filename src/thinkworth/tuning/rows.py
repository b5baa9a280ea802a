"""A strategy's figures against the baseline, on the same problems. Each problem weighs the same."""

from typing import Literal

import numpy as np
from msgspec import Struct

from thinkworth.analysis import stats
from thinkworth.analysis.slices import group_problems
from thinkworth.records import Estimate
from thinkworth.switcher.pairs import Floats
from thinkworth.tuning.coverage import Mask
from thinkworth.tuning.table import Outcomes, OutcomeTable

Interval = tuple[float, float]
Role = Literal["mode", "strategy", "oracle"]


class StrategyRow(Struct, kw_only=True):
    """Rates are fractions, savings are shares of the baseline's, and the unknown is ``None``."""

    strategy: str
    model: str
    task: str
    """A task's name, or ``pooled``."""
    problems: int
    accuracy: float | None
    ci95: Interval | None
    mean_tokens: float
    prompt_tokens: float
    """A problem's mean, over all requests. Each probe and write-up sends the trace again."""
    cached_tokens: float
    """Those of the prompt tokens that a prefix cache holds."""
    loss: float | None
    """The baseline's accuracy minus this one."""
    loss_ci95: Interval | None
    worst_loss: float | None
    """The loss if all that is unknown, such as a cut trace's answer, went against the strategy."""
    changed: float | None
    """The share of replies whose answer is not the baseline's."""
    changed_ci95: Interval | None
    saved: float
    saved_ci95: Interval | None
    thinking_saved: float | None
    write_up_skipped: float | None
    probe_cost: float
    """``saved`` is the two before this, less this."""
    cost_per_problem: float | None
    cost_saved: float | None
    """These two are in money, where a price was given."""
    thought_share: float
    estimated: float
    """The share of replies whose write-up after a stop is an estimate."""
    tasks: "list[StrategyRow]" = []
    slices: "list[StrategyRow]" = []
    by: dict[str, str | None] | None = None
    """In a slice, the column and its value."""
    curve: str | None = None
    """The kind of strategy, where the row is one point of its curve."""
    role: Role = "strategy"
    description: str = ""
    cross_validated: bool = False


class RowMaker:
    """Makes the rows of one table, each with its rows for the tasks and the slices."""

    def __init__(self, table: OutcomeTable, by: str | None = None) -> None:
        self.table, self.by = table, by
        self.tasks = {task: table.tasks == task for task in dict.fromkeys(table.tasks)}
        self.slices = _slices(table, by) if by else {}

    def row(self, name: str, own: Outcomes, description: str, role: Role) -> StrategyRow:
        covered = own.covered > 0

        def over(task: str, problems: Mask) -> StrategyRow:
            row = _row(self.table, name, task, own, problems & covered)
            row.description, row.role = description, role
            return row

        pooled = over("pooled", covered)
        pooled.tasks = [
            over(task, mask) for task, mask in self.tasks.items() if covered[mask].any()
        ]
        for value, mask in self.slices.items():
            if self.by and covered[mask].any():
                pooled.slices.append(over("pooled", mask))
                pooled.slices[-1].by = {self.by: value}
        return pooled


def _slices(table: OutcomeTable, column: str) -> dict[str | None, Mask]:
    groups = group_problems([case.problem for case in table.data.cases], column)
    positions = np.arange(len(table.tasks))
    return {value: np.isin(positions, members) for value, members in groups.items()}


def _row(
    table: OutcomeTable, name: str, task: str, outcomes: Outcomes, within: Mask
) -> StrategyRow:
    own, baseline = outcomes.of(within), table.baseline.of(within)
    is_baseline = np.array_equal(own, baseline, equal_nan=True)
    scale = max(float(baseline.tokens.mean()), 1e-9)
    ratio = float(own.tokens.mean()) / scale
    # This is the interval of a ratio of means, by the delta method.
    saved = stats.paired((1 - ratio - (own.tokens - ratio * baseline.tokens) / scale).tolist())
    losses = baseline.score - own.score
    accuracy = _rate(own.score)
    loss = stats.paired(losses.tolist(), bound=None if is_baseline else 1) if accuracy else None
    changed = Estimate(0, 0, 0) if is_baseline else _rate(own.changed)
    thinking = _mean((baseline.thinking - own.thinking) / scale)
    probing = float((own.probing - baseline.probing).mean()) / scale
    cost, baseline_cost = (float(table.cost(one).mean()) for one in (own, baseline))
    return StrategyRow(
        strategy=name,
        model=table.data.model,
        task=task,
        problems=len(losses),
        accuracy=accuracy.value if accuracy else None,
        ci95=_ends(accuracy),
        mean_tokens=float(own.tokens.mean()),
        prompt_tokens=float(own.prompt_tokens.mean()),
        cached_tokens=float(own.cached_tokens.mean()),
        loss=_mean(losses),
        loss_ci95=_ends(loss),
        worst_loss=_mean(own.worst_loss) if accuracy else None,
        changed=changed.value if changed else None,
        changed_ci95=_ends(changed),
        saved=1 - ratio,
        saved_ci95=(saved.low, min(1.0, saved.high)) if saved else None,
        thinking_saved=thinking,
        write_up_skipped=None if thinking is None else 1 - ratio + probing - thinking,
        probe_cost=probing,
        cost_per_problem=cost if table.price else None,
        cost_saved=1 - cost / baseline_cost if table.price and baseline_cost else None,
        thought_share=float(own.thought.mean()),
        estimated=float(own.estimated.mean()),
    )


def _mean(values: Floats) -> float | None:
    return None if np.isnan(values).any() else float(values.mean())


def _rate(values: Floats) -> Estimate | None:
    return None if np.isnan(values).any() else stats.accuracy(values.tolist())


def _ends(estimate: Estimate | None) -> Interval | None:
    return (estimate.low, estimate.high) if estimate else None
