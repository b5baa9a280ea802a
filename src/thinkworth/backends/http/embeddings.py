"""Embeddings of texts, from a server's embeddings route."""

import asyncio
import logging
import os
from collections.abc import Sequence

import aiohttp

from thinkworth.backends.blocking import run_blocking
from thinkworth.backends.http.failures import KeyRefusedError, ServerError, is_too_long, key_refused
from thinkworth.backends.http.session import checked_url, connect
from thinkworth.backends.keys import redact
from thinkworth.backends.protocol import TooLongError
from thinkworth.errors import ThinkworthError

log = logging.getLogger(__name__)

URL_VARIABLE = "THINKWORTH_EMBEDDINGS_URL"
TRIES = 5
_MIN_CHARACTERS = 200
"""A server that refuses a text as short as this has some other fault."""

Vectors = list[list[float]]


def embed(url: str, model: str, texts: Sequence[str], *, is_saved: bool = False) -> Vectors:
    """``is_saved`` says that the address comes from a folder, and not from the user.

    Anyone may have written that folder, so the address gets no key. The user can name one instead.
    """
    if is_saved and (named := os.environ.get(URL_VARIABLE)):
        url, is_saved = named, False
    route = f"{checked_url(url)}/embeddings"

    async def work() -> Vectors:
        async with connect(600, url, sends_key=not is_saved) as session:
            return await _embed_what_fits(session, route, model, texts)

    try:
        return run_blocking(work())
    except KeyRefusedError:
        if not is_saved:
            raise
        raise ThinkworthError(
            f"{redact(url)} wants a key, and none is sent to an address that a switcher saved: if "
            f"you trust it, set {URL_VARIABLE} to that address"
        ) from None
    except (aiohttp.ClientError, OSError, ValueError, LookupError, TypeError) as error:
        raise ThinkworthError(redact(f"cannot get embeddings from {url}: {error}")) from None


async def _embed_what_fits(
    session: aiohttp.ClientSession, route: str, model: str, texts: Sequence[str]
) -> Vectors:
    """Shorten a text until the server takes it. Other texts in its batch are left whole."""
    try:
        return await _ask(session, route, model, texts)
    except TooLongError as error:
        if len(texts) > 1:
            return [(await _embed_what_fits(session, route, model, [text]))[0] for text in texts]
        if len(texts[0]) <= _MIN_CHARACTERS:
            raise ThinkworthError(str(error)) from None
    log.warning(
        "the server embeds only the start of long problems (on llama-server, -ub sets the limit)"
    )
    return await _embed_what_fits(session, route, model, [texts[0][: len(texts[0]) * 3 // 4]])


async def _ask(
    session: aiohttp.ClientSession, route: str, model: str, texts: Sequence[str]
) -> Vectors:
    for attempt in range(1, TRIES + 1):
        async with session.post(route, json={"model": model, "input": [*texts]}) as response:
            if response.status == 200:
                data = (await response.json(content_type=None))["data"]
                ordered = sorted(data, key=lambda item: item["index"])
                return [item["embedding"] for item, _ in zip(ordered, texts, strict=True)]
            error = ServerError(response.status, await response.read())
        if is_too_long(error):
            raise TooLongError(str(error))
        if attempt == TRIES or error.status not in (429, 500, 502, 503, 504):
            break
        await asyncio.sleep(2.0 ** (attempt - 3))
    if error.status in (401, 403):
        raise key_refused(f"{error.status} {error}", error.status, route)
    raise ThinkworthError(f"{error.status} {error}")
