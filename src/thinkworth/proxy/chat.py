"""The chat route: make one decision, and then pass the request through or solve it."""

import asyncio
import contextlib
import logging
import math
import time
from collections.abc import Iterator

import msgspec
from aiohttp import web

from thinkworth.backends.http.endpoint import CHAT
from thinkworth.proxy import headers
from thinkworth.proxy.chat_body import in_mode
from thinkworth.proxy.chat_request import ChatRequest
from thinkworth.proxy.deployment import Setup
from thinkworth.proxy.forwarding import Exchange, forward
from thinkworth.proxy.metered import MeteredBackend
from thinkworth.proxy.metrics import Metrics
from thinkworth.proxy.policy import Policy
from thinkworth.proxy.routing import Choices, Decision, decide, fall_back
from thinkworth.proxy.settings import ServerSettings
from thinkworth.proxy.solving import Solver, log_failure
from thinkworth.proxy.upstreams import Upstream
from thinkworth.proxy.watching import Watcher
from thinkworth.records import Mode, ThinkworthError, choice
from thinkworth.strategies.protocol import Route, Strategy

log = logging.getLogger(__name__)


class ChatRoute:
    def __init__(self, settings: ServerSettings, metrics: Metrics) -> None:
        self.watcher = Watcher(metrics, settings.watch_concurrency)
        self._settings, self._metrics = settings, metrics
        self._slow_routing = asyncio.Lock()

    async def serve(
        self,
        request: web.Request,
        chat: ChatRequest,
        policy: Policy,
        upstream: Upstream,
        credentials: dict[str, str],
    ) -> web.StreamResponse:
        setup = await upstream.open(policy.deployment, credentials)
        own_mode = _own_mode(request, chat, setup)
        strategy = _with_threshold(policy.strategy, request)
        refusal, route = "server" if setup.refusal else None, None
        try:
            route = await self.route(strategy, chat.question)
        except Exception as error:  # An encoder's server may be down, or a user's code may raise.
            log_failure(f"{strategy} could not route a request", error)
            refusal = "error"
        sends_sampling = policy.deployment.sends_sampling
        choices = Choices(strategy, policy.baseline, setup.chat_modes, sends_sampling, refusal)
        decision = decide(chat, choices, own_mode, route, self.watcher.wants(policy))
        own_headers = self._announce(chat, decision, strategy, route)

        if decision.strategy:
            client = upstream.client
            backend = MeteredBackend(
                client,
                self._metrics,
                self._settings.probe_timeout,
                cancels=setup.prober.capabilities.cancels,
            )
            solver = Solver(
                chat,
                setup,
                backend,
                credentials,
                context_size=client.endpoint.stated.context,
                sends_sampling=sends_sampling and decision.chooser != "client",
            )
            response = await self._solve(request, solver, decision, policy, own_headers)
            if response is not None:
                return response
            # The baseline either works, or brings the client the upstream's own error.
            decision = fall_back(chat, choices, "error")
            self._metrics.fallbacks.labels("error").inc()
            own_headers.pop(headers.STRATEGY, None)
            own_headers[headers.FALLBACK] = "error"
            own_headers[headers.DISCARDED_TOKENS] = str(backend.exchange.tokens)

        budget = setup.budget_fields if decision.fallback else {}
        body = in_mode(chat.body, setup.modes[decision.mode], upstream.client.endpoint, budget)
        sending = upstream.client.session.post(
            upstream.client.url + CHAT,
            data=msgspec.json.encode(body),
            headers=credentials | {"Content-Type": "application/json"},
            timeout=self._settings.silence(streams=chat.streams),
        )
        own_headers[headers.MODE] = decision.mode
        with self._recorded(Exchange(decision.mode)) as exchange:
            hide_usage = not chat.wants_usage
            response = await forward(sending, request, own_headers, exchange, hide_usage=hide_usage)
        if decision.chooser == "strategy":
            policy.note_reply(strategy, exchange.tokens, None)
        return response

    async def route(self, strategy: Strategy, question: str) -> Route | None:
        if not strategy.routes_slowly:
            return strategy.route(question)
        async with self._slow_routing:
            return await asyncio.to_thread(strategy.route, question)

    async def _solve(
        self,
        request: web.Request,
        solver: Solver,
        decision: Decision,
        policy: Policy,
        own_headers: dict[str, str],
    ) -> web.StreamResponse | None:
        assert decision.strategy
        ended = self.watcher.watch(policy, solver) if decision.fallback == "holdout" else None
        try:
            with self._recorded(solver.backend.exchange) as exchange:
                response = await solver.respond(request, decision.strategy, own_headers)
                exchange.is_retried = response is None
        finally:
            if ended:
                ended.set()
        if solver.result:
            self._metrics.fallbacks.labels("probe_failed").inc(solver.result.failed_probes)
            if decision.chooser == "strategy":
                policy.note_reply(decision.strategy, exchange.tokens, solver)
        return response

    def _announce(
        self, chat: ChatRequest, decision: Decision, strategy: Strategy, route: Route | None
    ) -> dict[str, str]:
        """Count and log a decision, and return the headers that tell the client of it."""
        own_headers, score = {}, route.score if route else None
        if score is not None:
            own_headers[headers.SCORE] = repr(score)
        if decision.chooser == "strategy":
            own_headers[headers.STRATEGY] = str(strategy).encode("unicode_escape").decode()
        if decision.fallback:
            own_headers[headers.FALLBACK] = decision.fallback
            self._metrics.fallbacks.labels(decision.fallback).inc()
        self._metrics.note_way(decision.fallback or decision.chooser)
        if self._settings.log_prompts:
            way = decision.fallback or decision.strategy or decision.mode
            log.info("%s%s %r", way, "" if score is None else f" {score:.4g}", chat.question)
        return own_headers

    @contextlib.contextmanager
    def _recorded(self, exchange: Exchange) -> Iterator[Exchange]:
        start = time.monotonic()
        self._metrics.open_requests.inc()
        try:
            yield exchange
        finally:
            self._metrics.open_requests.dec()
            self._metrics.record(exchange, time.monotonic() - start)


def _own_mode(request: web.Request, chat: ChatRequest, setup: Setup) -> Mode | None:
    family = setup.prober.capabilities.family
    mode = chat.own_mode(family.modes[Mode.SHORT].switch.effort)
    if mode is None and headers.MODE in request.headers:
        mode = choice(Mode, request.headers[headers.MODE].lower(), headers.MODE)
    if mode and mode not in setup.modes:
        raise ThinkworthError(f"this model cannot do {mode} mode")
    return mode


def _with_threshold(strategy: Strategy, request: web.Request) -> Strategy:
    """Apply the threshold header. A strategy that has no threshold ignores it."""
    if headers.THRESHOLD not in request.headers:
        return strategy
    try:
        threshold = float(request.headers[headers.THRESHOLD])
    except ValueError:
        threshold = math.nan
    if math.isnan(threshold):
        raise ThinkworthError(f"{headers.THRESHOLD} must be a number")
    with contextlib.suppress(ThinkworthError):
        return strategy.with_threshold(threshold)
    return strategy
