"""Put one question to a judge on an OpenAI-compatible server."""

import asyncio
import os
from typing import Any

import aiohttp

from thinkworth.backends.http.failures import KeyRefusedError, ServerError, classify, retry_after
from thinkworth.backends.http.negotiation import Negotiation
from thinkworth.backends.http.session import checked_url, connect
from thinkworth.backends.http.wire import ServerReply, receive
from thinkworth.backends.keys import redact, without_keys
from thinkworth.backends.protocol import TransientError
from thinkworth.errors import ThinkworthError

KEY_VARIABLE = "THINKWORTH_JUDGE_API_KEY"
RETRY_WAITS = (0.5, 2.0, 8.0)
"""The seconds to wait before each further try, unless the server says how long."""
_MAX_WAIT, _TIMEOUT = 120, 600


class JudgeClient:
    def __init__(self, url: str, model: str, max_tokens: int) -> None:
        self._url, self._model, self._max_tokens = checked_url(url), model, max_tokens
        self._negotiation = Negotiation(redact(self._url))
        self._session = connect(_TIMEOUT, self._url)
        # The judge is often at another provider, which must not be sent the run's own key.
        self._session.headers.pop("Authorization", None)
        if key := os.environ.get(KEY_VARIABLE, "").strip():
            self._session.headers["Authorization"] = f"Bearer {key}"
            without_keys({"api_key": key})  # From now on, messages hide this key too.

    async def close(self) -> None:
        await self._session.close()

    async def ask(self, question: str) -> ServerReply:
        body = {
            "model": self._model,
            "messages": [{"role": "user", "content": question}],
            "temperature": 0,
            "max_tokens": self._max_tokens,
        }
        for wait in RETRY_WAITS:
            try:
                return await self._negotiation.send(body, self._post)
            except TransientError as error:
                await asyncio.sleep(min(error.wait or wait, _MAX_WAIT))
        return await self._negotiation.send(body, self._post)

    async def _post(self, body: dict[str, Any]) -> ServerReply:
        try:
            async with self._session.post(f"{self._url}/chat/completions", json=body) as response:
                if response.status != 200:
                    wait = retry_after(response.headers)
                    raise ServerError(response.status, await response.read(), wait)
                return await receive(response, self._max_tokens, _TIMEOUT, None)
        except ServerError as error:
            failure = classify(error, self._url, self._model, [])
            if isinstance(failure, KeyRefusedError):
                failure = ThinkworthError(f"{error} (the judge's key is read from {KEY_VARIABLE})")
            raise failure from None
        except (aiohttp.ClientError, TimeoutError) as error:
            cause = f"cannot reach {self._url}: {str(error) or type(error).__name__}"
            raise TransientError(redact(cause)) from None
