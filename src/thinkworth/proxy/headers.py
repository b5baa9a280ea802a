"""The proxy's own response headers. They are gathered on the way, and sent with any reply."""

from functools import cache

from aiohttp import web

_GATHERED = "thinkworth.headers"


def set_headers(request: web.Request, **values: object) -> None:
    """``discarded_tokens`` sets ``X-Thinkworth-Discarded-Tokens``, and ``None`` takes it back."""
    request.setdefault(_GATHERED, {}).update(values)


async def send_headers(request: web.Request, response: web.StreamResponse) -> None:
    for name, value in request.get(_GATHERED, {}).items():
        if value is not None:
            response.headers[_header(name)] = str(value).encode("unicode_escape").decode()


@cache
def _header(name: str) -> str:
    return "X-Thinkworth-" + name.title().replace("_", "-")
