"""The one way to continue a reply, for budgets, raised caps, watched traces and write-ups."""

import asyncio
import time
from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from thinkworth.backends.counting import token_boundary
from thinkworth.backends.prompt_bill import PromptBill
from thinkworth.backends.protocol import (
    Generator,
    Request,
    SampleError,
    ServerCapabilities,
    TooLongError,
    TransientError,
)
from thinkworth.errors import ThinkworthError
from thinkworth.records import Reply, TraceState
from thinkworth.thinking.deltas import Deltas, Show
from thinkworth.thinking.transcript import CONTENT, Position, Transcript, estimate_tokens

SIDE_REQUEST_FAILURES = (SampleError, TransientError, ThinkworthError, TimeoutError)
"""What a probe or a count may raise. None of it is a reason to give up the reply."""

_MAX_BREAKS = 8
_MIN_ROOM = 16
"""If not even this many tokens fit, the context is full."""


class Reader(NamedTuple):
    """A client who receives a reply as it is written.

    Such a reply is counted as OpenAI would count it: its prompt once, and all the words in it.
    """

    show: Show
    hold_seconds: float = 1.0
    """The longest that text is kept from the client while a probe or a count is awaited."""
    bare_answers: bool = False
    """Whether the client may be given a bare answer in place of the model's usual reply."""


class GrowingReply:
    """A reply that is written over several requests, each of which continues the text so far."""

    def __init__(
        self,
        backend: Generator,
        capabilities: ServerCapabilities,
        request: Request,
        reader: Reader | None = None,
        start: Reply | None = None,
    ) -> None:
        """``start`` is a stored reply to go on from."""
        self._backend, self._capabilities, self._reader = backend, capabilities, reader
        if capabilities.continues and request.mode.budget:
            request = replace(request, mode=replace(request.mode, budget=None))
        if reader:
            request = replace(request, render_seconds=reader.hold_seconds)
        self._request, self._cap = request, request.max_tokens
        markers = capabilities.family.markers
        opened = False if request.mode.thinks is False else capabilities.opened
        self.transcript = (
            Transcript.of(start, markers, opened) if start else Transcript(markers, opened)
        )
        self.deltas = Deltas(self.transcript, reader.show) if reader else None
        self.prompts = PromptBill()
        self.finish_reason: str | None = None
        self.added_tokens = 0
        """Those of a reader's tokens that close the trace, and that the model did not write."""
        self._counts_stall = False
        """A count kept the reader waiting in vain, so the rest are estimated."""
        self._forced_at = start.forced_at if start else None
        self._thinking_tokens = start.reasoning_tokens if start and self.transcript.closed else None
        self._prompt_trace = TraceState.OPEN if opened else TraceState.UNKNOWN
        self._completed: list[Reply] = []
        self._is_exact = not start or start.tokens is not None
        self._breaks = 0
        self._start_time = time.monotonic()
        if start:
            self._prompt_trace = start.prompt_trace
            self.prompts.set_prompt_tokens(start.prompt_tokens)

    @property
    def tokens(self) -> int:
        return self.transcript.tokens

    async def write_until(self, limit: int) -> None:
        """Go on until the reply has ended, or has ``limit`` tokens."""
        while self.finish_reason is None and self.tokens < limit:
            await self.extend(limit, streamed=self._reader is not None)

    async def finish(self) -> None:
        while self.finish_reason is None:
            await self.extend(self._cap, streamed=self._reader is not None)

    async def extend(
        self, limit: int, *, streamed: bool, on_text: Callable[[], None] | None = None
    ) -> None:
        """Send one request for more text. If it is cancelled, the text that came is kept.

        ``on_text`` is called whenever the text has grown, and must then show it to any reader.
        """
        transcript, limit = self.transcript, min(limit, self._cap)
        on_text = on_text or self.show_settled_text

        def hear(field: str, piece: str) -> None:
            if not transcript.text:
                piece = self._request.mode.switch.prefill + piece
            transcript.add(field, piece)
            on_text()

        prefix, before = transcript.text, transcript.tokens
        if before >= self._cap:
            self.finish_reason = "length"
            return
        request = self._request
        if prefix or before or limit < self._cap:
            request = request.after(prefix, limit - before)
        try:
            reply = (await self._backend.generate(request, hear if streamed else None)).reply
        except TooLongError:
            if transcript.text != prefix or not (self._completed or self.prompts.interrupted):
                raise
            if not self._request.capped and limit - before > _MIN_ROOM:
                # The reply may fill the context, but some servers refuse a cap that would pass it.
                await self.extend((before + limit) // 2, streamed=streamed, on_text=on_text)
            else:  # The reply has filled the context, so it is cut and not missing.
                self.finish_reason = "length"
            return
        except (asyncio.CancelledError, SampleError, TransientError) as error:
            transcript.end_request()
            if transcript.text == prefix:
                raise
            self.prompts.interrupted.append(before)
            if isinstance(error, asyncio.CancelledError) or not self._may_go_on_after_a_break():
                raise
            await self.count_before(len(transcript.text))
            return
        if streamed:
            transcript.end_request()
        else:
            transcript.add_reply(reply, "reasoning")
        await self._add_usage(request, reply, before)
        on_text()

    def close_at(
        self, position: Position, last_words: str | None, final_text: str | None = None
    ) -> None:
        """End the trace at a position. Without ``last_words``, it ends as its makers advise.

        With ``final_text`` the reply is then complete. Otherwise ``finish`` lets the model write.
        """
        transcript = self.transcript
        if last_words is None:
            last_words = self._capabilities.family.cutoff
        transcript.cut(position)
        tokens = position.tokens
        if self._reader:
            added = last_words + transcript.markers.closing + (final_text or "")
            tokens += estimate_tokens(len(added))
            if tokens >= self._cap:  # The words would pass the client's limit.
                self.finish_reason = "length"
                return
            self.added_tokens = tokens - position.tokens
        transcript.close(last_words)
        transcript.add(CONTENT, final_text or "")
        transcript.note_count(len(transcript.text), tokens)
        self._forced_at = self._thinking_tokens = position.tokens
        self.finish_reason = None if final_text is None else "stop"
        self.show_settled_text()

    def show_settled_text(self) -> None:
        if self.deltas:
            transcript = self.transcript
            settled = transcript.settled_end if transcript.thinking else len(transcript.text)
            self.deltas.show_until(settled)

    async def count_before(self, offset: int) -> int:
        """Return the tokens before an offset. They are estimated if they cannot be counted."""
        transcript = self.transcript
        end = token_boundary(transcript.text, offset)
        known = transcript.last_count(end)
        if known.offset == end:
            return known.tokens
        estimate = transcript.tokens_before(end)
        counted = await self._count(transcript.text[known.offset : end])
        tokens = estimate if counted is None else known.tokens + counted
        if transcript.last_count(end).offset < end:  # The server's usage may have come meanwhile.
            transcript.note_count(end, tokens)
        return tokens

    async def result(self) -> Reply:
        """Return the reply. A reader has then been shown all of it."""
        transcript = self.transcript
        if self.deltas:
            self.deltas.show_until(len(transcript.text))
        thinking, _ = await asyncio.gather(self._count_thinking(), self.prompts.settle(self._count))
        prompt_tokens, cached_tokens = self.prompts.once() if self._reader else self.prompts.total()
        return Reply(
            *self._request.key,
            text=transcript.text,
            finish_reason=self.finish_reason,
            tokens=self.tokens if self._is_exact or self._reader else None,
            reasoning_tokens=thinking,
            token_source=self._completed[-1].token_source if self._completed else "stream",
            prompt_trace=self._prompt_trace,
            prompt_tokens=prompt_tokens,
            cached_tokens=cached_tokens,
            seconds=round(time.monotonic() - self._start_time, 3),
            forced_at=self._forced_at,
        )

    def _may_go_on_after_a_break(self) -> bool:
        self._breaks += 1
        return self._capabilities.continues and self._breaks <= _MAX_BREAKS

    async def _add_usage(self, request: Request, reply: Reply, before: int) -> None:
        transcript, room = self.transcript, request.max_tokens
        was_limited = before + room < self._cap
        if was_limited and (reply.tokens or 0) > room + 1:
            raise ThinkworthError(
                f"the server wrote {reply.tokens} tokens under a cap of {room}, so it cannot keep "
                "a thinking budget"
            )
        self._completed.append(reply)
        if reply.cut and not transcript.text and request.mode.thinks:
            transcript.add("reasoning", "")  # All that came was the opener, which a parser took.
            transcript.end_request()
        if not request.prefix:
            self._prompt_trace = reply.prompt_trace
        self.prompts.add(request.prefix, before, reply.prompt_tokens, reply.cached_tokens)
        made_progress = reply.tokens or transcript.text != request.prefix
        if not (reply.cut and was_limited and made_progress):
            self.finish_reason = reply.finish_reason
        if reply.tokens is not None or reply.cut:
            generated = room if reply.tokens is None else reply.tokens
            transcript.note_count(len(transcript.text), before + generated)
        else:
            self._is_exact &= self._capabilities.tokenizes
            await self.count_before(len(transcript.text))

    async def _count_thinking(self) -> int | None:
        transcript = self.transcript
        if self._thinking_tokens is not None:
            return self._thinking_tokens
        if transcript.thinking and self._capabilities.family.thinks:
            return self.tokens
        if transcript.closed:
            final = await self._count(transcript.text[transcript.final_start :].strip())
            if final is not None:
                return max(0, self.tokens - final)
        last = self._completed[-1] if self._completed else None
        if last and last.reasoning_tokens and last.tokens:
            return self.tokens - (last.tokens - last.reasoning_tokens)
        return None

    async def _count(self, text: str) -> int | None:
        if self._counts_stall or not self._capabilities.tokenizes:
            return None
        try:
            async with asyncio.timeout(self._reader.hold_seconds if self._reader else None):
                return await self._backend.count(self._request, text)
        except SIDE_REQUEST_FAILURES as error:
            self._counts_stall = isinstance(error, TimeoutError)
            return None
