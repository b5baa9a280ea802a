"""Count tokens: those that a server or a file did not give, and those before a place in a trace."""

import re
from bisect import bisect_right
from collections.abc import Awaitable, Callable, Sequence

from msgspec.structs import replace

from thinkworth.backends.protocol import Positions
from thinkworth.records import Ending, Reply
from thinkworth.thinking.trace import split
from thinkworth.thinking.transcript import Position

SpanCounter = Callable[[int, int], Awaitable[int]]
"""Counts the tokens between two offsets."""

# Tokenizers split a text at such places before they merge anything.
_BOUNDARY = re.compile(r"(?<=\S)\s|(?<=\w)[^\w\s]|(?<=\n)\S|(?<=[^\x00-\x7f]).")


def count_tokens(reply: Reply, encode: Callable[[str], list[int]]) -> Reply:
    if reply.tokens is None and (reply.text is not None or reply.reasoning is not None):
        total = sum(len(encode(text)) for text in (reply.reasoning, reply.text) if text)
        reply = replace(reply, tokens=total, token_source="tokenizer")
    answer = uncounted_answer(reply)
    return reply if answer is None else with_answer_tokens(reply, len(encode(answer)))


def uncounted_answer(reply: Reply) -> str | None:
    """Return the final text of a reply whose thinking tokens are unknown.

    It is cheaper to count than the trace. It is trimmed as a server's parser would trim it, so
    that the count does not depend on whether there is one.
    """
    if not reply.tokens or reply.reasoning_tokens is not None:
        return None
    parts = split(reply)
    if not parts.thought:
        return None
    return "" if parts.ending is Ending.INSIDE else parts.final.strip()


def with_answer_tokens(reply: Reply, count: int) -> Reply:
    return replace(reply, reasoning_tokens=max(0, (reply.tokens or 0) - count))


def locate_by_ends(ends: Sequence[int], counts: Sequence[int], offsets: Sequence[int]) -> Positions:
    """Do ``Generator.locate``, given the offset at which each token ends."""
    reached = [Position(ends[count - 1], count) for count in counts if count < len(ends)]
    return reached, [Position(offset, bisect_right(ends, offset)) for offset in offsets]


async def locate_by_counting(
    text: str, total: int, count: SpanCounter, counts: Sequence[int], offsets: Sequence[int]
) -> Positions:
    """Locate by asking for counts. A count of tokens ends at the last word that fits within it."""
    places = [0, *(match.start() for match in _BOUNDARY.finditer(text)), len(text)]
    reached, low, below = [], 0, 0
    for goal in (goal for goal in counts if goal < total):
        high, above = len(places) - 1, total
        while high - low > 1 and below < goal:
            step = round((high - low) * (goal - below) / max(1, above - below))
            guess = min(high - 1, low + max(1, step))
            tokens = below + await count(places[low], places[guess])
            if tokens <= goal:
                low, below = guess, tokens
            else:
                high, above = guess, tokens
        reached.append(Position(places[low], below))
    before, start, tokens = [], 0, 0
    for offset in offsets:
        end = max(start, token_boundary(text, offset))
        before.append(Position(offset, tokens + await count(start, end)))
        if not text[end - 1 : end + 1].isalnum():  # The two halves of a word would both count.
            start, tokens = end, before[-1].tokens
    return reached, before


def token_boundary(text: str, offset: int) -> int:
    """Return where the token at an offset starts. A space belongs to the word after it."""
    return offset - 1 if 0 < offset < len(text) and text[offset - 1] == " " else offset
