"""Write a strategy's reply as a chat completion, whole or as a stream of events."""

import asyncio
import time
import uuid
from typing import Any

import msgspec

from thinkworth.records import Reply
from thinkworth.strategies.live_context import LiveResult
from thinkworth.thinking.transcript import CONTENT

STOP_NAMES = {"transition": "confidence", "budget": "budget", "loop": "loop", "close": "write-up"}
"""What the headers and the metrics call a stop at each kind of point."""

_encode = msgspec.json.encode


class ChatReply:
    def __init__(self, model: str) -> None:
        self.has_news = asyncio.Event()
        self._head = {
            "id": f"chatcmpl-{uuid.uuid4().hex}",
            "created": int(time.time()),
            "model": model,
        }
        self._pending: dict[str, list[str]] = {}
        self._role = {"role": "assistant"}
        # All that stands before a delta is the same in every event, so it is encoded only once.
        chunk = _encode(self._head | {"object": "chat.completion.chunk"})
        self._event_start = b"data: " + chunk.removesuffix(b"}")

    def add(self, field: str, text: str) -> None:
        """Add text to a field of the message."""
        self._pending.setdefault(field, []).append(text)
        self.has_news.set()

    def events(self) -> bytes:
        """Return the events for the text that has been added since the last call."""
        pending, self._pending, events = self._pending, {}, b""
        for field, pieces in pending.items():
            delta, self._role = self._role | {field: "".join(pieces)}, {}
            events += self._event(choices=[{"index": 0, "delta": delta, "finish_reason": None}])
        return events

    def last_events(self, result: LiveResult, with_usage: bool) -> bytes:
        events = self.events()
        choice = {"index": 0, "delta": self._role, "finish_reason": result.reply.finish_reason}
        events += self._event(choices=[choice], thinkworth=_side_costs(result))
        if with_usage:
            events += self._event(choices=[], usage=_usage(result.reply))
        return events + b"data: [DONE]\n\n"

    def whole(self, result: LiveResult) -> bytes:
        texts = {field: "".join(pieces) for field, pieces in self._pending.items()}
        message = {"role": "assistant", CONTENT: ""} | texts
        choice = {"index": 0, "message": message, "finish_reason": result.reply.finish_reason}
        completion = {
            "object": "chat.completion",
            "choices": [choice],
            "usage": _usage(result.reply),
            "thinkworth": _side_costs(result),
        }
        return _encode(self._head | completion)

    def _event(self, **fields: Any) -> bytes:
        return b"%b,%b\n\n" % (self._event_start, _encode(fields)[1:])


def stop_name(result: LiveResult) -> str:
    if result.stopped_at:
        return STOP_NAMES[result.stopped_at]
    return "none" if result.reply.forced_at is None else "budget"


def _side_costs(result: LiveResult) -> dict[str, Any]:
    """A stream's headers are sent before its stop is known, so the body names the stop too."""
    return {
        "stop": stop_name(result),
        "probes": result.probes,
        "probe_tokens": result.probe_tokens,
        "overshoot_tokens": result.overshoot_tokens,
        "generated_tokens": result.tokens,
    }


def _usage(reply: Reply) -> dict[str, Any]:
    """Count the client's prompt once, and only the reply that it got, as OpenAI does."""
    prompt, completion = reply.prompt_tokens or 0, reply.tokens or 0
    usage: dict[str, Any] = {
        "prompt_tokens": prompt,
        "completion_tokens": completion,
        "total_tokens": prompt + completion,
    }
    if reply.cached_tokens is not None:
        usage["prompt_tokens_details"] = {"cached_tokens": min(prompt, reply.cached_tokens)}
    if reply.reasoning_tokens is not None:
        usage["completion_tokens_details"] = {"reasoning_tokens": reply.reasoning_tokens}
    return usage
