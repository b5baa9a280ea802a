"""Pass one request on to an upstream, and its reply back. The reply's bytes are not touched."""

import contextlib
import re
from dataclasses import dataclass

import aiohttp
from aiohttp import web

from thinkworth.backends.http import sse
from thinkworth.backends.keys import redact
from thinkworth.proxy import errors

_PASSED_BACK = ("content-type", "retry-after", "x-request-id", "x-ratelimit", "cache-control")
_TOKENS = re.compile(rb'"completion_tokens"\s*:\s*(\d{1,9})')
_CUT = re.compile(rb'"finish_reason"\s*:\s*"length"')
_NO_CHOICES = re.compile(rb'"choices"\s*:\s*\[\s*\]')
_ERROR = re.compile(rb'"error"\s*[:,}]')


@dataclass
class Exchange:
    """What the metrics need to know of a request. It is kept current, in case the client leaves."""

    mode: str = ""
    status: int = errors.CLIENT_LEFT
    tokens: int = 0
    """All that the upstream generated for it."""
    cut: bool = False
    stop: str = "none"
    is_retried: bool = False
    """It failed, and the request was then passed through, so only its tokens count."""


async def forward(
    sending: contextlib.AbstractAsyncContextManager[aiohttp.ClientResponse],
    request: web.Request,
    headers: dict[str, str],
    exchange: Exchange,
    *,
    hide_usage: bool = False,
) -> web.StreamResponse:
    """Send a request, and relay its reply with these extra headers.

    If the client leaves, aiohttp cancels this, which closes the upstream request. ``hide_usage``
    drops a stream's usage chunk, which the proxy has asked for and the client has not.
    """
    try:
        async with sending as reply:
            passed = {k: v for k, v in reply.headers.items() if k.lower().startswith(_PASSED_BACK)}
            if reply.content_type != "text/event-stream":
                body = await reply.read()
                _count(body, exchange)
                exchange.status = reply.status
                body = _without_keys(body) if reply.status >= 400 or _ERROR.search(body) else body
                return web.Response(body=body, status=reply.status, headers=passed | headers)
            response = web.StreamResponse(status=reply.status, headers=passed | headers)
            with contextlib.suppress(ConnectionResetError):
                await response.prepare(request)
                await _relay(reply, response, exchange, hide_usage)
            return response
    except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
        raise errors.UnreachableError(errors.upstream_failure(error)) from None
    except errors.CONNECTION_FAULTS as error:
        exchange.status = 502
        failure = errors.error_response(502, errors.upstream_failure(error))
        failure.headers.update(headers)
        return failure


async def _relay(
    reply: aiohttp.ClientResponse,
    response: web.StreamResponse,
    exchange: Exchange,
    hide_usage: bool,
) -> None:
    lines, is_counted = sse.Lines(), False
    while True:
        try:
            data = await reply.content.readany()
        except errors.CONNECTION_FAULTS as error:
            await response.write(errors.error_event(error))
            exchange.status = 502
            return
        relayed: list[bytes] = []
        for line in lines.feed(data):
            if _count(line, exchange):
                is_counted = True
                if hide_usage and _NO_CHOICES.search(line):
                    continue
            elif b'"error"' in line and _ERROR.search(line):
                line = _without_keys(line)
            elif not is_counted and sse.payload(line):
                exchange.tokens += 1  # Most servers send one token an event.
            relayed += (line, b"\n")
        if relayed:
            await response.write(b"".join(relayed))
        if not data:
            exchange.status = reply.status
            return


def _count(data: bytes, exchange: Exchange) -> bool:
    """Note what a reply or an event says of its length, and return whether it has a usage."""
    if b'"length"' in data and _CUT.search(data):
        exchange.cut = True
    if usage := _TOKENS.search(data):
        exchange.tokens = int(usage[1])
    return bool(usage)


def _without_keys(error: bytes) -> bytes:
    """An upstream's error may quote the key that it refuses."""
    return redact(error.decode("latin-1")).encode("latin-1")
