"""What stands before every route: the key, and errors in OpenAI's shape."""

import hmac
from typing import Any

import aiohttp
from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from thinkworth.backends.protocol import TransientError
from thinkworth.records import ThinkworthError

UPSTREAM_FAULTS = (aiohttp.ClientError, TimeoutError, TransientError)


def error_body(status: int, message: str) -> dict[str, Any]:
    kind = "upstream_error" if status >= 500 else "invalid_request_error"
    return {"error": {"message": message, "type": kind, "param": None, "code": str(status)}}


def error_response(status: int, message: str) -> web.Response:
    return web.json_response(error_body(status, message), status=status)


def upstream_fault(error: Exception) -> str:
    """Names no address, since clients have no business knowing it."""
    return f"the upstream server cannot be reached or broke off ({type(error).__name__})"


def guard(key: str | None, max_body: int) -> Middleware:
    expected = f"Bearer {key}".encode()

    @web.middleware
    async def guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
        given = request.headers.get("Authorization", "").encode(errors="replace")
        if key and request.path.startswith("/v1") and not hmac.compare_digest(given, expected):
            return error_response(401, "this proxy needs its key, as a bearer token")
        too_large = f"the request body is over the limit of {max_body:,} bytes"
        if (request.content_length or 0) > max_body:
            return error_response(413, too_large)
        try:
            return await handler(request)
        except web.HTTPException as error:
            return error_response(error.status, too_large if error.status == 413 else error.reason)
        except ThinkworthError as error:
            return error_response(400, str(error))
        except UPSTREAM_FAULTS as error:
            return error_response(502, upstream_fault(error))

    return guarded
