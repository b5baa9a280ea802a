"""The HTTP session, and the addresses that it may be pointed at."""

from urllib.parse import urlsplit

import aiohttp

from thinkworth.backends.keys import KEY_VARIABLE, key_for, note_address
from thinkworth.errors import ThinkworthError


def connect(silence: float | None, url: str, *, sends_key: bool = True) -> aiohttp.ClientSession:
    """Open a session for one server. Total time is not limited, since a trace can take an hour."""
    key = key_for(url) if sends_key else None
    return aiohttp.ClientSession(
        # Servers close idle connections after 5 s, and reusing one just then would fail.
        connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=4),
        timeout=aiohttp.ClientTimeout(total=None, sock_connect=10, sock_read=silence),
        middlewares=(_retry_if_dropped,),
        cookie_jar=aiohttp.DummyCookieJar(),
        headers={"Authorization": f"Bearer {key}"} if key else None,
    )


async def _retry_if_dropped(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """llama-server closes a connection after a stream, without notice, as it is being reused."""
    for _ in range(2):
        try:
            return await send(request)
        except aiohttp.ClientConnectorError:
            raise
        except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError):
            continue
    return await send(request)


def checked_url(url: str) -> str:
    """Return a server's base address, with /v1 added if it has no path."""
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise ThinkworthError("a server's address must look like http://localhost:8000/v1")
    if parts.username or parts.password or parts.query:
        raise ThinkworthError(f"a server's address must hold no key: put it in {KEY_VARIABLE}")
    note_address(url)
    return url.rstrip("/") + ("" if parts.path.strip("/") else "/v1")
