"""A long reply that is already held, as a live strategy's trace.

It costs what it would have cost to generate, and only the probes and write-ups that it lacks are
asked for.
"""

from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from thinkworth.backends.growing_reply import GrowingReply
from thinkworth.backends.prober import ProbedTrace, Prober
from thinkworth.backends.protocol import Generator, Request
from thinkworth.backends.replies import reusing
from thinkworth.records import Probe, ProbeKind, Reply, WriteUp
from thinkworth.strategies.finished_trace import Place
from thinkworth.strategies.growing_trace import STOP_POINTS
from thinkworth.strategies.ledger import DrawnReply, Ledger
from thinkworth.strategies.protocol import Candidate, StopConditions
from thinkworth.thinking.stop_points import Point
from thinkworth.thinking.transcript import Position

_KINDS = {point: kind for kind, point in STOP_POINTS.items()}


class HeldReply(NamedTuple):
    reply: Reply
    probes: list[Probe]
    write_ups: list[WriteUp]
    keep: Callable[[Probe | WriteUp], None]
    """Stores a new probe or write-up of this reply."""


class HeldTrace:
    """A ``TraceSource`` that asks the model for any probe or write-up that is not stored."""

    def __init__(
        self, backend: Generator, prober: Prober, request: Request, held: HeldReply, ledger: Ledger
    ) -> None:
        self._backend, self._prober, self._request = backend, prober, request
        self._held, self._ledger = held, ledger
        self._trace = ProbedTrace(prober, backend, request, held.reply, held.probes)

    async def places(self, conditions: StopConditions) -> list[Place]:
        transcript = self._trace.transcript
        points = await self._trace.points(
            transitions=conditions.transitions,
            budgets=[conditions.budget] if conditions.budget else [],
            loop=conditions.loop,
        )
        places = [Place(STOP_POINTS[kind], tokens, None, offset) for kind, offset, tokens in points]
        if conditions.close and transcript.closed:
            words, tokens = transcript.words, transcript.tokens_before(transcript.final_start)
            if answer := self._prober.scorer.read_conclusion(words):
                conclusion = Probe(ProbeKind.END, tokens, answer, 0)
                places.append(Place("close", tokens, conclusion, len(words)))
        return places

    def text_before(self, place: Place | None) -> str:
        return self._trace.transcript.words[: place.offset if place else None]

    async def probe(self, place: Place) -> Probe:
        if place.probe:
            return place.probe
        point = Point(_KINDS[place.point], place.offset or 0, place.tokens)
        if probe := self._trace.known(point):
            self._ledger.reused_probe_tokens += probe.tokens or 0
        else:
            probe = await self._trace.probe(point)
            self._held.keep(probe)
        self._ledger.probes.append(probe)
        return probe

    async def stop(self, place: Place, probe: Probe | None) -> Candidate:
        if place.point == "close":
            return await self.finish()
        answer = None if probe is None or probe.failed else probe.answer or None
        conclusion = answer and self._prober.scorer.write_conclusion(answer)
        growing = self._closed_at(place, conclusion, None)
        closed = await growing.result()
        write_up = self._stored_write_up(place, answer)
        reused_tokens = place.tokens + (write_up.tokens if write_up else 0)
        if write_up is None:
            await growing.finish()
            write_up = _write_up(place, answer, closed, await growing.result())
            self._held.keep(write_up)
        reply = replace(
            closed,
            text=f"{closed.text}{write_up.text}",
            finish_reason=write_up.finish_reason,
            tokens=place.tokens + write_up.tokens,
            prompt_tokens=write_up.prompt_tokens,
            cached_tokens=write_up.cached_tokens,
        )
        reply = replace(self._priced(place, reply), reused_tokens=reused_tokens)
        return self._ledger.add(DrawnReply(reply, place.point, probe if answer else None))

    async def answer(self, place: Place, probe: Probe) -> Candidate:
        if probe.failed:
            return await self.stop(place, probe)
        text = self._prober.scorer.write_answer(probe.answer) if probe.answer else ""
        reply = await self._closed_at(place, "", text).result()
        return self._ledger.add(DrawnReply(self._priced(place, reply), place.point, probe))

    async def finish(self) -> Candidate:
        reply = self._held.reply
        return self._ledger.add(DrawnReply(replace(reply, reused_tokens=reply.tokens or 0)))

    def _closed_at(
        self, place: Place, last_words: str | None, final_text: str | None
    ) -> GrowingReply:
        capabilities = self._prober.capabilities
        growing = GrowingReply(self._backend, capabilities, self._request, start=self._held.reply)
        offset = growing.transcript.start + (place.offset or 0)
        growing.close_at(Position(offset, place.tokens), last_words, final_text)
        return growing

    def _priced(self, place: Place, reply: Reply) -> Reply:
        """Add the cost of the trace. The seconds stay unknown, since its parts were timed apart."""
        return replace(reusing(self._held.reply, place.tokens, reply), seconds=None)

    def _stored_write_up(self, place: Place, answer: str | None) -> WriteUp | None:
        for write_up in reversed(self._held.write_ups):
            stop = (write_up.kind, write_up.at, write_up.concluded_with)
            if stop == (_KINDS[place.point], place.tokens, answer):
                has_room = write_up.at + write_up.tokens < self._request.max_tokens
                return None if write_up.finish_reason == "length" and has_room else write_up
        return None


def _write_up(place: Place, answer: str | None, closed: Reply, whole: Reply) -> WriteUp:
    return WriteUp(
        kind=_KINDS[place.point],
        at=place.tokens,
        text=(whole.text or "").removeprefix(closed.text or ""),
        tokens=max(0, (whole.tokens or 0) - place.tokens),
        finish_reason=whole.finish_reason,
        concluded_with=answer,
        prompt_tokens=whole.prompt_tokens,
        cached_tokens=whole.cached_tokens,
    )
