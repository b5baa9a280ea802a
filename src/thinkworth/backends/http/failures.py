"""What a server's error means: try again, give up the sample, or stop the run."""

import contextlib
import email.utils
import re
import time
from collections.abc import Mapping

import msgspec

from thinkworth.backends.keys import redact, where_the_key_comes_from
from thinkworth.backends.protocol import SampleError, TooLongError, TransientError
from thinkworth.errors import ThinkworthError, option

_TOO_LONG = re.compile(
    r"context[ _-]?(length|size|window)|model[ _]len|(prompt|input).{0,30}too (long|large)"
    r"|max_(completion_)?tokens\W* is too large",
    re.I,
)
_CROWDED = re.compile(r"context size has been exceeded", re.I)
_NO_MODEL = re.compile(
    r"model.*(not found|not exist|not a valid)|(unknown|invalid) model|pinned to", re.I
)
_MODERATED = re.compile(r"moderation|flagged|guardrail", re.I)


class ServerError(Exception):
    """An error as the server sent it, in place of a reply or in the middle of one."""

    def __init__(self, status: int | None, body: bytes, wait: float | None = None) -> None:
        super().__init__(error_message(body))
        self.status, self.wait = status, wait
        self.text = body[:20_000].decode(errors="replace")


class RejectedError(SampleError):
    """The server will not take the request as it is."""


class KeyRefusedError(ThinkworthError):
    def __init__(self, message: str, status: int = 401) -> None:
        super().__init__(message)
        self.status = status


def key_refused(message: str, status: int, url: str) -> KeyRefusedError:
    return KeyRefusedError(f"{message} ({where_the_key_comes_from(url)})", status)


def is_too_long(error: ServerError) -> bool:
    return error.status == 413 or (error.status != 429 and bool(_TOO_LONG.search(error.text)))


def classify(error: ServerError, url: str, model: str, served: list[str]) -> Exception:
    """Return the exception that tells the caller what to do about a server's error."""
    status, url = error.status, redact(url)
    if _CROWDED.search(error.text):  # The slots of llama-server share one context.
        return TransientError(f"{url}: {error}", crowded=True)
    if is_too_long(error):
        return TooLongError(str(error))
    if status is None or status in (408, 409, 429) or status >= 500:
        return TransientError(f"{url}: {status or 'error'} {error}", error.wait)
    if status == 403 and _MODERATED.search(error.text):
        return SampleError(f"{status} {error}")
    unlisted = bool(served) and not {model, f"{model}:latest"} & set(served)
    if status in (400, 422) and not (
        _NO_MODEL.search(str(error)) or (unlisted and repr(model) in str(error))
    ):
        return RejectedError(f"{status} {error}")
    message = f"{url} answered {status}: {error}"
    if status in (401, 403):
        return key_refused(message, status, url)
    if unlisted:
        return ThinkworthError(f"{message} (it serves {', '.join(served[:8])})")
    hint = "" if url.endswith("/v1") else f" ({option('base_url')} usually ends in /v1)"
    return ThinkworthError(message + hint)


def error_message(body: bytes) -> str:
    """Return the server's own words, on one line and without any key."""
    try:
        message = msgspec.json.decode(body)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        message = body.decode(errors="replace")
    while isinstance(message, dict) and (
        inner := message.get("error") or message.get("message") or message.get("detail")
    ):
        message = inner
    with contextlib.suppress(RecursionError):
        return re.sub(r"\s+", " ", redact(str(message))[:5000]).strip()[:500]
    return "an error that is nested too deeply"


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Return the seconds that a server asks us to wait."""
    value = headers.get("Retry-After", "")
    try:
        if "retry-after-ms" in headers:
            return float(headers["retry-after-ms"]) / 1000
        if value[:1].isalpha():
            return max(0.0, email.utils.parsedate_to_datetime(value).timestamp() - time.time())
        return float(value)
    except ValueError:
        return None
