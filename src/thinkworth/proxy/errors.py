"""Errors in OpenAI's shape. None names an upstream's address, which is no business of a client."""

from typing import Any

import aiohttp
import msgspec
from aiohttp import web

CLIENT_LEFT = 499
"""The status under which the metrics count a request whose client did not wait, as in nginx."""

CONNECTION_FAULTS = (aiohttp.ClientError, TimeoutError)


class UnreachableError(Exception):
    """An upstream could not be given the request, so another one may be tried."""


def error_response(status: int, message: str) -> web.Response:
    return web.json_response(_error_body(status, message), status=status)


def error_event(error: Exception) -> bytes:
    """Return the event that ends a stream whose upstream has failed."""
    return b"\ndata: %b\n\n" % msgspec.json.encode(_error_body(502, upstream_failure(error)))


def upstream_failure(error: Exception) -> str:
    return f"the upstream server cannot be reached or broke off ({type(error).__name__})"


def _error_body(status: int, message: str) -> dict[str, Any]:
    kind = "upstream_error" if status >= 500 else "invalid_request_error"
    return {"error": {"message": message, "type": kind, "param": None, "code": str(status)}}
