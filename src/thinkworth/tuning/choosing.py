"""Choose the cheapest strategy that keeps a promise.

Each ladder is climbed from its most cautious rung until one fails its test (fixed-sequence testing,
as in Learn then Test, Angelopoulos et al. 2021). However long a ladder is, a wrong pass needs its
first bad rung to pass, so one test's risk covers all of it. The ladders share the risk, and so the
promise survives picking the best of hundreds of settings.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, dropwhile, takewhile
from typing import Any, NamedTuple

import numpy as np

from thinkworth.strategies.goal import Goal
from thinkworth.strategies.protocol import Ladder, Strategy
from thinkworth.switcher.pairs import Floats
from thinkworth.tuning import bounds
from thinkworth.tuning.coverage import Mask
from thinkworth.tuning.rows import RowMaker
from thinkworth.tuning.table import Outcomes

SLICE_FACTOR, MIN_SLICE = 3, 20
"""No group of this many problems or more may show more than this many times the goal."""
MIN_SAVING = 0.02
"""A ladder starts at its first rung that saves this much. Lesser rungs are not worth a test."""
HOPELESS = 0.01
"""A ladder whose first rung is over the goal with all but this confidence gets no risk."""


class Pick(NamedTuple):
    strategy: Strategy
    outcomes: Outcomes


class Chooser:
    """Chooses on some of a table's problems, which are given by position and may repeat."""

    def __init__(self, rows: RowMaker, goal: Goal, problems: Any) -> None:
        self._table, self._goal, self._problems = rows.table, goal, problems
        self._measured = problems[rows.table.measured[problems]]
        self._groups = [group[problems] for group in protected_groups(rows).values()]
        self._risk = 1 - goal.confidence

    def picks(self, ladders: Sequence[Ladder]) -> list[Pick]:
        """Return the best rung of each ladder that has one which meets the goal."""
        if self._losses(self._table.baseline):
            passed = [self._climb(rungs, risk) for rungs, risk in self._with_risks(ladders)]
        else:
            passed = [self._rungs(ladder) for ladder in ladders]
        fitting = ([pick for pick in picks if self.fits(pick.outcomes)] for picks in passed)
        return [min(picks, key=self._rank) for picks in fitting if picks]

    def best(self, picks: Sequence[Pick]) -> Pick | None:
        """Return the best pick, or ``None`` if there is none that is better than the baseline."""
        baseline = Pick(self._table.against, self._table.baseline)
        options = [baseline, *picks] if self.fits(baseline.outcomes) else picks
        best = min(options, key=self._rank, default=baseline)
        return None if best is baseline else best

    def fits(self, outcomes: Outcomes) -> bool:
        budget = self._goal.token_budget
        tokens = outcomes.tokens[self._measured]
        return budget is None or bounds.within_budget(tokens, budget, self._risk)

    def saving(self, outcomes: Outcomes) -> float:
        return 1 - self._cost(outcomes) / max(self._cost(self._table.baseline), 1e-30)

    def problems_needed(self, ladders: Sequence[Ladder]) -> int | None:
        """Return about how many problems it would take for some rung to pass, if any could."""
        counts = []
        for rungs, risk in self._with_risks(ladders):
            first = next(rungs).outcomes
            # A gain on so few problems is no more than luck, so it is not counted on.
            needed = [
                bounds.problems_needed(losses - min(0, losses.mean()), limit, risk)
                for losses, limit in self._losses(first)
            ]
            if all(needed) and self._spares_groups(first):
                counts.append(max(count or 0 for count in needed))
        return min(counts, default=None)

    def _with_risks(self, ladders: Sequence[Ladder]) -> list[tuple[Iterator[Pick], float]]:
        """Share the risk among the ladders that have a chance.

        Leaving out a ladder for its losses would raise the others' chance of a wrong pass, if it
        were a near miss. So only a hopeless one is left out, and the risk shrinks by that margin.
        """
        hopeful = []
        for ladder in ladders:
            if not ladder.weight:
                continue
            rungs = dropwhile(lambda r: self.saving(r.outcomes) < MIN_SAVING, self._rungs(ladder))
            first = next(rungs, None)
            if first and not any(
                bounds.lower_bound(losses, HOPELESS) > limit
                for losses, limit in self._losses(first.outcomes)
            ):
                hopeful.append((chain([first], rungs), ladder.weight))
        total = sum(weight for _, weight in hopeful)
        return [(rungs, self._risk * (1 - HOPELESS) * weight / total) for rungs, weight in hopeful]

    def _rungs(self, ladder: Ladder) -> Iterator[Pick]:
        for strategy in filter(self._table.supports, ladder.rungs):
            yield Pick(strategy, self._table.outcomes(strategy))

    def _climb(self, rungs: Iterator[Pick], risk: float) -> Iterator[Pick]:
        def passes(rung: Pick) -> bool:
            return self._spares_groups(rung.outcomes) and all(
                bounds.upper_bound(losses, risk) <= limit
                for losses, limit in self._losses(rung.outcomes)
            )

        return takewhile(passes, rungs)

    def _spares_groups(self, outcomes: Outcomes) -> bool:
        return all(
            losses[group].mean() <= SLICE_FACTOR * limit + 1e-9
            for losses, limit in self._losses(outcomes)
            for group in self._groups
            if group.any()
        )

    def _losses(self, outcomes: Outcomes) -> list[tuple[Floats, float]]:
        return [(losses[self._problems], limit) for losses, limit in limited(outcomes, self._goal)]

    def _cost(self, outcomes: Outcomes) -> float:
        return float(self._table.cost(outcomes)[self._measured].mean())

    def _rank(self, pick: Pick) -> tuple[float, float]:
        """The cheapest comes first. Under a token budget alone, the least loss does."""
        if self._losses(pick.outcomes):
            return 0, self._cost(pick.outcomes)
        losses = pick.outcomes.worst_loss if self._table.data.has_golds else pick.outcomes.changed
        return round(float(losses[self._problems].mean()), 9), self._cost(pick.outcomes)


def limited(outcomes: Outcomes, goal: Goal) -> list[tuple[Floats, float]]:
    """Return each loss that the goal limits, by problem, with its limit."""
    both = ((outcomes.worst_loss, goal.max_accuracy_loss), (outcomes.changed, goal.max_changed))
    return [(np.nan_to_num(losses, nan=1), limit) for losses, limit in both if limit is not None]


def protected_groups(rows: RowMaker) -> dict[str, Mask]:
    """Return the groups of problems that may not bear the loss for the others, by name."""
    groups = dict(rows.tasks)
    groups |= {f"{rows.by} {value}": mask for value, mask in rows.slices.items()}
    groups = {name: mask for name, mask in groups.items() if mask.sum() >= MIN_SLICE}
    tokens = rows.table.baseline.tokens
    longest = np.zeros(len(tokens), bool)
    longest[np.argsort(-tokens, kind="stable")[: -(-len(tokens) // 5)]] = True
    return groups | {"the fifth with the longest traces": longest}
