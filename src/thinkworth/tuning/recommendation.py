"""What ``tune`` advises, as a verdict for programs and as a sentence for people."""

from enum import StrEnum

import numpy as np
from msgspec import Struct

from thinkworth.errors import option
from thinkworth.strategies.builtin.one_mode import OneMode
from thinkworth.strategies.goal import Goal
from thinkworth.tuning.rows import StrategyRow
from thinkworth.tuning.table import Outcomes, OutcomeTable


class Verdict(StrEnum):
    """All but the first keep the baseline."""

    USE = "use"
    UNPROVEN_MODE = "unproven_mode"
    TOO_FEW_PROBLEMS = "too_few_problems"
    NOTHING_TO_TRY = "nothing_to_try"
    NOTHING_BETTER = "nothing_better"
    OVER_BUDGET = "over_budget"


class Recommendation(Struct, frozen=True):
    verdict: Verdict
    strategy: str
    """The strategy that the headline names."""
    headline: str
    reason: str

    def __str__(self) -> str:
        return f"{self.headline}: {self.reason}."


def unproven_mode(table: OutcomeTable, goal: Goal, best: Outcomes) -> OneMode | None:
    """Return a plain mode that could not be promised, but beats the choice on this run.

    It would be poor advice to use a strategy that is both dearer and less accurate than that mode.
    """
    if goal.max_accuracy_loss is None or (goal.max_changed, goal.token_budget) != (None, None):
        return None
    for mode in reversed(table.data.modes_by_cost):
        own = table.outcomes(OneMode(mode))
        is_cheaper = table.cost(own).sum() < table.cost(best).sum()
        is_as_good = own.score.sum() >= best.score.sum() - 1e-9
        if is_cheaper and is_as_good and np.array_equal(own.covered, table.baseline.covered):
            return OneMode(mode)
    return None


def use(chosen: StrategyRow, against: str, goal: Goal) -> Recommendation:
    effects = [_saving(chosen, against)]
    if chosen.changed is not None and (chosen.loss is None or goal.max_changed is not None):
        effects.append(f"changed {chosen.changed:.1%} of the answers")
    if chosen.loss is not None and (goal.max_accuracy_loss is not None or len(effects) == 1):
        effects.append(_loss(chosen.loss, chosen.worst_loss or 0))
    reason = (
        f"it meets the goal ({goal}), and on problems that it was not tuned on, tuning "
        f"{' and '.join(effects)}"
    )
    if chosen.estimated:
        reason += ". The replies after a stop are estimated"
    return Recommendation(Verdict.USE, chosen.strategy, f"Use {chosen.strategy}", reason)


def keep(
    baseline: StrategyRow,
    goal: Goal,
    needed: int | None,
    unproven: StrategyRow | None,
    has_options: bool,
    *,
    fits: bool,
) -> Recommendation:
    """Say why nothing replaces the baseline. ``fits`` says that it is within any token budget."""
    name = baseline.strategy
    if unproven:
        return _consider(unproven, name, goal)
    if not fits:
        reason = f"nothing meets the goal ({goal}), and {name} takes {baseline.mean_tokens:,.0f}"
        return Recommendation(Verdict.OVER_BUDGET, name, "The budget cannot be met", reason)
    if not has_options:
        verdict = Verdict.NOTHING_TO_TRY
        reason = f"the run supports nothing cheaper, so add {option('probes', True)} or more modes"
    elif needed:
        verdict = Verdict.TOO_FEW_PROBLEMS
        reason = (
            f"{baseline.problems:,} problems cannot show that anything cheaper meets the goal "
            f"({goal}); it would take about {needed:,} problems"
        )
    else:
        verdict = Verdict.NOTHING_BETTER
        reason = f"nothing cheaper meets the goal ({goal})"
        if goal.max_accuracy_loss is None and goal.max_changed is None:
            reason = "it is within the budget, and nothing else that is does better"
    return Recommendation(verdict, name, f"Keep {name}", reason)


def _consider(mode: StrategyRow, against: str, goal: Goal) -> Recommendation:
    loss, worst_loss = mode.loss or 0, mode.worst_loss or 0
    if worst_loss > max(loss, goal.max_accuracy_loss or 0):
        cause = f"replies of {against} that are cut or missing might have been right"
        remedy = f"a complete run with a higher {option('max_tokens')} would settle it"
    else:
        cause, remedy = f"{mode.problems:,} problems are too few", "more would settle it"
    reason = (
        f"on this run it {_saving(mode, against)} and {_loss(loss, worst_loss)}. That cannot be "
        f"promised, since {cause}, so tuning keeps {against}; {remedy}"
    )
    return Recommendation(Verdict.UNPROVEN_MODE, mode.strategy, f"Consider {mode.strategy}", reason)


def _saving(row: StrategyRow, against: str) -> str:
    if row.saved < 0:
        tokens = f"took {1 - row.saved:.1f} times the tokens of {against}"
    else:
        tokens = f"saved {row.saved:.0%} of the tokens of {against}"
    return tokens if row.cost_saved is None else f"{tokens} ({row.cost_saved:.0%} of the bill)"


def _loss(loss: float, worst_loss: float) -> str:
    """A gain is never told without its worst case, since cut traces may be all that it rests on."""

    def points(value: float) -> str:
        return f"{'lost' if value >= 0 else 'gained'} {abs(value) * 100:.1f}"

    if round(worst_loss, 3) == round(loss, 3):
        return f"{points(loss)} points"
    return f"{points(worst_loss)} points in the worst case ({points(loss)} under this cap)"
