"""The proxy's routes, and the way that each chat request takes.

curl localhost:8100/v1/chat/completions -d '{"messages": [{"role": "user", "content": "2+2?"}]}'
"""

import asyncio
import contextlib
import logging
import math
import random
import time
from collections.abc import AsyncIterator

import msgspec
from aiohttp import web

from thinkworth.backends.http.client import Client
from thinkworth.backends.http.failures import KeyRefusedError
from thinkworth.backends.keys import api_key
from thinkworth.backends.prober import Prober
from thinkworth.backends.protocol import ServerCapabilities, TransientError
from thinkworth.proxy import guards, headers, routing
from thinkworth.proxy.chat_reply import STOPS
from thinkworth.proxy.forwarding import CLIENT_LEFT, forward, passed_back
from thinkworth.proxy.metrics import Metrics
from thinkworth.proxy.relay import Relay, without_key
from thinkworth.proxy.responder import FAULTS, Responder
from thinkworth.proxy.routing import Body
from thinkworth.proxy.samples import ClientSamples, Upstream
from thinkworth.proxy.served import Served
from thinkworth.records import Mode, ThinkworthError, choice
from thinkworth.strategies.ask import Strategy
from thinkworth.strategies.live import check_capabilities
from thinkworth.strategies.one_mode import OneMode, Switched
from thinkworth.thinking.modes import ModeSettings, Overrides, is_built_in, resolve_mode

log = logging.getLogger(__name__)


class Proxy:
    _capabilities: ServerCapabilities
    _modes: dict[str, ModeSettings]
    _raw: set[str]
    """The modes that the chat route cannot do."""

    def __init__(
        self, served: Served, upstream: Client, key: str | None, log_prompts: bool
    ) -> None:
        self._served, self._upstream = served, upstream
        self._key, self._log_prompts = key, log_prompts
        self._metrics = Metrics(served.expected_saving)
        self._responder: Responder | None = None
        self._discovering, self._scoring = asyncio.Lock(), asyncio.Lock()

    def application(self, max_body: int) -> web.Application:
        app = web.Application(
            middlewares=[guards.guard(self._key, max_body)], client_max_size=max_body
        )
        app.router.add_post("/v1/chat/completions", self._chat)
        app.router.add_get("/v1/models", self._models)
        app.router.add_get("/health", self._health)
        app.router.add_get("/metrics", self._report)
        app.cleanup_ctx.append(self._lifetime)
        return app

    async def _lifetime(self, _: web.Application) -> AsyncIterator[None]:
        try:
            try:
                await self._discover({})
            except (TransientError, KeyRefusedError) as error:
                log.warning("%s; it is asked again with the first request", error)
            await self._score("Load any encoder before the first request.")
            yield
        finally:
            if self._responder:
                self._responder.close()
            await self._upstream.close()

    async def _discover(self, credentials: dict[str, str]) -> Responder:
        async with self._discovering:
            if self._responder:
                return self._responder
            served, upstream = self._served, self._upstream
            self._capabilities = capabilities = await upstream.open(credentials)
            check_capabilities(served.strategy, capabilities)
            self._modes = {
                m: resolve_mode(m, capabilities.modes, Overrides(), served.defined)
                for m in served.modes(capabilities)
            }
            opening, routes = upstream.endpoint.opening, upstream.routes(credentials)
            self._raw = {
                m for m, mode in self._modes.items() if (await opening(routes, mode)).suffix
            }
            self._responder = Responder(
                Upstream(upstream, self._metrics),
                Prober(capabilities, served.spacing),
                self._metrics,
            )
            return self._responder

    async def _health(self, _: web.Request) -> web.Response:
        return web.json_response({"status": "ok"})

    async def _report(self, _: web.Request) -> web.Response:
        return web.Response(body=self._metrics.text(), content_type="text/plain", charset="utf-8")

    async def _models(self, request: web.Request) -> web.Response:
        url = f"{self._upstream.url}/models"
        async with self._upstream.session.get(url, headers=self._credentials(request)) as reply:
            body = without_key(await reply.read())
            return web.Response(body=body, status=reply.status, headers=passed_back(reply))

    async def _chat(self, request: web.Request) -> web.StreamResponse:
        try:
            body = msgspec.json.decode(await request.read(), type=dict)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise ThinkworthError(f"the body must be a JSON object: {error}") from None
        question, served = routing.last_user_text(body), self._served
        try:
            responder = self._responder or await self._discover(self._credentials(request))
            score = await self._score(question)
        except ThinkworthError as error:  # not the request's fault
            log.error("%s", error)
            status = error.status if isinstance(error, KeyRefusedError) else 502
            return guards.error_response(status, str(error))

        told = {} if score is None else {headers.SCORE: repr(score)}
        own = routing.own_mode(body, question, self._upstream.endpoint) or _mode_by_header(request)
        strategy = OneMode(own.value) if own else self._strategy_for(request, score)
        reason = "client" if own else served.why_not(body, question)
        if self._log_prompts:
            log.info(
                "%s%s %r", reason or strategy, "" if score is None else f" {score:.4g}", question
            )
        if reason and not own:
            return await self._fall_back(request, body, reason, told)
        if not own and served.guard:
            told[headers.STRATEGY] = str(served.strategy)
        held_out = not own and random.random() < served.holdout
        if isinstance(strategy, OneMode) and not held_out and self._forwards(strategy.mode, body):
            return await self._forward(request, body, strategy.mode, told, by_strategy=not own)
        try:
            return await self._solve(responder, request, body, strategy, told, held_out=held_out)
        except FAULTS as error:  # the baseline either works, or brings the upstream's own error
            log.warning("a request fell back on the baseline: %s", error)
            return await self._fall_back(request, body, "error", told)

    def _strategy_for(self, request: web.Request, score: float | None) -> Strategy:
        strategy = self._served.strategy
        if score is None or not isinstance(strategy, Switched):
            return strategy
        with contextlib.suppress(ValueError):
            threshold = float(request.headers.get(headers.THRESHOLD, strategy.threshold))
            if not math.isnan(threshold):
                return OneMode((Mode.LONG if score >= threshold else Mode.SHORT).value)
        raise ThinkworthError(f"{headers.THRESHOLD} must be a number")

    async def _score(self, question: str) -> float | None:
        if not isinstance(strategy := self._served.strategy, Switched):
            return None
        if strategy.is_quick:
            return strategy.score(question)
        async with self._scoring:
            return await asyncio.to_thread(strategy.score, question)

    def _forwards(self, mode: str, body: Body) -> bool:
        """Whether a mode is one request, whose reply can be passed back as it comes."""
        if mode not in self._modes:
            raise ThinkworthError(f"this model cannot do {mode} mode")
        if mode in self._raw and self._upstream.endpoint.dialect.raw != "completions":
            return not routing.is_plain_text(body)
        return is_built_in(mode) and not self._modes[mode].budget

    async def _fall_back(
        self, request: web.Request, body: Body, reason: str, told: dict[str, str]
    ) -> web.StreamResponse:
        self._metrics.fall_back(reason)
        mode = str(self._served.baseline)
        mode = mode if mode in self._modes and self._forwards(mode, body) else Mode.LONG.value
        told = {k: v for k, v in told.items() if k == headers.SCORE} | {headers.FALL_BACK: reason}
        return await self._forward(request, body, mode, told, by_strategy=False)

    async def _forward(
        self,
        request: web.Request,
        body: Body,
        mode: str,
        told: dict[str, str],
        *,
        by_strategy: bool,
    ) -> web.StreamResponse:
        start, endpoint = time.monotonic(), self._upstream.endpoint
        if mode in self._raw and routing.is_plain_text(body):
            routed = routing.route_raw(body, mode, self._modes[mode], endpoint)
        else:
            mode = Mode.LONG.value if mode in self._raw else mode
            routed = routing.route(body, mode, self._modes[mode], endpoint)
        wants_usage = (body.get("stream_options") or {}).get("include_usage")
        relay = Relay(routed.prefill, wants_usage=bool(wants_usage))
        status, told = CLIENT_LEFT, told | {headers.MODE: mode}
        try:
            with self._metrics.open.track_inprogress():
                response, status = await forward(
                    self._upstream, request, routed, relay, self._credentials(request), told
                )
            return response
        finally:
            self._metrics.record(
                mode, status, relay.tokens, time.monotonic() - start, cut=relay.cut
            )
            self._metrics.spend(relay.tokens * by_strategy)

    async def _solve(
        self,
        responder: Responder,
        request: web.Request,
        body: Body,
        strategy: Strategy,
        told: dict[str, str],
        *,
        held_out: bool,
    ) -> web.StreamResponse:
        start, metrics = time.monotonic(), self._metrics
        samples = ClientSamples(
            body, self._credentials(request), responder.upstream, self._capabilities, self._modes
        )
        told |= {headers.FALL_BACK: "holdout"} if held_out else {}
        try:
            with metrics.open.track_inprogress():
                asked = self._served.baseline if held_out else strategy
                response, solved = await responder.respond(request, body, samples, asked, told)
        except asyncio.CancelledError:
            metrics.record(samples.last_mode, CLIENT_LEFT, 0, time.monotonic() - start, cut=False)
            raise
        tokens, cut = (solved.reply.tokens or 0, bool(solved.reply.cut)) if solved else (0, False)
        metrics.record(
            samples.last_mode, 200 if solved else 502, tokens, time.monotonic() - start, cut=cut
        )
        if solved and held_out:
            responder.shadow(samples, strategy, solved)
        elif solved:
            metrics.spend(tokens, STOPS[solved.stopped_at], solved.probes)
        return response

    def _credentials(self, request: web.Request) -> dict[str, str]:
        """With no key of its own, on either side, the proxy passes the client's on."""
        given = request.headers.get("Authorization")
        return {"Authorization": given} if given and not (self._key or api_key()) else {}


def _mode_by_header(request: web.Request) -> Mode | None:
    given = request.headers.get(headers.MODE)
    return None if given is None else choice(Mode, given.lower(), headers.MODE)
