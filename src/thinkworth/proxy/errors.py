"""Errors, for clients in OpenAI's shape and with no upstream's address, and for the log."""

import logging
import traceback
from typing import Any

import aiohttp
import msgspec
from aiohttp import web

from thinkworth.backends.protocol import SampleError, TransientError
from thinkworth.errors import ThinkworthError

log = logging.getLogger(__name__)

CONNECTION_FAULTS = (aiohttp.ClientError, TimeoutError)


def error_response(status: int, message: str) -> web.Response:
    return web.json_response(_error_body(status, message), status=status)


def error_event(error: Exception) -> bytes:
    """Return the event that ends a stream whose upstream has failed."""
    return b"\ndata: %b\n\n" % msgspec.json.encode(_error_body(502, upstream_failure(error)))


def upstream_failure(error: Exception) -> str:
    return f"the upstream server cannot be reached or broke off ({type(error).__name__})"


def log_failure(what: str, error: BaseException) -> None:
    """Log an error's kind, and a bug's place. Its words may quote a client's key or prompt."""
    if error.__traceback__ and not isinstance(
        error, TransientError | SampleError | ThinkworthError
    ):
        place = traceback.extract_tb(error.__traceback__)[-1]
        what += f", at {place.filename}:{place.lineno}"
    log.warning("%s: %s", what, type(error).__name__)


def filter_tracebacks(record: logging.LogRecord) -> bool:
    """A filter for aiohttp's log, whose tracebacks quote a malformed request's headers or body."""
    if error := record.exc_info and record.exc_info[1]:
        log_failure("a request could not be handled", error)
    return not error


def _error_body(status: int, message: str) -> dict[str, Any]:
    kind = "upstream_error" if status >= 500 else "invalid_request_error"
    return {"error": {"message": message, "type": kind, "param": None, "code": str(status)}}
