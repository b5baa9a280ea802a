"""The proxy's routes, and its start, its reload on SIGHUP and its shutdown."""

import asyncio
import contextlib
import copy
import functools
import logging
import os
import signal
import threading
import time
from collections.abc import AsyncIterator, Callable, Sequence
from pathlib import Path

from aiohttp import web
from aiohttp.log import server_logger

from thinkworth.backends.http.client import Client
from thinkworth.backends.keys import has_key_in_path
from thinkworth.errors import ThinkworthError
from thinkworth.proxy import access, errors, learn_folder, resuming
from thinkworth.proxy.chat import ChatRoute
from thinkworth.proxy.chat_request import ChatRequest
from thinkworth.proxy.deployment import Deployment
from thinkworth.proxy.forwarding import forward
from thinkworth.proxy.headers import send_headers
from thinkworth.proxy.learn_folder import LearnRecord
from thinkworth.proxy.metrics import Exchange, Metrics
from thinkworth.proxy.policy import ServingPolicy
from thinkworth.proxy.settings import ServerSettings
from thinkworth.proxy.upstreams import Credentials, Upstream, Upstreams
from thinkworth.records import Mode

log = logging.getLogger(__name__)

# They are listed one by one, since servers keep routes that load models under the same prefix.
_OTHER_ROUTES = (
    ("POST", "/v1/completions"),
    ("POST", "/v1/responses"),
    ("POST", "/v1/messages"),
    ("POST", "/v1/messages/count_tokens"),
    ("POST", "/v1/embeddings"),
    ("GET", "/v1/models"),
    ("GET", "/v1/models/{id:.+}"),
)
_DRAIN_SECONDS = 3600
_SECONDS_BETWEEN_SAVES = 1


def run_proxy(
    load: Callable[[], Deployment], clients: Sequence[Client], settings: ServerSettings
) -> None:
    """Serve until SIGTERM or SIGINT. ``load`` is called again for each SIGHUP."""
    key = os.environ.get(access.KEY_VARIABLE, "").strip() or None
    holds_upstream_key = any(client.has_key or has_key_in_path(client.url) for client in clients)
    access.check_exposure(settings.host, key, holds_upstream_key=holds_upstream_key)
    server_logger.addFilter(errors.filter_tracebacks)
    web.run_app(
        Proxy(load, clients, settings, key).application(),
        host=settings.host,
        port=settings.port,
        backlog=1024,
        access_log=None,
        handler_cancellation=True,
        handle_signals=_can_handle_signals(),
        shutdown_timeout=_DRAIN_SECONDS,
        print=lambda banner: log.info("%s", banner.partition("\n")[0].strip("= ")),
    )


class Proxy:
    _policy: ServingPolicy

    def __init__(
        self,
        load: Callable[[], Deployment],
        clients: Sequence[Client],
        settings: ServerSettings,
        key: str | None,
    ) -> None:
        self._load, self._settings, self._key = load, settings, key
        self._metrics = Metrics()
        self._chat_route = ChatRoute(settings, self._metrics)
        self._upstreams = Upstreams(clients, takes_clients_keys=key is None)
        self._record: LearnRecord | None = None

    def application(self) -> web.Application:
        max_body = int(self._settings.max_body_mb * 2**20)
        middlewares = [access.admission(self._key, max_body)]
        app = web.Application(middlewares=middlewares, client_max_size=max_body)
        app.router.add_post("/v1/chat/completions", self._chat)
        for method, path in _OTHER_ROUTES:
            self._metrics.other_requests.labels(path)
            app.router.add_route(method, path, functools.partial(self._other, path))
        app.router.add_get("/health", self._health)
        app.router.add_get("/ready", self._ready)
        app.router.add_get("/metrics", self._report_metrics)
        app.on_response_prepare.append(send_headers)
        app.cleanup_ctx.append(self._lifetime)
        return app

    async def _chat(self, request: web.Request) -> web.StreamResponse:
        chat = ChatRequest(await request.read())
        self._note_weights()
        serve = functools.partial(self._chat_route.serve, request, chat, self._policy)
        return await self._upstreams.serve(request, serve)

    async def _other(self, route: str, request: web.Request) -> web.StreamResponse:
        if ".." in request.path:  # As part of a model's id, this could lead to any other route.
            raise web.HTTPNotFound
        self._metrics.other_requests.labels(route).inc()
        body, silence = await request.read(), self._settings.timeout

        async def serve_at(upstream: Upstream, credentials: Credentials) -> web.StreamResponse:
            return await forward(request, upstream.client, body, credentials, silence, Exchange())

        return await self._upstreams.serve(request, serve_at)

    async def _health(self, _: web.Request) -> web.Response:
        return web.json_response({"status": "ok"})

    async def _ready(self, _: web.Request) -> web.Response:
        count = await self._upstreams.count_ready()
        body = {"status": "ready" if count else "unavailable", "upstreams_up": count}
        return web.json_response(body, status=200 if count else 503)

    async def _report_metrics(self, _: web.Request) -> web.Response:
        for upstream in self._upstreams.all:
            self._metrics.upstream_up.labels(upstream.number).set(upstream.is_up)
        self._metrics.tokens_saved.set(self._policy.saved_tokens)
        if self._record:
            self._metrics.show_learning(self._record.status(), self._policy.watch_share)
        return web.Response(body=self._metrics.text(), content_type="text/plain", charset="utf-8")

    async def _lifetime(self, _: web.Application) -> AsyncIterator[None]:
        async with contextlib.AsyncExitStack() as stack:
            stack.push_async_callback(self._upstreams.close)
            deployment = self._load()
            if folder := deployment.learn:
                stack.enter_context(learn_folder.lock_folder(folder))
                self._record = resuming.open_record(folder, deployment)
            await self._deploy(deployment)
            if folder and self._record:
                learn_folder.write_record(folder, self._record)
                stopping = asyncio.Event()
                saving = asyncio.create_task(_keep_saved(folder, self._record, stopping))
                stack.push_async_callback(asyncio.wait, [saving])
                stack.callback(stopping.set)
            stack.callback(self._chat_route.watcher.close)
            stack.callback(asyncio.create_task(self._reload_on_hangup()).cancel)
            yield

    async def _deploy(self, deployment: Deployment) -> None:
        # Routing one text loads a switcher's encoder, so that no client has to wait for that.
        await self._chat_route.route(deployment.loaded.served, "What is 6 times 7?")
        await self._upstreams.deploy(deployment)
        self._metrics.expect_modes([*Mode, *deployment.mode_names])
        if self._record:
            resuming.apply_settings(self._record, deployment)
        self._policy = ServingPolicy(deployment, self._record)
        self._note_weights()

    def _note_weights(self) -> None:
        if self._record:
            resuming.note_weights(
                self._record, self._policy.deployment, self._upstreams.checkpoints
            )

    async def _reload_on_hangup(self) -> None:
        if not (hasattr(signal, "SIGHUP") and _can_handle_signals()):
            return
        hangup = asyncio.Event()
        asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, hangup.set)
        while await hangup.wait():
            hangup.clear()
            try:
                old, new = self._policy.deployment, await asyncio.to_thread(self._load)
                if (old.measured.model, old.learn) != (new.measured.model, new.learn):
                    raise ThinkworthError("another model or learning folder needs a restart")
                await self._deploy(new)
            except Exception as error:  # A user's own module may raise anything on import.
                # The time keeps the message from being dropped as a repeat.
                when, strategy = time.strftime("%X"), self._policy.strategy
                log.error("the reload failed at %s, so %s stays: %s", when, strategy, error)
            else:
                log.info("reloaded, and serving %s", self._policy.strategy)


async def _keep_saved(folder: Path, record: LearnRecord, stopping: asyncio.Event) -> None:
    """Save the record whenever it has changed, so that a kill loses about a second of it."""
    saved = copy.deepcopy(record)
    while not stopping.is_set():
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(stopping.wait(), _SECONDS_BETWEEN_SAVES)
        if record == saved:
            continue
        snapshot = copy.deepcopy(record)
        try:
            await asyncio.to_thread(learn_folder.write_record, folder, snapshot)
            saved = snapshot
        except OSError as error:
            log.warning("cannot save to %s, and will keep trying: %s", folder, error.strerror)


def _can_handle_signals() -> bool:
    return threading.current_thread() is threading.main_thread()
