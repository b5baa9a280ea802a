"""Find out which fields a server refuses, and go on without them where a mode survives that."""

import logging
import re
from collections.abc import Awaitable, Callable
from typing import TypeVar

from thinkworth.backends.http.dialects import Fields
from thinkworth.backends.http.failures import RejectedError

log = logging.getLogger(__name__)

_Result = TypeVar("_Result")

# These fields are outside OpenAI's own schema. If a server refuses a request without saying why,
# they are dropped a group at a time, in this order.
_EXTENSIONS = (
    {"top_k", "min_p"},
    {"add_special_tokens", "skip_special_tokens", "include_stop_str_in_output", "no_stop_trim"},
    {"chat_template_kwargs"},
)
# These are dropped only if the server says that it does not take them at all.
_STANDARD = {
    "stream_options",
    "seed",
    "stop",
    "reasoning_effort",
    "presence_penalty",
    "temperature",
    "top_p",
}
_UNSUPPORTED = re.compile(
    r"unsupported|not support|unrecogni|unknown|unexpected|not (permit|allow)", re.I
)
_ONLY_ONE_OF = re.compile(r"\b(both|together|only one)\b", re.I)
# A model that cannot stop thinking is asked for as little as it can do.
_NEXT_EFFORT = {"reasoning_effort=none": "minimal", "reasoning_effort=minimal": "low"}


class Negotiation:
    """What a server refuses in one mode. Some take a temperature only in short mode."""

    def __init__(self, server: str) -> None:
        self.refused: set[str] = set()
        self._server, self._accepted = server, False

    def as_sent(self, body: Fields, suspects: frozenset[str] = frozenset()) -> Fields:
        if not (refused := self.refused | suspects):
            return body
        sent = {name: value for name, value in body.items() if name not in refused}
        if "max_tokens" in body and "max_tokens" not in sent:
            sent["max_completion_tokens"] = body["max_tokens"]
        while (effort := f"reasoning_effort={sent.get('reasoning_effort')}") in refused:
            sent["reasoning_effort"] = _NEXT_EFFORT[effort]
        return sent

    async def send(
        self, body: Fields, post: Callable[[Fields], Awaitable[_Result]], *, remember: bool = True
    ) -> _Result:
        """Post a body, and again without whatever the server refuses.

        ``remember`` is false for a request that holds a client's own fields. What the server
        refuses may then be their fault, so it must not change other clients' requests.
        """
        suspects: frozenset[str] = frozenset()
        while True:
            sent = self.as_sent(body, suspects)
            try:
                result = await post(sent)
            except RejectedError as error:
                # Another request may have found the culprit while this one was under way.
                if self.as_sent(body, suspects) != sent:
                    continue
                if not (blamed := self._blame(str(error), body, sent)):
                    error.exhausted = not self._accepted
                    raise
                suspects |= blamed
                continue
            # Only a request that then went through proves that those fields were the trouble.
            if remember and (news := suspects - self.refused):
                log.warning(
                    "%s refuses %s; going on without", self._server, ", ".join(sorted(news))
                )
                self.refused |= news
            self._accepted = True
            return result

    def _blame(self, message: str, body: Fields, sent: Fields) -> set[str]:
        if "max_completion_tokens" in message and "max_tokens" in sent:
            return {"max_tokens"}
        spelled = re.sub(r"\b(enable_thinking|chat_template)\b", "chat_template_kwargs", message)
        named = sent.keys() & re.findall(r"\w+", spelled)
        if blamed := named & set().union(*_EXTENSIONS):
            return blamed
        if not named & _STANDARD:
            untried = [] if self._accepted else [group & sent.keys() for group in _EXTENSIONS]
            return next(filter(None, untried), set())
        effort = f"reasoning_effort={sent.get('reasoning_effort')}"
        if (
            "reasoning_effort" in named
            and body["reasoning_effort"] == "none"
            and effort in _NEXT_EFFORT
        ):
            return {effort}
        if {"temperature", "top_p"} <= named and _ONLY_ONE_OF.search(message):
            return {"top_p"}
        return named & _STANDARD if _UNSUPPORTED.search(message) else set()
