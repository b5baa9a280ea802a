"""Fill in the token counts that a server or a file did not give."""

from collections.abc import Callable

from msgspec.structs import replace

from thinkworth.records import Ending, Reply
from thinkworth.thinking.trace import split


def count_tokens(reply: Reply, encode: Callable[[str], list[int]]) -> Reply:
    if reply.tokens is None and (reply.text is not None or reply.reasoning is not None):
        total = sum(len(encode(text)) for text in (reply.reasoning, reply.text) if text)
        reply = replace(reply, tokens=total, token_source="tokenizer")
    parts = split(reply)
    if reply.tokens and reply.reasoning_tokens is None and parts.thought:
        # The final text is the shorter part, so it is the cheaper one to count.
        answer = 0 if parts.ending is Ending.INSIDE else len(encode(parts.final))
        reply = replace(reply, reasoning_tokens=max(0, reply.tokens - answer))
    return reply
