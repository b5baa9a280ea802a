"""Pass one request on to an upstream, and its reply back. The reply's bytes are not touched."""

import contextlib
import re

import aiohttp
from aiohttp import web

from thinkworth.backends.http import sse
from thinkworth.backends.http.client import Client
from thinkworth.backends.keys import redact
from thinkworth.backends.protocol import TransientError
from thinkworth.proxy import errors
from thinkworth.proxy.chat_request import ChatRequest
from thinkworth.proxy.metrics import Exchange

_PASSED_ON = ("Content-Type", "Accept", "Anthropic-Version", "Anthropic-Beta", "OpenAI-Beta")
_PASSED_BACK = ("content-type", "retry-after", "x-request-id", "x-ratelimit", "cache-control")
_UNSTREAMED_TIMEOUT_FACTOR = 6
"""A server is silent all through a reply that it does not stream."""

_STREAMS = re.compile(rb'"stream"\s*:\s*true')
_TOKENS = re.compile(rb'"completion_tokens"\s*:\s*(\d{1,9})')
_CUT = re.compile(rb'"finish_reason"\s*:\s*"length"')
_ERROR = re.compile(rb'"error"\s*:\s*["{]')
_NO_CHOICES = re.compile(rb'"choices"\s*:\s*\[\s*\]')


async def forward(
    request: web.Request,
    client: Client,
    body: bytes,
    credentials: dict[str, str],
    silence: float,
    exchange: Exchange,
    chat: ChatRequest | None = None,
) -> web.StreamResponse:
    """If the client leaves, aiohttp cancels this, which closes the upstream request."""
    url = client.url + request.rel_url.raw_path_qs.removeprefix("/v1")
    headers = {name: request.headers[name] for name in _PASSED_ON if name in request.headers}
    if chat:
        headers["Content-Type"] = "application/json"
    if chat.streams if chat else _STREAMS.search(body):
        timeout = aiohttp.ClientTimeout(total=None, sock_connect=10, sock_read=silence)
    else:
        timeout = aiohttp.ClientTimeout(silence * _UNSTREAMED_TIMEOUT_FACTOR, sock_connect=10)
    try:
        async with client.session.request(
            request.method, url, data=body or None, headers=headers | credentials, timeout=timeout
        ) as reply:
            headers = {k: v for k, v in reply.headers.items() if k.lower().startswith(_PASSED_BACK)}
            if reply.content_type != "text/event-stream":
                body = await reply.read()
                _count(body, exchange)
                exchange.status = reply.status
                if reply.status >= 400 or _ERROR.search(body):
                    body = _without_keys(body)
                return web.Response(body=body, status=reply.status, headers=headers)
            response = web.StreamResponse(status=reply.status, headers=headers)
            with contextlib.suppress(ConnectionResetError):
                await response.prepare(request)
                await _relay(reply, response, exchange, bool(chat and not chat.wants_usage))
            return response
    except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
        exchange.status = None  # Nothing was sent, so another server may be tried.
        raise TransientError(redact(f"cannot reach {client.url}: {error}")) from None
    except errors.CONNECTION_FAULTS as error:
        exchange.status = 502
        return errors.error_response(502, errors.upstream_failure(error))


async def _relay(
    reply: aiohttp.ClientResponse,
    response: web.StreamResponse,
    exchange: Exchange,
    hides_usage: bool,
) -> None:
    """The proxy asks for a chat stream's usage, and drops that chunk if the client did not."""
    lines, has_usage = sse.Lines(), False
    while True:
        try:
            data = await reply.content.readany()
        except errors.CONNECTION_FAULTS as error:
            await response.write(errors.error_event(error))
            exchange.status = 502
            return
        relayed: list[bytes] = []
        for line in lines.feed(data):
            if not line:
                relayed.append(b"\n")
                continue
            if _count(line, exchange):
                has_usage = True
                if hides_usage and _NO_CHOICES.search(line):
                    continue
            elif _ERROR.search(line):
                line = _without_keys(line)
            elif not has_usage and sse.payload(line):
                exchange.tokens += 1  # Most servers send one token an event.
            relayed += (line, b"\n")
        if relayed:
            await response.write(b"".join(relayed))
        if not data:
            exchange.status = reply.status
            return


def _count(data: bytes, exchange: Exchange) -> bool:
    """Note what a reply or an event says of its length, and return whether it has a usage."""
    if _CUT.search(data):
        exchange.cut = True
    if usage := _TOKENS.search(data):
        exchange.tokens = int(usage[1])
    return bool(usage)


def _without_keys(error: bytes) -> bytes:
    """An upstream's error may quote the key that it refuses."""
    return redact(error.decode("latin-1")).encode("latin-1")
