"""Who may use the proxy: its own key, the limit on a body, and where it may listen."""

import hmac
import ipaddress
import logging

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from thinkworth.errors import ThinkworthError
from thinkworth.proxy.errors import error_response

log = logging.getLogger(__name__)

KEY_VARIABLE = "THINKWORTH_PROXY_KEY"
KEY_HEADERS = ("Authorization", "X-Api-Key")
"""OpenAI's clients send their key in the first, and Anthropic's in the second."""


def check_exposure(host: str, key: str | None, *, holds_upstream_key: bool) -> None:
    if key or _is_loopback(host):
        return
    if holds_upstream_key:
        raise ThinkworthError(
            f"anyone who can reach {host} could spend the upstream's key: set {KEY_VARIABLE} to a "
            "key that clients must send, or listen on 127.0.0.1"
        )
    log.warning("listening on %s with no key: anyone there can use it. Set %s", host, KEY_VARIABLE)


def admission(key: str | None, max_body: int) -> Middleware:
    """Return the middleware that refuses bad requests, in OpenAI's shape."""
    too_large = f"the request body is over the limit of {max_body:,} bytes"

    @web.middleware
    async def admit(request: web.Request, handler: Handler) -> web.StreamResponse:
        if key and request.path.startswith("/v1") and not _has_key(request, key):
            return error_response(401, "this proxy needs its key, as a bearer token")
        if (request.content_length or 0) > max_body:
            return error_response(413, too_large)
        try:
            return await handler(request)
        except web.HTTPException as error:
            return error_response(error.status, too_large if error.status == 413 else error.reason)
        except web.RequestPayloadError:
            return error_response(400, "the request body cannot be decoded")
        except ThinkworthError as error:
            return error_response(400, str(error))

    return admit


def _has_key(request: web.Request, key: str) -> bool:
    given = (request.headers.get(name, "").removeprefix("Bearer ") for name in KEY_HEADERS)
    return any(hmac.compare_digest(one.encode(errors="replace"), key.encode()) for one in given)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
