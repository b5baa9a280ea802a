"""The rules that a strategy is held to. Replay and live share them, so what replays also serves."""

from typing import Protocol, TypeVar

from thinkworth.errors import ThinkworthError
from thinkworth.strategies.protocol import Candidate, Strategy, StrategyContext

NOT_AT_A_POINT = "a strategy can probe or stop a trace only at a point that next_point() just gave"
ENDED_TWICE = "a strategy can end a trace only once, with stop(), answer() or finish()"


class OpenTrace(Protocol):
    async def abandon(self) -> None:
        """Pay for as much as the strategy has seen, unless it has ended the trace itself."""


TraceT = TypeVar("TraceT", bound=OpenTrace)


class Contract:
    """One call of a strategy: what it may draw, what it must return, and what it leaves open."""

    def __init__(self, strategy: Strategy) -> None:
        self.requires = strategy.requires
        self.drawn: dict[str, int] = {}
        """The number of samples that it has drawn, by mode."""
        self._strategy = strategy
        self._traces: list[OpenTrace] = []
        self._finals: list[Candidate] = []

    async def call(self, context: StrategyContext) -> Candidate:
        strategy = self._strategy
        chosen = await strategy(context)
        if not isinstance(chosen, Candidate):
            raise ThinkworthError(f"{strategy} must return one of its replies, not {chosen!r:.60}")
        for final in self._finals:
            if final != chosen:
                raise ThinkworthError(f"{strategy} must return the reply that it drew as final")
        while self._traces:  # A trace that was kept would hold its context in a reference cycle.
            await self._traces.pop().abandon()
        return chosen

    def draw(self, mode: str, count: int = 1) -> int:
        """Take samples of a mode, and return how many had been taken before."""
        before, allowed = self.drawn.get(mode, 0), self.requires.samples.get(mode, 0)
        if before + count > allowed:
            raise ThinkworthError(
                f"{self._strategy} draws {before + count} of {mode} mode's samples, and its "
                f"`requires` declares {allowed}"
            )
        self.drawn[mode] = before + count
        return before

    def opened(self, trace: TraceT) -> TraceT:
        self._traces.append(trace)
        return trace

    def replied(self, candidate: Candidate, *, final: bool) -> Candidate:
        if final:
            self._finals.append(candidate)
        return candidate
