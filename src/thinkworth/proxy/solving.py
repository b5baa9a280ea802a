"""Solve one chat request by a strategy, with the code that ``run`` uses, and send its reply."""

import asyncio
import contextlib
import logging

from aiohttp import web

from thinkworth.backends.growing_reply import Reader
from thinkworth.backends.protocol import Request, SampleError, TransientError
from thinkworth.proxy import errors, headers
from thinkworth.proxy.chat_reply import ChatReply, stop_name
from thinkworth.proxy.chat_request import ChatRequest
from thinkworth.proxy.deployment import Setup
from thinkworth.proxy.metered import MeteredBackend
from thinkworth.records import ThinkworthError
from thinkworth.strategies.live_context import LiveContext, LiveResult, Samples
from thinkworth.strategies.protocol import Strategy
from thinkworth.tasks.spec import DEFAULT_MAX_TOKENS
from thinkworth.thinking.deltas import Show

log = logging.getLogger(__name__)

_STREAM_HEADERS = {"Content-Type": "text/event-stream", "Cache-Control": "no-cache"}


class Solver:
    """It keeps the replies that it has drawn, so a watched request can be solved again."""

    def __init__(
        self,
        chat: ChatRequest,
        setup: Setup,
        backend: MeteredBackend,
        credentials: dict[str, str],
        *,
        context_size: int | None,
        sends_sampling: bool,
    ) -> None:
        self.chat, self.prober, self.backend = chat, setup.prober, backend
        self.result: LiveResult | None = None
        self._setup, self._credentials, self._sends_sampling = setup, credentials, sends_sampling
        self._context_size = context_size
        self._samples = Samples(self.request)

    def request(self, mode: str, number: int) -> Request:
        """The client's settings come first, then those that were measured, then the server's."""
        chat, settings = self.chat, self._setup.modes[mode]
        self.backend.exchange.mode = mode
        measured_caps = self._setup.deployment.settings.max_tokens if self._sends_sampling else ()
        limit = chat.limit or max(measured_caps, default=None)
        seed = chat.body.get("seed")
        return Request(
            messages=chat.turns(settings.prompt, settings.system),
            mode=settings,
            max_tokens=limit or self._context_size or DEFAULT_MAX_TOKENS,
            capped=limit is not None,
            seed=None if seed is None or seed < 0 else seed + number,
            headers=self._credentials,
            fields=chat.own_fields(),
            server_sampling=not self._sends_sampling,
        )

    async def solve(self, strategy: Strategy, show: Show) -> LiveResult:
        reader = Reader(show, self.backend.hold_seconds, bare_answers=self.chat.asks_for_a_box)
        context = LiveContext(self.chat.question, self.backend, self.prober, self._samples, reader)
        return await context.solve(strategy)

    async def respond(
        self, request: web.Request, strategy: Strategy, own_headers: dict[str, str]
    ) -> web.StreamResponse | None:
        """Return ``None`` if the strategy failed before the client had been sent anything."""
        reply = ChatReply(self._setup.deployment.settings.model)
        solving = asyncio.create_task(self._solve_for_client(strategy, reply))
        solving.add_done_callback(lambda _: reply.has_news.set())
        try:
            await (reply.has_news.wait() if self.chat.streams else solving)
            if solving.done() and solving.result():
                return None
            own_headers = own_headers | {headers.MODE: self.backend.exchange.mode}
            if self.result:
                own_headers[headers.STOP] = stop_name(self.result)
            if self.result and not self.chat.streams:
                self.backend.exchange.status = 200
                body = reply.whole(self.result)
                return web.Response(body=body, content_type="application/json", headers=own_headers)
            response = web.StreamResponse(headers=own_headers | _STREAM_HEADERS)
            with contextlib.suppress(ConnectionResetError):
                await response.prepare(request)
                await self._stream(response, reply, solving)
            return response
        finally:
            solving.cancel()  # If the client has left, this ends all that is open upstream.

    async def _solve_for_client(self, strategy: Strategy, reply: ChatReply) -> Exception | None:
        """Set ``result``, or return why there is none."""
        try:
            self.result = result = await self.solve(strategy, reply.add)
        except Exception as error:  # A user's own strategy may raise anything.
            log_failure(f"{strategy} failed on a request", error)
            return error
        exchange = self.backend.exchange
        exchange.mode, exchange.cut = result.reply.mode, bool(result.reply.cut)
        exchange.stop = stop_name(result)
        return None

    async def _stream(
        self,
        response: web.StreamResponse,
        reply: ChatReply,
        solving: asyncio.Task[Exception | None],
    ) -> None:
        while not solving.done():
            reply.has_news.clear()
            await response.write(reply.events())
            await reply.has_news.wait()
        if self.result:
            await response.write(reply.last_events(self.result, with_usage=self.chat.wants_usage))
        elif error := solving.result():
            await response.write(reply.events() + errors.error_event(error))
        self.backend.exchange.status = 200 if self.result else 502


def log_failure(what: str, error: Exception) -> None:
    """Log an error's kind and place. Its words may quote a client's key or prompt."""
    frames = error.__traceback__
    while frames and frames.tb_next:
        frames = frames.tb_next
    if frames and not isinstance(error, TransientError | SampleError | ThinkworthError):
        what += f", at {frames.tb_frame.f_code.co_filename}:{frames.tb_lineno}"
    log.warning("%s: %s", what, type(error).__name__)
