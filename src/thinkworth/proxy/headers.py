"""The proxy's own response headers. They are gathered on the way, and sent with any reply."""

from aiohttp import web

_GATHERED = "thinkworth.headers"


def set_headers(request: web.Request, **values: object) -> None:
    """``discarded_tokens`` sets ``X-Thinkworth-Discarded-Tokens``, and ``None`` takes it back."""
    request.setdefault(_GATHERED, {}).update(values)


async def send_headers(request: web.Request, response: web.StreamResponse) -> None:
    for name, value in request.get(_GATHERED, {}).items():
        if value is not None:
            header = "X-Thinkworth-" + name.title().replace("_", "-")
            response.headers[header] = str(value).encode("unicode_escape").decode()
