"""An upstream as one request's strategy sees it: counted, with deadlines and a few retries."""

import asyncio
from collections.abc import Sequence

from thinkworth.backends.protocol import (
    Completion,
    Listener,
    Positions,
    Request,
    RequestDescription,
    TransientError,
)
from thinkworth.proxy.deployment import Setup
from thinkworth.proxy.metrics import Exchange, Metrics

_PAUSES = (0.1, 0.5, 2.0, 5.0)
"""The seconds before each retry, unless the server asks for another pause."""

_LONGEST_PAUSE = 20
_BACKGROUND_TIMEOUT_FACTOR = 6


class MeteredBackend:
    """Tokens are counted as they arrive, so those of a request that is cancelled count too."""

    def __init__(self, setup: Setup, metrics: Metrics, probe_timeout: float) -> None:
        self.exchange = Exchange()
        self.hold_seconds = probe_timeout / 10
        """The longest that text is kept from the client while a probe is awaited."""
        self._client, self._cancels = setup.client, setup.prober.capabilities.cancels
        self._metrics, self._probe_timeout = metrics, probe_timeout

    async def generate(self, request: Request, listen: Listener | None = None) -> Completion:
        self.exchange.mode = request.key.mode
        # Only the rest of a reply and a background probe are retried. If a first request fails, the
        # client should hear that the upstream is busy, and a live probe is not worth waiting for.
        may_wait = request.background or (request.purpose == "reply" and request.prefix)
        for pause in _PAUSES if may_wait else ():
            before = self.exchange.tokens
            try:
                return await self._generate_once(request, listen)
            except TransientError as error:
                if listen and self.exchange.tokens > before:  # The caller goes on from that text.
                    raise
                await asyncio.sleep(min(max(pause, error.wait or 0), _LONGEST_PAUSE))
        return await self._generate_once(request, listen)

    async def count(self, request: Request, text: str) -> int | None:
        async with asyncio.timeout(self._deadline(request)):
            return await self._client.count(request, text)

    async def locate(
        self, request: Request, text: str, counts: Sequence[int], offsets: Sequence[int] = ()
    ) -> Positions | None:
        """Without a local tokenizer, this would take a request for each place, so it is skipped."""
        if self._client.endpoint.tokenizer:
            return await self._client.locate(request, text, counts, offsets)
        return None

    async def describe(self, request: Request) -> RequestDescription:
        return await self._client.describe(request)

    async def _generate_once(self, request: Request, listen: Listener | None) -> Completion:
        exchange, pieces = self.exchange, 0

        def hear(field: str, piece: str) -> None:
            nonlocal pieces
            pieces += 1
            exchange.tokens += 1
            if listen:
                listen(field, piece)

        # Listening counts the tokens of a request that is then cancelled. On Ollama none is, and
        # listening would keep ``Client`` from cutting a reply that has passed the context.
        listener = hear if listen or self._cancels else None
        is_probe = request.purpose == "probe"
        if is_probe:
            self._metrics.probes.inc()
        try:
            async with asyncio.timeout(self._deadline(request) if is_probe else None):
                completion = await self._client.generate(request, listener)
        except TimeoutError:
            raise TransientError("a probe took too long") from None
        exchange.tokens += (completion.reply.tokens or pieces) - pieces
        return completion

    def _deadline(self, request: Request) -> float:
        return self._probe_timeout * (_BACKGROUND_TIMEOUT_FACTOR if request.background else 1)
