"""The servers behind the proxy: which are up, which is least busy, and what they hold."""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable, Sequence

from aiohttp import web

from thinkworth.backends.http.client import Client
from thinkworth.backends.http.failures import KeyRefusedError
from thinkworth.backends.protocol import TransientError, checkpoint_change
from thinkworth.proxy import errors
from thinkworth.proxy.access import KEY_HEADERS
from thinkworth.proxy.deployment import Deployment, Setup, fit
from thinkworth.records import ThinkworthError, option

log = logging.getLogger(__name__)

CHECK_EVERY = 10
"""While there is traffic, each upstream is asked for its weights after so many seconds."""

_READY_SECONDS = 5


class Upstream:
    def __init__(self, client: Client, number: int, on_open: Callable[[], None]) -> None:
        self.client, self.number = client, number
        self.setup: Setup | None = None
        """It is ``None`` until the server has been opened, and once it holds other weights."""
        self.checkpoint: dict[str, str] = {}
        self.is_up = True
        self.open_requests = 0
        self._on_open = on_open
        self._opening = asyncio.Lock()
        self._checking: asyncio.Task[None] | None = None
        self._checked_at = time.monotonic()
        self._failed_at = -math.inf

    async def open(self, deployment: Deployment, credentials: dict[str, str]) -> Setup:
        asked_at = time.monotonic()
        async with self._opening:
            if self.setup and self.setup.deployment is deployment:
                return self.setup
            if self._failed_at > asked_at:  # Otherwise each waiting request would time out in turn.
                raise TransientError("it could not be opened")
            return await self._fit(deployment, credentials)

    def use(self, setup: Setup) -> None:
        self.setup, self.checkpoint = setup, setup.prober.capabilities.checkpoint
        self._set_up()
        self._on_open()

    def set_down(self, cause: Exception, credentials: dict[str, str]) -> None:
        if self.is_up:
            self._warn(f"{cause} (at {time.strftime('%X')})", credentials)
            self._checked_at = -math.inf
        self.is_up, self._failed_at = False, time.monotonic()

    def check(self, credentials: dict[str, str]) -> asyncio.Task[None]:
        """Ask whether the server answers, and with the same weights, unless that is being asked."""
        if self._checking is None or self._checking.done():
            self._checked_at = time.monotonic()
            self._checking = asyncio.create_task(self._check(credentials))
        return self._checking

    @property
    def is_due_a_check(self) -> bool:
        return time.monotonic() - self._checked_at > CHECK_EVERY

    async def close(self) -> None:
        if self._checking:
            self._checking.cancel()
        await self.client.close()

    async def _fit(self, deployment: Deployment, credentials: dict[str, str]) -> Setup:
        try:
            setup = await fit(deployment, self.client, credentials)
        except KeyRefusedError:
            raise
        except ThinkworthError as error:  # This is no fault of the client who is waiting.
            raise TransientError(str(error)) from None
        if setup.refusal:
            self._warn(f"{setup.refusal}. Its requests go to the baseline", credentials)
        self.use(setup)
        return setup

    async def _check(self, credentials: dict[str, str]) -> None:
        try:
            checkpoint = await self.client.checkpoint(credentials)
            if checkpoint_change(self.checkpoint, checkpoint):
                self.setup = None
            elif self.setup and not self.is_up:  # It may have come back with other settings.
                async with self._opening:
                    await self._fit(self.setup.deployment, credentials)
        except (KeyRefusedError, TransientError) as error:
            # A server that refuses a client's key, or the lack of one, is up.
            if isinstance(error, TransientError) or self.client.has_key:
                self.set_down(error, credentials)
                return
        self._set_up()

    def _set_up(self) -> None:
        if not self.is_up:
            log.info("upstream %d is up again", self.number)
        self.is_up = True

    def _warn(self, message: str, credentials: dict[str, str]) -> None:
        """A server's error may quote the client's key with which it was asked."""
        for header in credentials.values():
            message = message.replace(header.rpartition(" ")[2] or header, "<key>")
        log.warning("upstream %d: %s", self.number, message)


Serve = Callable[[Upstream, dict[str, str]], Awaitable[web.StreamResponse]]


class Upstreams:
    def __init__(
        self,
        clients: Sequence[Client],
        on_weights: Callable[[list[dict[str, str]]], None],
        *,
        takes_clients_keys: bool,
    ) -> None:
        """``on_weights`` is given the distinct checkpoints whenever a server has been opened."""
        self.all = [Upstream(one, n, self._report_weights) for n, one in enumerate(clients, 1)]
        self._on_weights, self._takes_clients_keys = on_weights, takes_clients_keys

    async def deploy(self, deployment: Deployment) -> None:
        """Fit a deployment to every server that answers, or refuse it and change nothing."""
        fitting = (fit(deployment, upstream.client, {}) for upstream in self.all)
        results = await asyncio.gather(*fitting, return_exceptions=True)
        setups: dict[Upstream, Setup] = {}
        for upstream, result in zip(self.all, results, strict=True):
            if isinstance(result, Setup):
                setups[upstream] = result
            elif isinstance(result, TransientError):
                upstream.set_down(result, {})
            elif not isinstance(result, KeyRefusedError):
                raise result
            elif upstream.client.has_key:
                upstream.set_down(result, {})
        _check_setups(list(setups.values()), same_weights=deployment.same_weights)
        for upstream, setup in setups.items():  # No server's weights may be reported alone.
            upstream.checkpoint = setup.prober.capabilities.checkpoint
        for upstream, setup in setups.items():
            upstream.use(setup)

    async def serve(self, request: web.Request, serve: Serve) -> web.StreamResponse:
        """Serve a request at the least busy server that can be reached."""
        for upstream in self.all:
            if upstream.is_due_a_check:
                upstream.check(self._credentials(upstream, request))
        failure = ""
        for upstream in sorted(self.all, key=lambda one: (not one.is_up, one.open_requests)):
            credentials = self._credentials(upstream, request)
            upstream.open_requests += 1
            try:
                return await serve(upstream, credentials)
            except KeyRefusedError as error:
                return errors.error_response(error.status, "the upstream server refuses the key")
            except (errors.UnreachableError, TransientError) as error:
                upstream.set_down(error, credentials)
                failure = errors.upstream_failure(error)
            finally:
                upstream.open_requests -= 1
        return errors.error_response(502, failure)

    async def count_ready(self) -> int:
        """Ask every server now, and count those that answer in time."""
        checks = {upstream.check({}): upstream for upstream in self.all}
        answered, _ = await asyncio.wait(checks, timeout=_READY_SECONDS)
        return sum(checks[check].is_up for check in answered)

    async def close(self) -> None:
        await asyncio.gather(*(upstream.close() for upstream in self.all))

    def _credentials(self, upstream: Upstream, request: web.Request) -> dict[str, str]:
        """With no key of its own, on either side, the proxy passes the client's on."""
        if upstream.client.has_key or not self._takes_clients_keys:
            return {}
        return {name: request.headers[name] for name in KEY_HEADERS if name in request.headers}

    def _report_weights(self) -> None:
        known = {tuple(sorted(one.checkpoint.items())) for one in self.all if one.checkpoint}
        self._on_weights([dict(checkpoint) for checkpoint in sorted(known)])


def _check_setups(setups: Sequence[Setup], *, same_weights: bool) -> None:
    for setup in setups:
        if setup.refusal:
            raise ThinkworthError(setup.refusal)
        first, own = setups[0].prober.capabilities, setup.prober.capabilities
        if not same_weights and (change := checkpoint_change(first.checkpoint, own.checkpoint)):
            raise ThinkworthError(
                f"a server holds another checkpoint: {change}; if it is a copy, pass "
                f"{option('same_weights', True)}"
            )
