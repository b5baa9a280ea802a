"""The upstream's other inference routes, which pass through untouched.

They are listed one by one, because servers keep routes that load or unload models under the same
prefix.
"""

import re

from aiohttp import web

from thinkworth.proxy.forwarding import Exchange, forward
from thinkworth.proxy.settings import ServerSettings
from thinkworth.proxy.upstreams import Upstream

ROUTES = (
    ("POST", "/v1/completions"),
    ("POST", "/v1/responses"),
    ("POST", "/v1/messages"),
    ("POST", "/v1/messages/count_tokens"),
    ("POST", "/v1/embeddings"),
    ("GET", "/v1/models"),
    ("GET", "/v1/models/{id:.+}"),
)

_PASSED_ON = ("content-type", "accept", "anthropic-version", "anthropic-beta", "openai-beta")
_STREAMS = re.compile(rb'"stream"\s*:\s*true')


async def pass_through(
    request: web.Request, settings: ServerSettings, upstream: Upstream, credentials: dict[str, str]
) -> web.StreamResponse:
    if ".." in request.path:  # As part of a model's id, this could lead to any other route.
        raise web.HTTPNotFound
    body, client = await request.read(), upstream.client
    headers = {name: value for name, value in request.headers.items() if name.lower() in _PASSED_ON}
    path = request.rel_url.raw_path_qs.removeprefix("/v1")
    sending = client.session.request(
        request.method,
        client.url + path,
        data=body or None,
        headers=headers | credentials,
        timeout=settings.silence(streams=bool(_STREAMS.search(body))),
    )
    return await forward(sending, request, {}, Exchange())
