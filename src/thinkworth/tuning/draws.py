"""Replay a strategy and its baseline on the same draws of each problem's samples."""

from collections.abc import Iterable, Sequence

import numpy as np

from thinkworth.backends.blocking import run_blocking
from thinkworth.strategies.protocol import Strategy
from thinkworth.switcher.pairs import Floats
from thinkworth.tuning.replay import Outcome, ReplayContext
from thinkworth.tuning.samples import Case, Sample

MIN_STARTS = 16
"""A strategy that draws several samples is replayed from this many starts, or enough to use all."""

Draw = tuple[Case, int]
"""A problem, and the sample from which a strategy starts to draw."""


class Replayer:
    def __init__(self, baseline: Strategy) -> None:
        self._baseline = baseline
        self._baseline_replies: dict[Draw, Sample] = {}

    def outcomes(self, strategy: Strategy, draws: Iterable[Draw]) -> Floats:
        """Return a row of ``Outcome`` for each draw."""

        async def replay() -> list[Outcome]:
            return [await self.outcome(strategy, draw) for draw in draws]

        return np.array(run_blocking(replay()), float).reshape(-1, len(Outcome._fields))

    async def outcome(self, strategy: Strategy, draw: Draw) -> Outcome:
        return await ReplayContext(strategy, *draw).outcome(await self.baseline_reply(draw))

    async def baseline_reply(self, draw: Draw) -> Sample:
        if draw not in self._baseline_replies:
            self._baseline_replies[draw] = await ReplayContext(self._baseline, *draw).solve()
        return self._baseline_replies[draw]


def draws_of(cases: Sequence[Case], strategy: Strategy) -> tuple[list[Draw], list[int]]:
    """Return the draws that a strategy is averaged over, and how many each problem has."""
    wanted = strategy.requires.samples
    draws, counts = [], []
    for case in cases:
        held = count = max(len(case.samples[mode]) for mode in wanted)
        if len(wanted) == 1:
            count = min(held, max(MIN_STARTS, -(-held // max(wanted.values()))))
        draws += [(case, number * held // count) for number in range(count)]
        counts.append(count)
    return draws, counts
