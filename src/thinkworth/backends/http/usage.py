"""A server's token counts, believed only as far as they can be true."""

import logging
from typing import Any, NamedTuple

from msgspec import Struct

log = logging.getLogger(__name__)

MAX_MEAN_TOKEN_LENGTH = 24
"""In characters, over a whole text. Prose has about 4, and a loop of blanks up to 16."""


class Usage(Struct, gc=False):
    completion_tokens: Any = None
    prompt_tokens: Any = None
    total_tokens: Any = None
    reasoning_tokens: Any = None
    prompt_cache_hit_tokens: Any = None
    completion_tokens_details: dict[str, Any] | None = None
    prompt_tokens_details: dict[str, Any] | None = None


class Counts(NamedTuple):
    tokens: int | None
    reasoning: int | None
    prompt: int | None
    cached: int | None


def counts(usage: Usage, cap: int, text: str, trace: str) -> Counts:
    """Read a reply's usage. A count that cannot be true of its text is left unknown."""
    tokens, prompt, total = map(
        _count, (usage.completion_tokens, usage.prompt_tokens, usage.total_tokens)
    )
    details = usage.completion_tokens_details or {}
    # vLLM counts from a generated opener, so its 0 means "unknown" if the prompt opened the trace.
    reasoning = _count(details.get("reasoning_tokens")) or _count(usage.reasoning_tokens) or None
    if tokens is not None:  # Some services leave the reasoning out of their completion tokens.
        if total and prompt and total - prompt > tokens:
            reasoning, tokens = reasoning or total - prompt - tokens, total - prompt
        elif reasoning and reasoning > tokens:
            tokens += reasoning
    size = len(text) if trace == text else len(text) + len(trace)
    at_least = max(min(size, 1), (size - 200) / MAX_MEAN_TOKEN_LENGTH)
    is_possible = tokens is not None and at_least <= tokens <= 2 * cap + 4 * size
    if usage.completion_tokens is not None and not is_possible:
        log.warning("the server's token counts do not fit its replies, and are not used")
        tokens = reasoning = None
    cached = _count((usage.prompt_tokens_details or {}).get("cached_tokens"))
    cached = _count(usage.prompt_cache_hit_tokens) if cached is None else cached
    return Counts(
        tokens,
        reasoning if tokens and (reasoning or 0) <= tokens else None,
        prompt,
        cached if (cached or 0) <= (prompt or 0) else None,
    )


def _count(value: object) -> int | None:
    is_count = isinstance(value, int | float) and 0 <= value < 2**31 and value == int(value)
    return int(value) if is_count else None  # type: ignore[call-overload]
