"""A long reply that a strategy watches: one that is being generated, or one that is held."""

import asyncio
import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from thinkworth.backends.continuation import Show
from thinkworth.backends.counting import Located
from thinkworth.backends.prober import Place, Prober
from thinkworth.backends.protocol import (
    BrokenStreamError,
    Completion,
    Generator,
    Position,
    Request,
    TooLongError,
)
from thinkworth.records import Probe, ProbeKind, Reply, TraceState
from thinkworth.strategies.ask import Draft, StopPoint, Watch
from thinkworth.strategies.early_exit import concluding_box
from thinkworth.thinking.probing import LONGEST_DOUBT, Doubts

STRIDE = 64
_MAX_BREAKS = 8
_CHARACTERS_A_TOKEN = 4


@dataclass
class Bill:
    replies: list[Reply] = field(default_factory=list)
    probes: int = 0
    probe_tokens: int = 0
    overshoot_tokens: int = 0
    reused_tokens: int = 0
    prompt_tokens: int = 0
    cached_tokens: int | None = None
    stopped_at: StopPoint | None = None

    @property
    def tokens(self) -> int | None:
        counts = [reply.tokens for reply in self.replies if reply.tokens is not None]
        known = len(counts) == len(self.replies)
        return sum(counts) + self.probe_tokens + self.overshoot_tokens if known else None

    def add(self, reply: Reply, *, is_new: bool) -> int:
        """Return the reply's number."""
        self.replies.append(reply)
        self.reused_tokens += reply.reused_tokens if is_new else reply.tokens or 0
        self.add_prompt(reply)
        return len(self.replies) - 1

    def add_prompt(self, reply: Reply) -> None:
        self.prompt_tokens += reply.prompt_tokens or 0
        if reply.cached_tokens is not None:
            self.cached_tokens = (self.cached_tokens or 0) + reply.cached_tokens


class _Watched:
    _point: StopPoint
    _offset: int

    def __init__(
        self, backend: Generator, prober: Prober, request: Request, watch: Watch, bill: Bill
    ) -> None:
        self._backend, self._prober, self._request = backend, prober, request
        self._watch, self._bill = watch, bill
        self._transcript = prober.capabilities.transcript()

    def _at(self, point: StopPoint, offset: int) -> StopPoint:
        self._point, self._offset = point, offset
        return point

    def _concluding_box(self) -> str | None:
        transcript = self._transcript
        wanted = self._watch.close and transcript.closed
        return concluding_box(transcript.text[: transcript.trace_end]) if wanted else None

    async def _ask(self, at: int, *, warm: bool) -> Probe:
        if self._point == "close":
            return Probe(ProbeKind.BUDGET, at, self._concluding_box(), 0)
        trace, kind = self._transcript.text[: self._offset], ProbeKind(self._point)
        probe, reply = await self._prober.ask(
            self._backend, self._request, trace, kind, at, warm=warm
        )
        self._bill.probes += 1
        self._bill.probe_tokens += probe.tokens or 0
        if reply:
            self._bill.add_prompt(reply)
        return probe

    def _stopped(self, reply: Reply, probe: Probe, tokens: int) -> Reply:
        self._bill.stopped_at = self._point
        self._transcript.cut(Position(self._offset, tokens))
        self._transcript.close()
        self._transcript.text += f"\\boxed{{{probe.answer}}}" if probe.answer else ""
        counts = dict.fromkeys(("tokens", "reasoning_tokens", "forced_at"), tokens)
        return replace(
            reply, text=self._transcript.text, reasoning=None, finish_reason="stop", **counts
        )


class GrowingTrace(_Watched):
    """The stream goes on while a probe is asked, unless the probe would have to queue behind it.

    Then the stream is cancelled at each doubt, and continued afterwards. A server on which nothing
    may be cancelled is asked for ``STRIDE`` tokens at a time.
    """

    _limit: int

    def __init__(
        self,
        backend: Generator,
        prober: Prober,
        request: Request,
        watch: Watch,
        bill: Bill,
        show: Show | None,
    ) -> None:
        super().__init__(backend, prober, request, watch, bill)
        self._show, self._doubts = show, Doubts(prober.spacing)
        self._stream: asyncio.Task[Completion] | None = None
        self._news = asyncio.Event()
        self._last: Reply | None = None
        """Of the last request, once there is to be no other."""
        self._tokens = self._counted = self._pieces = self._breaks = 0
        """The tokens of the first ``_counted`` characters, and the pieces heard since."""

    async def next_point(self) -> StopPoint | None:
        transcript, watch = self._transcript, self._watch
        while not transcript.closed or watch.doubts:
            doubts = (
                self._doubts.scan(transcript.text, transcript.trace_end) if watch.doubts else ()
            )
            for offset in doubts:
                self._release(offset)
                if self._prober.capabilities.queues:
                    await self._interrupt()
                return self._at("doubt", offset)
            if transcript.closed or self._last:
                break
            if watch.budget and not self._stream and self._tokens >= watch.budget:
                return self._at("budget", len(transcript.text)) if transcript.thinking else None
            self._release(len(transcript.text) - LONGEST_DOUBT)
            await self._advance(watch.budget, may_stop=watch.doubts or watch.close)
        return self._at("close", transcript.trace_end) if self._concluding_box() else None

    async def probe(self) -> Probe:
        return await self._ask(self._tokens, warm=True)

    async def stop(self, probe: Probe) -> Draft:
        await self._interrupt()
        before = self._tokens
        if self._point != "budget":
            located = await self._locate(self._offset)
            share = self._offset / max(1, len(self._transcript.text))
            before = min(before, located[1][0].tokens if located else round(before * share))
        self._bill.overshoot_tokens += self._tokens - before
        return self._draft(self._stopped(self._reply(), probe, before))

    async def finish(self) -> Draft:
        while not self._last:
            self._release(len(self._transcript.text))
            await self._advance(None, may_stop=False)
        reply, transcript = self._reply(), self._transcript
        if transcript.trace_end:
            located = None if transcript.thinking else await self._locate(transcript.trace_end)
            share = transcript.trace_end / len(transcript.text)
            thought = located[1][0].tokens if located else round(self._tokens * share)
            reply = replace(reply, reasoning_tokens=min(self._tokens, thought))
        return self._draft(reply)

    def cancel(self) -> None:
        if self._stream and not self._stream.cancel():
            self._stream.exception()  # nobody waits for it any longer

    async def _advance(self, budget: int | None, *, may_stop: bool) -> None:
        """Wait for more text. The server keeps the budget, as a cap, so that it is exact."""
        request = self._request
        if self._stream is None:
            self._limit = min(budget or request.max_tokens, request.max_tokens)
            if strides := may_stop and not self._prober.capabilities.cancels:
                self._limit = min(self._limit, self._tokens + STRIDE)
            room = self._limit - self._tokens
            if room <= 0:
                self._last = Reply(*request.key, finish_reason="length")
                return
            text = self._transcript.text
            request = request.after(text, room) if text else replace(request, max_tokens=room)
            self._stream = asyncio.create_task(
                self._stride(request) if strides else self._backend.generate(request, self._hear)
            )
            self._stream.add_done_callback(lambda _: self._news.set())
        if self._stream.done():
            await self._interrupt()
        else:
            await self._news.wait()
            self._news.clear()

    async def _stride(self, request: Request) -> Completion:
        """It is heard only when whole, since only its usage tells whether its prompt fitted."""
        completion = await self._backend.generate(request)
        self._transcript.add_reply(completion.reply, "reasoning")
        return completion

    def _hear(self, field: str, piece: str) -> None:
        self._transcript.add(field, piece)
        self._pieces += 1
        self._news.set()

    async def _interrupt(self) -> None:
        """End the open request, if there is one, and count what it gave."""
        if (stream := self._stream) is None:
            return
        stream.cancel()
        await asyncio.wait([stream])
        self._stream, reply = None, None
        self._transcript.end_request()
        try:
            with contextlib.suppress(asyncio.CancelledError):
                reply = stream.result().reply
        except BrokenStreamError:  # it goes on from where it broke
            if (breaks := self._breaks + 1) > _MAX_BREAKS:
                raise
            self._breaks = breaks
        except TooLongError:  # a trace that has filled the context is cut, and not missing
            if self._pieces or not self._transcript.text:
                raise
            self._last = Reply(*self._request.key, finish_reason="length")
        self._tokens = (
            self._tokens + reply.tokens if reply and reply.tokens else await self._count()
        )
        self._counted, self._pieces = len(self._transcript.text), 0
        if reply:
            self._bill.add_prompt(reply)
            if reply.cut and self._limit == self._watch.budget:
                self._tokens = max(self._tokens, self._limit)
            elif not (reply.cut and reply.tokens and self._limit < self._request.max_tokens):
                self._last = reply

    async def _count(self) -> int:
        """A cancelled stream tells no usage. Most servers send a token a piece."""
        if located := await self._locate(len(self._transcript.text)):
            return located[1][0].tokens
        size = len(self._transcript.text) - self._counted
        by_pieces = size <= 3 * _CHARACTERS_A_TOKEN * self._pieces
        return self._tokens + (self._pieces if by_pieces else size // _CHARACTERS_A_TOKEN)

    async def _locate(self, offset: int) -> Located | None:
        if not (self._prober.capabilities.tokenizes and offset):
            return None
        return await self._backend.locate(
            self._request, self._transcript.text[:offset], [], [offset]
        )

    def _reply(self) -> Reply:
        return Reply(
            *self._request.key,
            text=self._transcript.text,
            finish_reason=self._last.finish_reason if self._last else None,
            tokens=self._tokens,
            token_source="server" if self._last else "stream",
            prompt_trace=TraceState.OPEN
            if self._prober.capabilities.opened
            else TraceState.UNKNOWN,
        )

    def _draft(self, reply: Reply) -> Draft:
        self._release(len(self._transcript.text))
        return Draft(self._bill.add(reply, is_new=True), None)

    def _release(self, offset: int) -> None:
        if self._show:
            self._show(self._transcript, offset)


class FinishedTrace(_Watched):
    """It costs what it would have cost, and only the probes that it lacks are asked."""

    def __init__(
        self,
        backend: Generator,
        prober: Prober,
        request: Request,
        watch: Watch,
        bill: Bill,
        reply: Reply,
        probes: Sequence[Probe],
    ) -> None:
        super().__init__(backend, prober, request, watch, bill)
        self._transcript.add_reply(reply)
        self._held, self._probes = reply, {(probe.kind, probe.at): probe for probe in probes}
        self._places: list[Place] | None = None
        self._tokens = 0

    async def next_point(self) -> StopPoint | None:
        watch, held = self._watch, self._held
        if self._places is None:
            marks = [watch.budget] if watch.budget else []
            places = await self._prober.places(
                self._backend, self._request, held, marks, doubts=watch.doubts
            )
            self._places = sorted(
                places, key=lambda place: (place[1].tokens, place[0] is ProbeKind.DOUBT)
            )
        if self._places:
            kind, (offset, self._tokens) = self._places.pop(0)
            return self._at("doubt" if kind is ProbeKind.DOUBT else "budget", offset)
        if not self._concluding_box():
            return None
        share = self._transcript.trace_end / len(self._transcript.text)
        self._tokens = held.reasoning_tokens or round((held.tokens or 0) * share)
        return self._at("close", self._transcript.trace_end)

    async def probe(self) -> Probe:
        if self._point == "close" or not (
            probe := self._probes.get((ProbeKind(self._point), self._tokens))
        ):
            return await self._ask(self._tokens, warm=self._bill.probes > 0)
        self._bill.probe_tokens += probe.tokens or 0
        self._bill.reused_tokens += probe.tokens or 0
        return probe

    async def stop(self, probe: Probe) -> Draft:
        return Draft(
            self._bill.add(self._stopped(self._held, probe, self._tokens), is_new=False), None
        )

    async def finish(self) -> Draft:
        return Draft(self._bill.add(self._held, is_new=False), None)
