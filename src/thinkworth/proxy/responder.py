"""Serve a request by a strategy that takes more than one plain upstream request."""

import asyncio
import contextlib
import logging

import msgspec
from aiohttp import web

from thinkworth.analysis.votes import agree
from thinkworth.backends.prober import Prober
from thinkworth.backends.protocol import SampleError, TransientError
from thinkworth.proxy import guards, headers
from thinkworth.proxy.chat_reply import STOPS, ChatReply
from thinkworth.proxy.metrics import Metrics
from thinkworth.proxy.routing import Body
from thinkworth.proxy.samples import ClientSamples, Upstream, answer_of
from thinkworth.records import ThinkworthError
from thinkworth.strategies.ask import Strategy
from thinkworth.strategies.live import LiveAsk, Solved

log = logging.getLogger(__name__)

FAULTS = (TransientError, SampleError, ThinkworthError)


class Responder:
    def __init__(self, upstream: Upstream, prober: Prober, metrics: Metrics) -> None:
        self.upstream, self._prober, self._metrics = upstream, prober, metrics
        self._shadows: set[asyncio.Task[None]] = set()

    async def respond(
        self,
        request: web.Request,
        body: Body,
        samples: ClientSamples,
        strategy: Strategy,
        told: dict[str, str],
    ) -> tuple[web.StreamResponse, Solved | None]:
        """It raises one of ``FAULTS`` only while the client has been sent nothing."""
        reply = ChatReply(self.upstream.client.model.name)
        ask = LiveAsk("", samples, self.upstream, self._prober, reply.show)
        solving = asyncio.create_task(ask.solve(strategy))
        solving.add_done_callback(lambda _: reply.news.set())
        try:
            while body.get("stream") and not (reply.deltas or solving.done()):
                await reply.news.wait()
                reply.news.clear()
            if not reply.deltas or solving.done():
                solved = await solving
                reply.end(self._prober.capabilities.transcript(solved.reply))
                told[headers.STOP] = STOPS[solved.stopped_at]
            told[headers.MODE] = samples.last_mode
            if not body.get("stream"):
                data = reply.whole(solved)
                return web.Response(
                    body=data, content_type="application/json", headers=told
                ), solved
            response = web.StreamResponse(headers=told | headers.OF_A_STREAM)
            with contextlib.suppress(ConnectionResetError):
                await response.prepare(request)
                return response, await self._stream(response, reply, solving, body)
            return response, None
        finally:
            solving.cancel()  # if the client left, this ends all that is open upstream

    def shadow(self, samples: ClientSamples, strategy: Strategy, baseline: Solved) -> None:
        """After a held-out request, see what the strategy would have made of the same replies."""
        task = asyncio.create_task(self._compare(samples, strategy, baseline))
        self._shadows.add(task)
        task.add_done_callback(self._shadows.discard)

    def close(self) -> None:
        for task in self._shadows:
            task.cancel()

    async def _stream(
        self,
        response: web.StreamResponse,
        reply: ChatReply,
        solving: "asyncio.Task[Solved]",
        body: Body,
    ) -> Solved | None:
        while not solving.done():
            if events := reply.events():
                await response.write(events)
            await reply.news.wait()
            reply.news.clear()
        try:
            solved = solving.result()
        except FAULTS as error:
            event = msgspec.json.encode(guards.error_body(502, guards.upstream_fault(error)))
            await response.write(reply.events() + b"data: %b\n\n" % event)
            return None
        reply.end(self._prober.capabilities.transcript(solved.reply))
        usage = bool((body.get("stream_options") or {}).get("include_usage"))
        await response.write(reply.last_events(solved, usage=usage))
        return solved

    async def _compare(self, samples: ClientSamples, strategy: Strategy, baseline: Solved) -> None:
        try:
            own = (
                await LiveAsk("", samples, self.upstream, self._prober, None).solve(strategy)
            ).reply
        except FAULTS as error:
            log.warning("a held-out request could not be compared: %s", error)
            return
        answers = answer_of(own), answer_of(baseline.reply)
        differs = answers != (None, None) and not agree(*answers)
        spent = (own.tokens or 0) - own.reused_tokens
        self._metrics.hold_out(differs, baseline.reply.tokens or 0, own.tokens or 0, spent)
