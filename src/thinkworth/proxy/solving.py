"""Solve one chat request by a strategy, with the code that ``run`` uses, and send its reply."""

import asyncio
import contextlib
import functools

from aiohttp import web

from thinkworth.backends.growing_reply import Reader
from thinkworth.backends.protocol import Request
from thinkworth.proxy import errors
from thinkworth.proxy.chat_reply import ChatReply, stop_name
from thinkworth.proxy.chat_request import ChatRequest
from thinkworth.proxy.deployment import Setup
from thinkworth.proxy.headers import set_headers
from thinkworth.proxy.metered import MeteredBackend
from thinkworth.strategies.live_context import LiveContext, LiveResult, Samples
from thinkworth.strategies.protocol import Strategy
from thinkworth.tasks.spec import DEFAULT_MAX_TOKENS
from thinkworth.thinking.deltas import Show

_STREAM_HEADERS = {"Content-Type": "text/event-stream", "Cache-Control": "no-cache"}


class Solver:
    """Serves one request, and keeps its replies so that a watched one can be examined later."""

    def __init__(
        self,
        chat: ChatRequest,
        setup: Setup,
        backend: MeteredBackend,
        credentials: dict[str, str],
        *,
        sends_sampling: bool,
    ) -> None:
        self.chat, self.prober, self.backend = chat, setup.prober, backend
        self.result: LiveResult | None = None
        self.ended = asyncio.Event()
        """It is set once the upstream has finished or failed, however slowly the client reads."""
        self.samples = Samples(
            functools.partial(_request, chat, setup, credentials, sends_sampling=sends_sampling)
        )
        self._setup = setup

    async def solve(self, strategy: Strategy, show: Show) -> LiveResult:
        reader = Reader(show, self.backend.hold_seconds, bare_answers=self.chat.asks_for_a_box)
        context = LiveContext(
            strategy,
            self.chat.question,
            self.backend,
            self.prober,
            self.samples,
            reader,
            ends_loops=self._setup.ends_loops,
        )
        return await context.solve()

    async def respond(self, request: web.Request, strategy: Strategy) -> web.StreamResponse | None:
        """Return ``None`` if the strategy failed before the client had been sent anything."""
        reply, exchange = ChatReply(self._setup.client.model.name), self.backend.exchange
        solving = asyncio.create_task(self._solve_for_client(strategy, reply))
        solving.add_done_callback(lambda _: reply.has_news.set())
        solving.add_done_callback(lambda _: self.ended.set())
        try:
            await (reply.has_news.wait() if self.chat.streams else solving)
            if solving.done() and not self.result:
                exchange.status = None
                return None
            set_headers(request, mode=exchange.mode, stop=exchange.stop if self.result else None)
            if self.result and not self.chat.streams:
                exchange.status = 200
                return web.Response(body=reply.whole(self.result), content_type="application/json")
            response = web.StreamResponse(headers=_STREAM_HEADERS)
            with contextlib.suppress(ConnectionResetError):
                await response.prepare(request)
                while not solving.done():
                    reply.has_news.clear()
                    await response.write(reply.events())
                    await reply.has_news.wait()
                if self.result:
                    await response.write(reply.last_events(self.result, self.chat.wants_usage))
                elif error := solving.result():
                    await response.write(reply.events() + errors.error_event(error))
                exchange.status = 200 if self.result else 502
            return response
        finally:
            solving.cancel()  # If the client has left, this ends all that is open upstream.

    async def _solve_for_client(self, strategy: Strategy, reply: ChatReply) -> Exception | None:
        """Set ``result``, or return why there is none."""
        try:
            self.result = result = await self.solve(strategy, reply.add)
        except Exception as error:  # A user's own strategy may raise anything.
            errors.log_failure(f"{strategy} failed on a request", error)
            return error
        exchange = self.backend.exchange
        exchange.mode, exchange.cut = result.reply.mode, bool(result.reply.cut)
        exchange.stop = stop_name(result)
        return None


def _request(
    chat: ChatRequest,
    setup: Setup,
    credentials: dict[str, str],
    mode: str,
    number: int,
    *,
    sends_sampling: bool,
) -> Request:
    """The client's settings come first, then those that were measured, then the server's."""
    settings, seed = setup.modes[mode], chat.body.get("seed")
    measured_caps = setup.deployment.measured.max_tokens if sends_sampling else ()
    limit = chat.limit or max(measured_caps, default=None)
    return Request(
        messages=chat.turns(settings.prompt, settings.system),
        mode=settings,
        max_tokens=limit or setup.client.endpoint.facts.context or DEFAULT_MAX_TOKENS,
        capped=limit is not None,
        seed=None if seed is None or seed < 0 else seed + number,
        headers=credentials,
        fields=chat.own_fields(),
        server_sampling=not sends_sampling,
    )
