"""The servers behind the proxy: which are up, which is least busy, and what they hold."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence

from aiohttp import web

from thinkworth.backends.http.client import Client
from thinkworth.backends.http.failures import KeyRefusedError
from thinkworth.backends.protocol import TransientError, check_same_checkpoint, checkpoint_change
from thinkworth.errors import ThinkworthError
from thinkworth.proxy import errors
from thinkworth.proxy.access import KEY_HEADERS
from thinkworth.proxy.deployment import Deployment, Setup, set_up

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_CHECKS = 10
_READY_SECONDS = 5

Credentials = dict[str, str]
"""The headers that hold a client's own key, where that is passed on."""


class Upstream:
    """One server, which is opened when it is first needed if it was down at the start."""

    def __init__(self, client: Client, number: int) -> None:
        self.client, self.number = client, number
        self.setup: Setup | None = None
        """It is ``None`` until the server has been opened, and once it holds other weights."""
        self.checkpoint: dict[str, str] = {}
        self.is_up = True
        self.open_requests = 0
        self.checked_at = time.monotonic()
        self.checking: asyncio.Task[None] | None = None
        self._opening = asyncio.Lock()

    async def open(self, deployment: Deployment, credentials: Credentials) -> Setup:
        if self.setup and self.setup.deployment is deployment:
            return self.setup
        async with self._opening:
            if self.setup and self.setup.deployment is deployment:  # Another request opened it.
                return self.setup
            try:
                setup = await set_up(deployment, self.client, credentials)
            except KeyRefusedError:
                raise
            except ThinkworthError as error:  # This is no fault of the client who is waiting.
                raise TransientError(str(error)) from None
            if setup.refusal:
                self._warn(f"{setup.refusal}. Its requests go to the baseline", credentials)
            self.use(setup)
            return setup

    def use(self, setup: Setup) -> None:
        self.setup, self.checkpoint = setup, setup.prober.capabilities.checkpoint
        self.is_up = True

    def note_failure(self, error: Exception, credentials: Credentials) -> None:
        # A server that refuses a client's key, or the lack of one, is up.
        is_up = isinstance(error, KeyRefusedError) and not self.client.has_key
        if self.is_up and not is_up:
            # The time keeps the warning from being dropped as a repeat.
            self._warn(f"{error} (at {time.strftime('%X')})", credentials)
            self.checked_at = -_SECONDS_BETWEEN_CHECKS  # It may come back with other weights.
        self.is_up = is_up

    def check(self, credentials: Credentials) -> asyncio.Task[None]:
        """Start a check that the server answers and holds the same weights, or join an open one."""
        if self.checking is None or self.checking.done():
            self.checked_at = time.monotonic()
            self.checking = asyncio.create_task(self._check(credentials))
        return self.checking

    async def _check(self, credentials: Credentials) -> None:
        try:
            checkpoint = await self.client.checkpoint(credentials)
            if checkpoint_change(self.checkpoint, checkpoint):
                self.setup, self.checkpoint = None, checkpoint
            elif self.setup and (self.setup.refusal or not self.is_up):
                # It may have been started again with other settings.
                self.setup = await set_up(self.setup.deployment, self.client, credentials)
        except (ThinkworthError, TransientError) as error:
            self.note_failure(error, credentials)
            return
        if not self.is_up:
            log.info("upstream %d is up again", self.number)
            self.is_up = True

    def _warn(self, message: str, credentials: Credentials) -> None:
        """A server's error may quote the client's key with which it was asked."""
        for header in credentials.values():
            message = message.replace(header.rpartition(" ")[2] or header, "<key>")
        log.warning("upstream %d: %s", self.number, message)


class Upstreams:
    def __init__(self, clients: Sequence[Client], *, takes_clients_keys: bool) -> None:
        self.all = [Upstream(client, number) for number, client in enumerate(clients, 1)]
        self._takes_clients_keys = takes_clients_keys

    @property
    def checkpoints(self) -> list[dict[str, str]]:
        """The different weights that the servers hold."""
        known = {tuple(sorted(one.checkpoint.items())) for one in self.all if one.checkpoint}
        return [dict(checkpoint) for checkpoint in sorted(known)]

    async def deploy(self, deployment: Deployment) -> None:
        """Set a deployment up on every server that answers, or refuse it and change nothing."""
        setups: dict[Upstream, Setup] = {}
        first: dict[str, str] = {}
        for upstream in self.all:
            try:
                setup = setups[upstream] = await set_up(deployment, upstream.client, {})
            except (KeyRefusedError, TransientError) as error:
                upstream.note_failure(error, {})
                continue
            if setup.refusal:
                raise ThinkworthError(setup.refusal)
            first = first or setup.prober.capabilities.checkpoint
            if not deployment.same_weights:
                check_same_checkpoint(first, setup.prober.capabilities.checkpoint)
        for upstream, setup in setups.items():
            upstream.use(setup)

    async def serve(
        self,
        request: web.Request,
        serve_at: Callable[[Upstream, Credentials], Awaitable[web.StreamResponse]],
    ) -> web.StreamResponse:
        """Serve a request at the least busy server that can be reached."""
        for upstream in self.all:
            if time.monotonic() - upstream.checked_at > _SECONDS_BETWEEN_CHECKS:
                upstream.check(self._credentials(upstream, request))
        for upstream in sorted(self.all, key=lambda one: (not one.is_up, one.open_requests)):
            credentials = self._credentials(upstream, request)
            upstream.open_requests += 1
            try:
                return await serve_at(upstream, credentials)
            except KeyRefusedError as error:
                return errors.error_response(error.status, "the upstream server refuses the key")
            except TransientError as error:
                upstream.note_failure(error, credentials)
            finally:
                upstream.open_requests -= 1
        return errors.error_response(502, "the upstream server cannot be reached")

    async def count_ready(self) -> int:
        """Ask every server now, and count those that answer in time."""
        checks = {upstream.check({}): upstream for upstream in self.all}
        answered, _ = await asyncio.wait(checks, timeout=_READY_SECONDS)
        return sum(checks[check].is_up for check in answered)

    async def close(self) -> None:
        for upstream in self.all:
            if upstream.checking:
                upstream.checking.cancel()
            await upstream.client.close()

    def _credentials(self, upstream: Upstream, request: web.Request) -> Credentials:
        """With no key of its own, on either side, the proxy passes the client's on."""
        if not self._takes_clients_keys or upstream.client.has_key:
            return {}
        return {name: request.headers[name] for name in KEY_HEADERS if name in request.headers}
