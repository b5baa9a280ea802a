"""Stop thinking when a probe is confident, at a budget, or when the trace loops."""

import re
from statistics import median_low
from typing import Self

from thinkworth.records import Mode, Probe
from thinkworth.strategies.protocol import (
    Candidate,
    Ladder,
    Requirements,
    RunFacts,
    StopConditions,
    Strategy,
    StrategyContext,
)
from thinkworth.strategies.spelling import fraction, whole_number

THRESHOLDS = (
    # Useful thresholds crowd near 1, so 1 - T grows by a constant factor, from 1e-7 to 0.1.
    *(round(1 - float(f"{10 ** (-step / 8):.2g}"), 9) for step in range(56, 7, -1)),
    *(step / 100 for step in range(85, 5, -5)),
)
"""The confidence thresholds that are tried, from the most cautious to the boldest."""

_ROUND_THRESHOLDS = (
    *(0.999999, 0.99999, 0.9999, 0.9995, 0.999, 0.998, 0.995),
    *(0.99, 0.98, 0.95, 0.9, 0.8, 0.5),
)
_MAX_BUDGET = 10**8
_PARTS = ("confidence", "budget", "loop", "skip_write_up")


class EarlyExit(Strategy, frozen=True):
    name = "early_exit"
    spelling = "confidence=T, budget=N, loop, skip_write_up, any of those joined by +"

    confidence: float | None = None
    budget: int | None = None
    loop: bool = False
    skip_write_up: bool = False
    """Reply with the bare answer: the probe's, or the one on which a finished trace ends."""

    async def __call__(self, context: StrategyContext) -> Candidate:
        trace = context.think(self._conditions)
        while point := await trace.next_point():
            if point != "transition" and not self.skip_write_up:
                return await trace.stop()
            probe = await trace.probe()
            if point == "transition" and confidence_of(probe) <= (self.confidence or 0):
                continue
            if self.skip_write_up and not probe.failed:
                return await trace.answer(probe)
            return await trace.stop(probe)
        return await trace.finish()

    def __str__(self) -> str:
        parts = []
        if self.confidence is not None:
            parts.append(f"confidence={self.confidence!r}".removesuffix(".0"))
        if self.budget:
            parts.append(f"budget={self.budget}")
        if self.loop:
            parts.append("loop")
        if self.skip_write_up:
            parts.append("skip_write_up")
        return "+".join(parts)

    @property
    def description(self) -> str:
        stops = []
        if self.confidence is not None:
            stops.append(f"once a probe's answer is over {self.confidence * 100:.7g}% sure")
        if self.budget:
            stops.append(f"at {self.budget:,} tokens")
        if self.loop:
            stops.append("when the trace repeats itself")
        if not stops:
            return "Answer with the trace's own conclusion, and skip the worked reply."
        then = "give the bare answer" if self.skip_write_up else "write the usual reply"
        return f"Stop thinking {' or '.join(stops)}, and {then}."

    @property
    def requires(self) -> Requirements:
        return Requirements(
            {Mode.LONG.value: 1}, self._conditions, confidence=self.confidence is not None
        )

    @property
    def single_mode(self) -> str | None:
        return f"budget_{self.budget}" if self == EarlyExit(budget=self.budget) else None

    @property
    def _conditions(self) -> StopConditions:
        return StopConditions(
            self.confidence is not None, self.budget, self.loop, close=self.skip_write_up
        )

    @classmethod
    def parse(cls, text: str) -> Self | None:
        if mode := re.fullmatch(r"budget_([1-9][0-9]{0,7})", text):
            return cls(budget=int(mode[1]))
        parts = [part.partition("=") for part in text.split("+")]
        values = {name: value for name, _, value in parts}
        if values.keys() - set(_PARTS) or values.get("loop") or values.get("skip_write_up"):
            return None
        if len(values) < len(parts):
            raise ValueError("a part is repeated")
        return cls(
            fraction(values["confidence"], "T") if "confidence" in values else None,
            whole_number(values["budget"], 1, _MAX_BUDGET) if "budget" in values else None,
            loop="loop" in values,
            skip_write_up="skip_write_up" in values,
        )

    @classmethod
    def ladders(cls, run: RunFacts) -> list[Ladder]:
        def tuned(confidence: float | None, budget: int | None) -> Strategy:
            """What ``tune`` saves also ends a loop, wherever the run lets that be measured."""
            return cls(confidence, budget, run.has_text, run.answer_only)

        def plain(confidence: float | None, budget: int | None) -> Strategy:
            return cls(confidence, budget, skip_write_up=run.answer_only)

        # On every model measured, a threshold saves the most for a given loss, so it takes most
        # of the risk.
        thresholds = [tuned(threshold, None) for threshold in THRESHOLDS]
        shown = [plain(threshold, None) for threshold in _ROUND_THRESHOLDS]
        ladders = [
            Ladder("confidence", thresholds, weight=4, shown=shown),
            Ladder("budget", [plain(None, budget) for budget in run.budgets]),
        ]
        if run.has_text:
            ladders.append(Ladder("loop", [tuned(None, None)]))
        if run.answer_only:
            ladders.append(Ladder("skip_write_up", [cls(skip_write_up=True)]))
        for budget in run.budgets:
            rungs = [tuned(threshold, budget) for threshold in _ROUND_THRESHOLDS]
            shown = []
            if budget == median_low(run.budgets):
                shown = [plain(threshold, budget) for threshold in _ROUND_THRESHOLDS]
            ladders.append(Ladder(f"confidence+budget={budget}", rungs, weight=0, shown=shown))
        return ladders


def confidence_of(probe: Probe) -> float:
    """Return the confidence that is held against the threshold. No answer passes no threshold."""
    if probe.failed or not probe.answer or probe.confidence is None:
        return -1
    return probe.confidence
