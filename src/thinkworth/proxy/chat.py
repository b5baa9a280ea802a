"""The chat route: make one decision, and then pass the request through or solve it."""

import asyncio
import contextlib
import logging
import math

import msgspec
from aiohttp import web

from thinkworth.errors import ThinkworthError, choice
from thinkworth.proxy.chat_request import ChatRequest
from thinkworth.proxy.deployment import Setup
from thinkworth.proxy.errors import log_failure
from thinkworth.proxy.forwarding import forward
from thinkworth.proxy.headers import set_headers
from thinkworth.proxy.metered import MeteredBackend
from thinkworth.proxy.metrics import Exchange, Metrics
from thinkworth.proxy.policy import ServingPolicy
from thinkworth.proxy.routing import Choices, decide, fall_back
from thinkworth.proxy.settings import ServerSettings
from thinkworth.proxy.solving import Solver
from thinkworth.proxy.upstreams import Credentials, Upstream
from thinkworth.proxy.watching import Watcher
from thinkworth.records import Mode
from thinkworth.strategies.protocol import Route, Strategy

log = logging.getLogger(__name__)

_MODE, _THRESHOLD = "X-Thinkworth-Mode", "X-Thinkworth-Threshold"


class ChatRoute:
    def __init__(self, settings: ServerSettings, metrics: Metrics) -> None:
        self.watcher = Watcher(metrics, settings.watch_concurrency)
        self._settings, self._metrics = settings, metrics
        self._slow_routing = asyncio.Lock()

    async def serve(
        self,
        request: web.Request,
        chat: ChatRequest,
        policy: ServingPolicy,
        upstream: Upstream,
        credentials: Credentials,
    ) -> web.StreamResponse:
        setup = await upstream.open(policy.deployment, credentials)
        tally, strategy = policy.current, _with_threshold(policy.strategy, request)
        refusal = "server" if setup.refusal else None
        try:
            route = await self.route(strategy, chat.question)
        except Exception as error:  # An encoder's server may be down, or a user's code may raise.
            log_failure(f"{strategy} could not route a request", error)
            route, refusal = None, "error"
        choices = Choices(
            strategy,
            route,
            policy.baseline,
            is_watched=self.watcher.wants(policy),
            chat_modes=setup.chat_modes,
            may_pass_through=not (setup.sends_sampling or setup.ends_loops),
        )
        decision = decide(chat, choices, _own_mode(request, chat, setup), refusal)

        by_strategy, score = decision.chooser == "strategy", route.score if route else None
        taken_by = strategy if by_strategy else None
        set_headers(request, strategy=taken_by, score=score, fallback=decision.fallback)
        self._metrics.note_decision(decision.chooser, decision.fallback)
        if self._settings.log_prompts:
            way = decision.fallback or decision.strategy or decision.mode
            log.info("%s%s %r", way, "" if score is None else f" {score:.4g}", chat.question)

        if decision.strategy:
            backend = MeteredBackend(setup, self._metrics, self._settings.probe_timeout)
            sends_sampling = setup.sends_sampling and decision.chooser != "client"
            solver = Solver(chat, setup, backend, credentials, sends_sampling=sends_sampling)
            if decision.fallback == "holdout":
                self.watcher.watch(policy, solver)
            with self._metrics.recording(backend.exchange) as exchange:
                response = await solver.respond(request, decision.strategy)
            if result := solver.result:
                self._metrics.fallbacks.labels("probe_failed").inc(result.failed_probes)
            if result and by_strategy:
                # A saving that was measured with bare answers says nothing about a worked reply.
                stops = strategy.requires.stops
                is_as_measured = chat.asks_for_a_box or not (stops and stops.close)
                policy.note_reply(tally if is_as_measured else None, exchange.tokens, result)
            if response is not None:
                return response
            # Passed through, the request either works or brings back the upstream's own error.
            decision, by_strategy = fall_back(chat, choices, "error"), False
            self._metrics.fallbacks.labels("error").inc()
            set_headers(
                request, strategy=None, fallback="error", discarded_tokens=exchange.tokens or None
            )

        body = chat.in_mode(setup.modes[decision.mode], upstream.client.endpoint)
        data = msgspec.json.encode((setup.budget_fields if decision.fallback else {}) | body)
        set_headers(request, mode=decision.mode)
        with self._metrics.recording(Exchange(decision.mode)) as exchange:
            response = await forward(
                request, upstream.client, data, credentials, self._settings.timeout, exchange, chat
            )
        if by_strategy:
            policy.note_reply(tally, exchange.tokens, None)
        return response

    async def route(self, strategy: Strategy, question: str) -> Route | None:
        if not strategy.routes_slowly:
            return strategy.route(question)
        async with self._slow_routing:
            return await asyncio.to_thread(strategy.route, question)


def _own_mode(request: web.Request, chat: ChatRequest, setup: Setup) -> Mode | None:
    mode = chat.own_mode(setup.prober.capabilities.family.modes[Mode.SHORT].switch.effort)
    if mode is None and _MODE in request.headers:
        mode = choice(Mode, request.headers[_MODE].lower(), _MODE)
    if mode and mode not in setup.modes:
        raise ThinkworthError(f"this model cannot do {mode} mode")
    return mode


def _with_threshold(strategy: Strategy, request: web.Request) -> Strategy:
    """Apply the threshold header. A strategy that has no threshold ignores it."""
    if _THRESHOLD not in request.headers:
        return strategy
    threshold = math.nan
    with contextlib.suppress(ValueError):
        threshold = float(request.headers[_THRESHOLD])
    if math.isnan(threshold):
        raise ThinkworthError(f"{_THRESHOLD} must be a number")
    with contextlib.suppress(ThinkworthError):
        return strategy.with_threshold(threshold)
    return strategy
