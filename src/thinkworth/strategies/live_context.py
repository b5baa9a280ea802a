"""The context in which a strategy asks a model, for ``run`` and ``serve`` alike."""

import asyncio
from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from thinkworth.backends.growing_reply import Reader
from thinkworth.backends.prober import Prober
from thinkworth.backends.protocol import Generator, Request, ServerCapabilities
from thinkworth.backends.replies import generate_reply
from thinkworth.errors import ThinkworthError
from thinkworth.records import Mode, Probe, Reply
from thinkworth.scorers.protocol import Scorer
from thinkworth.scorers.replies import answer_of
from thinkworth.strategies.contract import Contract
from thinkworth.strategies.finished_trace import FinishedTrace
from thinkworth.strategies.growing_trace import GrowingTrace
from thinkworth.strategies.held_trace import HeldReply, HeldTrace
from thinkworth.strategies.ledger import DrawnReply, Ledger
from thinkworth.strategies.protocol import (
    AT_TRANSITIONS,
    Candidate,
    StopConditions,
    StopPoint,
    Strategy,
    Trace,
)
from thinkworth.thinking.deltas import Deltas
from thinkworth.thinking.transcript import CONTENT, Transcript


class Samples:
    """One problem's samples, by mode and number. These are held in memory; a run stores its own."""

    def __init__(self, request_for: Callable[[str, int], Request]) -> None:
        self._request_for = request_for
        self._held: dict[tuple[str, int], HeldReply] = {}

    def request(self, mode: str, number: int) -> Request:
        request = self._request_for(mode, number)
        return replace(request, key=request.key._replace(mode=mode, sample=number))

    def held(self, mode: str, number: int) -> HeldReply | None:
        return self._held.get((mode, number))

    async def generate(
        self,
        backend: Generator,
        capabilities: ServerCapabilities,
        mode: str,
        number: int,
        reader: Reader | None,
    ) -> Reply:
        """Generate a sample, and hold it from then on."""
        reply = await generate_reply(backend, capabilities, self.request(mode, number), reader)
        self.hold(reply)
        return reply

    def hold(self, reply: Reply) -> None:
        """Its probes and write-ups are not kept, since no second strategy will ask for them."""
        self._held[reply.mode, reply.sample] = HeldReply(reply, [], [], keep=lambda _: None)

    def answer(self, reply: Reply, scorer: Scorer) -> str | None:
        return answer_of(reply, scorer)


class LiveResult(NamedTuple):
    reply: Reply
    """The reply that the strategy returned, with its own tokens only."""
    answer: str | None
    stopped_at: StopPoint | None
    probe: Probe | None
    """The probe whose answer the trace was stopped with."""
    probes: int
    failed_probes: int
    probe_tokens: int
    overshoot_tokens: int
    tokens: int | None
    """The tokens of all replies and probes, and those that were thrown away."""


class LiveContext:
    def __init__(
        self,
        strategy: Strategy,
        problem: str,
        backend: Generator,
        prober: Prober,
        samples: Samples,
        reader: Reader | None = None,
        *,
        sample: int = 0,
        ends_loops: bool = False,
    ) -> None:
        """Each ``sample`` of a strategy draws on replies that no other one uses.

        With ``ends_loops``, the trace of a single long reply is stopped if it repeats itself.
        """
        self.problem, self._ends_loops = problem, ends_loops
        self.ledger = Ledger(lambda reply: samples.answer(reply, prober.scorer))
        self._backend, self._prober, self._samples, self._reader = backend, prober, samples, reader
        self._contract, self._sample = Contract(strategy), sample
        self._traces: list[GrowingTrace] = []
        self._answers: list[str] = []
        self._draws_one_sample = sum(self._contract.requires.samples.values()) == 1
        self._has_shown = False
        """Whether the reader was shown the reply as it was written."""
        self._trace_field: str | None = None

    async def solve(self) -> LiveResult:
        try:
            candidate = await self._contract.call(self)
        finally:
            for trace in self._traces:
                trace.release()
        ledger = self.ledger
        drawn = ledger.drawn[candidate.number]
        self._show_at_last(drawn)
        return LiveResult(
            drawn.reply,
            candidate.answer,
            drawn.stopped_at,
            drawn.probe,
            probes=len(ledger.probes),
            failed_probes=sum(probe.failed for probe in ledger.probes),
            probe_tokens=ledger.probe_tokens,
            overshoot_tokens=ledger.overshoot_tokens,
            tokens=ledger.tokens,
        )

    async def reply(self, mode: str, *, final: bool = False) -> Candidate:
        number, shown = self._next_number(mode), final or self._draws_one_sample
        if mode != Mode.LONG or not self._ends_loops or self._samples.held(mode, number):
            candidate = self.ledger.add(await self._draw(mode, number, shown=shown))
        else:
            trace = self._start_trace(number, StopConditions(loop=True), shown=shown)
            candidate = await (trace.stop() if await trace.next_point() else trace.finish())
            self._samples.hold(self.ledger.drawn[candidate.number].reply)
        return self._contract.replied(candidate, final=final)

    async def replies(self, mode: str, count: int) -> list[Candidate]:
        numbers = [self._next_number(mode) for _ in range(count)]
        tasks = [asyncio.create_task(self._draw(mode, number, shown=False)) for number in numbers]
        try:
            return [self.ledger.add(drawn) for drawn in await asyncio.gather(*tasks)]
        finally:
            for task in tasks:  # If one has failed, the others are of no use.
                task.cancel()

    def think(self, conditions: StopConditions = AT_TRANSITIONS) -> Trace:
        mode = Mode.LONG.value
        number = self._next_number(mode)
        if self._reader and not self._reader.bare_answers:
            conditions = conditions._replace(close=False)
        if held := self._samples.held(mode, number):
            request = self._samples.request(mode, number)
            source = HeldTrace(self._backend, self._prober, request, held, self.ledger)
            return self._contract.opened(FinishedTrace(source, conditions))
        return self._start_trace(number, conditions, shown=self._draws_one_sample)

    def same(self, a: str | None, b: str | None) -> bool:
        return a is not None and b is not None and self._prober.scorer.same(a, b)

    def group(self, answer: str | None) -> int | None:
        if answer is None:
            return None
        if answer not in self._answers:
            self._answers.append(answer)
        return self._prober.scorer.group(self._answers)[self._answers.index(answer)]

    def any_of(self, candidates: Sequence[Candidate]) -> Candidate:
        return candidates[0]

    def _next_number(self, mode: str) -> int:
        """Take a sample. Open traces are paused meanwhile, since ``replay`` sees none run on."""
        before = self._contract.draw(mode)
        for trace in self._traces:
            trace.pause()
        return self._sample * self._contract.requires.samples[mode] + before

    def _start_trace(self, number: int, conditions: StopConditions, *, shown: bool) -> Trace:
        request = self._samples.request(Mode.LONG.value, number)
        reader = self._reader_for(shown=shown)
        trace = GrowingTrace(self._backend, self._prober, request, conditions, self.ledger, reader)
        self._traces.append(trace)
        return self._contract.opened(trace)

    async def _draw(self, mode: str, number: int, *, shown: bool) -> DrawnReply:
        if held := self._samples.held(mode, number):
            return DrawnReply(replace(held.reply, reused_tokens=held.reply.tokens or 0))
        reader = self._reader_for(shown=shown)
        capabilities = self._prober.capabilities
        reply = await self._samples.generate(self._backend, capabilities, mode, number, reader)
        return DrawnReply(reply)

    def _reader_for(self, *, shown: bool) -> Reader | None:
        """A reply that may not be the one returned is counted for the reader, but not shown."""
        if self._reader is None:
            return None
        if shown and not self._has_shown:
            self._has_shown = True
            return self._reader
        return self._reader._replace(show=self._note_field)

    def _note_field(self, field: str, _: str) -> None:
        if field != CONTENT:
            self._trace_field = field

    def _show_at_last(self, drawn: DrawnReply) -> None:
        """Show the returned reply, unless it was shown as it was written."""
        if self._reader and not self._has_shown:
            capabilities = self._prober.capabilities
            transcript = Transcript.of(drawn.reply, capabilities.family.markers)
            if transcript.end:
                transcript.field = transcript.field or self._trace_field
            Deltas(transcript, self._reader.show).show_until(len(transcript.text))


async def check_server(
    strategy: Strategy, prober: Prober, backend: Generator, request: Request
) -> None:
    """Refuse a model or a server that cannot do a strategy. ``request`` is any in long mode."""
    requires, capabilities = strategy.requires, prober.capabilities
    if requires.stops is None or (strategy.single_mode and not capabilities.continues):
        return
    if not (capabilities.continues and capabilities.family.thinks):
        raise ThinkworthError(
            f"{strategy} needs a model that thinks, on a server that can continue a trace"
        )
    # A probe at a transition fails without log-probabilities, whether or not they are read.
    await prober.check(backend, request, needs_confidence=requires.stops.transitions)
