"""The oracle: for each problem, the cheapest way to ask that is no worse than the baseline."""

import numpy as np

from thinkworth.strategies.builtin.one_mode import OneMode
from thinkworth.strategies.protocol import Candidate, Strategy, StrategyContext
from thinkworth.tuning.replay import ReplayContext
from thinkworth.tuning.table import Outcomes, OutcomeTable


class _FirstGoodStop(Strategy, frozen=True):
    """Stops at the first probe that is as good as the whole trace, which it looks ahead to see."""

    async def __call__(self, context: StrategyContext) -> Candidate:
        assert isinstance(context, ReplayContext)
        case, whole, trace = context.case, context.upcoming_trace, context.think()
        while await trace.next_point():
            probe = await trace.probe()
            if np.isnan(whole.score):
                is_good = case.same(probe.answer, whole.answer)
            else:
                is_good = bool(probe.answer) and case.score(probe.answer) >= whole.score
            if is_good:
                return await trace.stop(probe)
        return await trace.finish()


def oracle(table: OutcomeTable, options: list[Strategy] | None = None) -> Outcomes:
    """By default it chooses among all the modes and all the stops at transitions."""
    if options is None:
        options = [*map(OneMode, table.data.modes)]
        if any(sample.transitions for sample in table.data.traces):
            options.append(_FirstGoodStop())
    best = baseline = table.baseline
    for own in map(table.outcomes, options):
        no_worse = np.where(
            np.isnan(own.score), own.changed == 0, own.score >= baseline.score - 1e-9
        )
        cheaper = table.cost(own) < table.cost(best)
        best = own.where((own.covered > 0) & no_worse & cheaper, best)
    return best
