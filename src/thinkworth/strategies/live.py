"""Ask a model, for ``run`` and ``serve`` alike, and keep the bill."""

import asyncio
import time
from collections.abc import Awaitable, Sequence
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from thinkworth.analysis.votes import group_answers
from thinkworth.backends.continuation import Show
from thinkworth.backends.prober import Prober
from thinkworth.backends.protocol import Generator, Request, ServerCapabilities
from thinkworth.records import Mode, Probe, Reply, ThinkworthError
from thinkworth.strategies.ask import Draft, StopPoint, Strategy, Trace, Watch
from thinkworth.strategies.early_exit import EarlyExit
from thinkworth.strategies.live_trace import Bill, FinishedTrace, GrowingTrace


class Taken(NamedTuple):
    reply: Reply
    answer: str | None
    is_new: bool


class Samples(Protocol):
    """One problem's samples, by mode and number."""

    def request(self, mode: str, number: int) -> Request: ...

    def held(self, mode: str, number: int) -> tuple[Reply, Sequence[Probe]] | None:
        """A reply that need not be generated, with the probes that it has."""

    async def take(self, mode: str, number: int, show: Show | None) -> Taken:
        """Generate and keep a reply, unless it is held."""


class Solved(NamedTuple):
    reply: Reply
    """The strategy's answer, with the whole bill for its tokens."""
    stopped_at: StopPoint | None
    probes: int


class LiveAsk:
    def __init__(
        self, problem: str, samples: Samples, backend: Generator, prober: Prober, show: Show | None
    ) -> None:
        self.problem = problem
        self._samples, self._backend, self._prober, self._show = samples, backend, prober, show
        self._bill = Bill()
        self._answers: list[str] = []
        self._taken: dict[str, int] = {}
        self._growing: list[GrowingTrace] = []

    async def solve(self, strategy: Strategy, sample: int = 0) -> Solved:
        """Each of a strategy's samples draws on replies of its own."""
        self._taken = {mode: sample * most for mode, most in strategy.needs.items()}
        start, bill = time.monotonic(), self._bill
        try:
            own = bill.replies[(await strategy(self)).number]
        finally:
            for trace in self._growing:
                trace.cancel()
        thought = own.reasoning_tokens
        answer = None if own.tokens is None or thought is None else own.tokens - thought
        reply = replace(
            own,
            tokens=bill.tokens,
            reasoning_tokens=None
            if answer is None or bill.tokens is None
            else bill.tokens - answer,
            prompt_tokens=bill.prompt_tokens or None,
            cached_tokens=bill.cached_tokens,
            seconds=round(time.monotonic() - start, 3),
            reused_tokens=bill.reused_tokens,
            probe_tokens=bill.probe_tokens,
            overshoot_tokens=bill.overshoot_tokens,
        )
        return Solved(reply, bill.stopped_at, bill.probes)

    async def reply(self, mode: str) -> Draft:
        return self._draft(await self._samples.take(mode, self._next(mode), self._show))

    async def drafts(self, mode: str, count: int) -> list[Draft]:
        taking = [self._samples.take(mode, self._next(mode), None) for _ in range(count)]
        return [self._draft(taken) for taken in await _together(taking)]

    def think(self, watch: Watch) -> Trace:
        mode = Mode.LONG.value
        number = self._next(mode)
        request = self._samples.request(mode, number)
        if held := self._samples.held(mode, number):
            return FinishedTrace(self._backend, self._prober, request, watch, self._bill, *held)
        trace = GrowingTrace(self._backend, self._prober, request, watch, self._bill, self._show)
        self._growing.append(trace)
        return trace

    def _next(self, mode: str) -> int:
        self._taken[mode] += 1
        return self._taken[mode] - 1

    def _draft(self, taken: Taken) -> Draft:
        number = self._bill.add(taken.reply, is_new=taken.is_new)
        if taken.answer is None:
            return Draft(number, None)
        self._answers.append(taken.answer)
        return Draft(number, group_answers(self._answers)[-1])


def check_capabilities(strategy: Strategy, capabilities: ServerCapabilities) -> None:
    if isinstance(strategy, EarlyExit) and not (
        capabilities.continues and capabilities.family.thinks
    ):
        raise ThinkworthError(
            f"{strategy} needs a model that thinks, on a server that can continue a trace"
        )


async def _together(work: Sequence[Awaitable[Taken]]) -> list[Taken]:
    """If one fails, the others are cancelled."""
    tasks = [asyncio.ensure_future(one) for one in work]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
