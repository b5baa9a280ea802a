"""A long reply that a strategy watches while the model writes it."""

import asyncio
import contextlib
import time
from collections import deque
from enum import Enum, auto

from msgspec.structs import replace

from thinkworth.backends.growing_reply import SIDE_REQUEST_FAILURES, GrowingReply, Reader
from thinkworth.backends.prober import Prober, failed_probe
from thinkworth.backends.protocol import Generator, Request, SampleError, TransientError
from thinkworth.errors import ThinkworthError
from thinkworth.records import Probe, ProbeKind
from thinkworth.strategies.contract import ENDED_TWICE, NOT_AT_A_POINT
from thinkworth.strategies.ledger import DrawnReply, Ledger
from thinkworth.strategies.protocol import Candidate, StopConditions, StopPoint
from thinkworth.thinking.stop_points import Point, PointFinder
from thinkworth.thinking.transcript import Position, estimate_tokens

_STRIDE, _LOOP_STRIDE = 64, 512
"""The tokens asked for at a time, from a server on which no stream may be cancelled."""
_SEARCH_EVERY = 12
"""A trace is searched and shown once it has grown by so many characters, which saves CPU."""

STOP_POINTS: dict[ProbeKind, StopPoint] = {
    ProbeKind.TRANSITION: "transition",
    ProbeKind.BUDGET: "budget",
    ProbeKind.LOOP: "loop",
    ProbeKind.END: "close",
}


class _State(Enum):
    THINKING = auto()
    """The strategy waits for the next point."""
    AT_POINT = auto()
    """The strategy stands at a point, and may probe or stop there."""
    PAST_LAST_POINT = auto()
    STOPPING = auto()
    """The stream is being cancelled. What it still brings is neither searched nor shown."""
    ENDING = auto()
    """The reply is being written to its end, with or without a stop."""


class GrowingTrace:
    """The stream goes on while a probe is asked, unless the probe would have to queue behind it.

    Points are found as the text arrives, and wait in a queue for the strategy. A reader is shown
    the text up to the first of them, since a stop there takes the rest back.
    """

    def __init__(
        self,
        backend: Generator,
        prober: Prober,
        request: Request,
        conditions: StopConditions,
        ledger: Ledger,
        reader: Reader | None,
    ) -> None:
        self._backend, self._prober, self._request = backend, prober, request
        self._conditions, self._ledger, self._reader = conditions, ledger, reader
        self._reply = GrowingReply(backend, prober.capabilities, request, reader)
        self._transcript = self._reply.transcript
        spacing = prober.spacing if conditions.transitions else None
        self._finder: PointFinder | None = PointFinder(
            self._transcript, spacing, loop=conditions.loop
        )
        self._next_search = 0
        self._state = _State.THINKING
        self._points: deque[Point] = deque()
        """The points that the strategy has yet to pass. It stands at the first."""
        self._followed_to: int | None = 0
        """The characters that the strategy has seen, or ``None`` once it has seen all there are."""
        self._stream: asyncio.Task[None] | None = None
        self._news = asyncio.Event()
        self._timers: list[asyncio.TimerHandle] = []
        self._held_too_long = -1
        """Points up to this offset no longer keep text from the reader."""
        self._probes_stall = False
        """A probe kept the reader waiting in vain, so no more are asked."""
        self._too_late = False
        """The reader has seen the trace end, so it can no longer be stopped."""

    @property
    def text(self) -> str:
        transcript = self._transcript
        if self._followed_to is None:
            return transcript.words
        return transcript.text[transcript.start : transcript.start + self._followed_to]

    async def next_point(self) -> StopPoint | None:
        if self._state is _State.AT_POINT:
            self._points.popleft()
            self._state = _State.THINKING
            self._show()
        budget = self._conditions.budget
        while self._state is _State.THINKING:
            if self._too_late or not (self._points or self._finder):
                self._state = _State.PAST_LAST_POINT
                if not self._has_reached_budget() or self._transcript.closed:
                    self._followed_to = None
            elif self._points:
                self._state, self._followed_to = _State.AT_POINT, self._points[0].offset
                return STOP_POINTS[self._points[0].kind]
            elif self._stream and self._stream.done():
                await self._end_stream()
            elif self._stream:
                await self._wait_for_news()
            elif self._reply.finish_reason or (budget and self._reply.tokens >= budget):
                self._find_last_points()
            else:
                self._start_stream()
        return None

    async def probe(self) -> Probe:
        point = self._current_point()
        if point.kind is ProbeKind.END:
            conclusion = self._prober.scorer.read_conclusion(self._transcript.words)
            return Probe(point.kind, await self._tokens_at(point), conclusion, 0)
        if self._probes_stall:
            return failed_probe(point)
        if self._prober.capabilities.queues:
            await self._interrupt_stream()
        asking = asyncio.create_task(self._ask(point))
        asking.add_done_callback(lambda _: self._news.set())
        try:
            while not (asking.done() or self._too_late):
                await self._wait_for_news()
            probe = asking.result() if asking.done() else failed_probe(point)
        finally:
            asking.cancel()
        self._ledger.probes.append(probe)
        return probe

    async def stop(self, probe: Probe | None = None) -> Candidate:
        if self._current_point().kind is ProbeKind.END:
            return await self.finish()
        if probe is None or probe.failed or not probe.answer:
            return await self._close(None, last_words=None)
        return await self._close(probe, self._prober.scorer.write_conclusion(probe.answer))

    async def answer(self, probe: Probe) -> Candidate:
        if probe.failed or (self._reader and not (self._reader.bare_answers and probe.answer)):
            return await self.stop(probe)
        text = self._prober.scorer.write_answer(probe.answer) if probe.answer else ""
        return await self._close(probe, last_words="", final_text=text)

    async def finish(self) -> Candidate:
        if self._state is _State.ENDING:
            raise ThinkworthError(ENDED_TWICE)
        self._state, self._finder, self._followed_to = _State.ENDING, None, None
        self._points.clear()
        self._show()
        await self._end_stream()
        await self._reply.finish()
        return self._ledger.add(DrawnReply(await self._reply.result()))

    def pause(self) -> None:
        """Cancel the stream of a trace that the strategy has turned away from. It can go on."""
        if self._stream and self._state in (_State.AT_POINT, _State.PAST_LAST_POINT):
            self._stream.cancel()

    async def abandon(self) -> None:
        if self._state is _State.AT_POINT and not self._too_late:
            await self._close(None, last_words="", final_text="")
        elif self._state is not _State.ENDING and self._reply.tokens:
            self._state = _State.STOPPING
            await self._interrupt_stream()
            self._ledger.add(DrawnReply(await self._reply.result()))

    def release(self) -> None:
        """End whatever is open."""
        self._state = _State.ENDING
        for timer in self._timers:
            timer.cancel()
        if self._stream and not self._stream.cancel() and not self._stream.cancelled():
            self._stream.exception()  # Otherwise asyncio would log it as never retrieved.
        self._stream = None  # Its traceback would hold this trace in a reference cycle.

    def _start_stream(self) -> None:
        """The budget is sent as the request's cap, so that the server stops exactly there."""
        conditions = self._conditions
        limit = conditions.budget or self._request.max_tokens
        stops_soon = conditions.transitions or conditions.close
        in_strides = (stops_soon or conditions.loop) and not self._prober.capabilities.cancels
        if in_strides:
            limit = min(limit, self._reply.tokens + (_STRIDE if stops_soon else _LOOP_STRIDE))
        # A stride is not streamed, since only its usage tells if the prompt fitted the context.
        extending = self._reply.extend(limit, streamed=not in_strides, on_text=self._on_text)
        self._stream = asyncio.create_task(extending)
        self._stream.add_done_callback(lambda _: self._news.set())

    async def _end_stream(self) -> None:
        if self._stream and self._stream.cancelling():
            await self._interrupt_stream()
        elif self._stream:
            await self._stream
            self._stream = None

    async def _interrupt_stream(self) -> None:
        if self._stream is None:
            return
        self._stream.cancel()
        await asyncio.wait([self._stream])
        stream, self._stream = self._stream, None
        # If it had failed, the next request takes over from the text that came.
        with contextlib.suppress(asyncio.CancelledError, SampleError, TransientError):
            stream.result()
        await self._reply.count_before(len(self._transcript.text))

    async def _wait_for_news(self) -> None:
        await self._news.wait()
        self._news.clear()

    def _on_text(self) -> None:
        """This runs for every token, so it wakes the strategy only when there is a point."""
        transcript = self._transcript
        if self._finder and transcript.closed:
            self._find_last_points()
        elif self._finder:
            if len(transcript.text) < self._next_search and transcript.thinking:
                return
            self._next_search = len(transcript.text) + _SEARCH_EVERY
            if points := self._finder.find(growing=True):
                self._add_points(points)
        self._show()

    def _find_last_points(self) -> None:
        transcript, conditions = self._transcript, self._conditions
        points = self._finder.find(growing=False) if self._finder else []
        self._finder = None
        if transcript.closed:
            if conditions.close and self._prober.scorer.read_conclusion(transcript.words):
                points.append(Point(ProbeKind.END, len(transcript.words), transcript.tokens))
        elif transcript.thinking and self._has_reached_budget():
            end = len(transcript.text_before(transcript.end)) - transcript.start
            points.append(Point(ProbeKind.BUDGET, max(0, end), transcript.tokens))
        self._add_points(points)

    def _has_reached_budget(self) -> bool:
        budget = self._conditions.budget
        was_cut = self._reply.finish_reason in (None, "length")
        return bool(budget and self._reply.tokens >= budget and was_cut)

    def _add_points(self, points: list[Point]) -> None:
        self._points += points
        self._news.set()
        if points and self._reader:
            loop, wait = asyncio.get_running_loop(), self._reader.hold_seconds
            self._timers.append(loop.call_later(wait, self._stop_holding, points[-1].offset))

    def _stop_holding(self, offset: int) -> None:
        # While a stream is paused for a probe, the reader would gain only a word or two.
        if self._stream or self._transcript.closed or self._reply.finish_reason:
            self._held_too_long = offset
            self._show()

    def _show(self) -> None:
        """Show the reader all the text that no stop can take back."""
        deltas, transcript = self._reply.deltas, self._transcript
        if deltas is None or self._state is _State.STOPPING:
            return
        for point in self._points:
            if point.offset > self._held_too_long:
                deltas.show_until(transcript.start + point.offset)
                return
        if self._finder and transcript.thinking:
            deltas.show_until(self._finder.searched_to)
        else:
            self._reply.show_settled_text()
        if self._points and (transcript.closed or self._reply.finish_reason):
            self._too_late = True
            self._news.set()

    def _current_point(self) -> Point:
        if self._state is not _State.AT_POINT:
            raise ThinkworthError(NOT_AT_A_POINT)
        return self._points[0]

    async def _tokens_at(self, point: Point) -> int:
        transcript = self._transcript
        if point.kind is ProbeKind.BUDGET:
            return point.tokens
        if point.kind is ProbeKind.END:
            return await self._reply.count_before(transcript.final_start)
        return await self._reply.count_before(transcript.start + point.offset)

    async def _ask(self, point: Point) -> Probe:
        trace = self._transcript.text_before(self._transcript.start + point.offset)
        started = time.monotonic()
        try:
            probe, tokens = await asyncio.gather(
                self._prober.probe(self._backend, self._request, trace, point, point.tokens),
                self._tokens_at(point),
            )
        except SIDE_REQUEST_FAILURES:
            if self._reader and time.monotonic() - started > self._reader.hold_seconds:
                self._probes_stall = True
            return failed_probe(point)
        cue = self._prober.scorer.probe_cue
        self._reply.prompts.learn_from(
            trace + cue,
            tokens + estimate_tokens(len(cue)),
            probe.prompt_tokens,
            probe.cached_tokens,
        )
        return replace(probe, at=tokens)

    async def _close(
        self, probe: Probe | None, last_words: str | None, final_text: str | None = None
    ) -> Candidate:
        point, reply, transcript = self._current_point(), self._reply, self._transcript
        if self._too_late:
            return await self.finish()
        self._state, self._finder = _State.STOPPING, None
        await self._interrupt_stream()
        position = Position(transcript.start + point.offset, await self._tokens_at(point))
        shown = reply.deltas.shown if reply.deltas else 0
        if shown > position.offset:  # What was shown cannot be taken back.
            position = Position(shown, transcript.tokens_before(shown))
        position = position._replace(tokens=min(position.tokens, reply.tokens))
        self._ledger.overshoot_tokens += reply.tokens - position.tokens
        self._state = _State.ENDING
        self._points.clear()
        reply.close_at(position, last_words, final_text)
        self._ledger.added_tokens += reply.added_tokens
        await reply.finish()
        return self._ledger.add(DrawnReply(await reply.result(), STOP_POINTS[point.kind], probe))
