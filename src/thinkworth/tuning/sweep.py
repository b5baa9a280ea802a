"""Replay early exit at many settings, without repeating what two settings do alike.

A threshold can stop a trace only at a probe that is more confident than all before it. Settings
that stop a trace at the same such probe, or at the same budget, have the same outcome on it. So the
strategy itself is replayed once for each, and the rest is a look-up.
"""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from thinkworth.strategies.builtin.early_exit import EarlyExit, confidence_of
from thinkworth.switcher.pairs import Floats
from thinkworth.tuning.draws import Draw, Replayer
from thinkworth.tuning.replay import Outcome

_TOKENS = Outcome._fields.index("tokens")


class EarlyExitSweep:
    def __init__(self, replayer: Replayer, draws: Sequence[Draw]) -> None:
        self._replayer, self._draws = replayer, draws
        # Each trace's stops lie in one flat list, and end with one that stands for no stop.
        stops: list[tuple[float, float]] = []
        firsts = []
        for case, start in draws:
            firsts.append(len(stops))
            trace, highest = case.long[start], -math.inf
            for place in trace.transitions:
                if place.probe and confidence_of(place.probe) > highest:
                    highest = confidence_of(place.probe)
                    stops.append((highest, place.tokens))
            stops.append((math.inf, trace.tokens))
        self._firsts = np.array(firsts)
        self._confidence, self._tokens = np.array(stops).T
        self._known: dict[EarlyExit, Floats] = {}

    def outcomes(self, strategy: EarlyExit) -> Floats:
        """Return a row of ``Outcome`` for each draw."""
        threshold = 1e9 if strategy.confidence is None else strategy.confidence
        stop = self._firsts + np.add.reduceat(
            self._confidence <= threshold, self._firsts, dtype=int
        )
        at_budget = self._tokens[stop] >= (strategy.budget or math.inf)
        alike = replace(strategy, confidence=None if strategy.confidence is None else 1)
        outcomes = np.empty((len(stop), len(Outcome._fields)))
        for settings, traces, slots, size in (
            (replace(alike, budget=None), ~at_budget, stop, len(self._tokens)),
            (alike, at_budget, np.arange(len(stop)), len(stop)),
        ):
            if traces.any():
                known = self._known.setdefault(settings, np.full((size, outcomes.shape[1]), np.nan))
                new = np.flatnonzero(traces & np.isnan(known[slots, _TOKENS]))
                draws = [self._draws[at] for at in new.tolist()]
                known[slots[new]] = self._replayer.outcomes(strategy, draws)
                outcomes[traces] = known[slots[traces]]
        return outcomes
