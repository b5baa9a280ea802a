"""Add up the prompt tokens of a reply that took several requests."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple


class PromptUsage(NamedTuple):
    prompt_tokens: int | None
    cached_tokens: int | None


class _Continuation(NamedTuple):
    prefix: str
    prefix_tokens: int
    prompt_tokens: int


class PromptBill:
    """Every request sends the prompt again, with the reply so far.

    A request that is interrupted reports no usage, so its share is worked out from the others.
    """

    def __init__(self) -> None:
        self.interrupted: list[int] = []
        """For each interrupted request, the tokens of the prefix that it continued."""
        self._first = PromptUsage(None, None)
        self._reported: list[PromptUsage] = []
        self._first_continuation: _Continuation | None = None
        self._continued_tokens = self._continued_cached_tokens = 0

    def set_prompt_tokens(self, tokens: int | None) -> None:
        """Note the size of the prompt itself, for a reply that goes on from a stored one."""
        self._first = PromptUsage(tokens, None)

    def add(self, prefix: str, prefix_tokens: int, prompt: int | None, cached: int | None) -> None:
        """Bill a request that ran to its end."""
        self._reported.append(PromptUsage(prompt, cached))
        if prefix:
            self.learn_from(prefix, prefix_tokens, prompt, cached)
        else:
            self._first = PromptUsage(prompt, cached)

    def learn_from(
        self, prefix: str, prefix_tokens: int, prompt: int | None, cached: int | None
    ) -> None:
        """Use a continuation's usage, such as a probe's, to estimate those that report none."""
        if prompt:
            self._first_continuation = self._first_continuation or _Continuation(
                prefix, prefix_tokens, prompt
            )
            self._continued_tokens += prompt
            self._continued_cached_tokens += cached or 0

    async def settle(self, count: Callable[[str], Awaitable[int | None]]) -> None:
        """Find the size of the prompt itself, if the first request did not report it."""
        if self._first.prompt_tokens is None and (later := self._first_continuation):
            prefix_tokens = await count(later.prefix) or later.prefix_tokens
            self._first = PromptUsage(max(1, later.prompt_tokens - prefix_tokens), None)

    def once(self) -> PromptUsage:
        """Return the usage of the prompt alone, which is what a client of the proxy is told."""
        return self._first

    def total(self) -> PromptUsage:
        """Return the sum over all requests, which is what the server bills."""
        own = self._first.prompt_tokens
        if own is None:
            return PromptUsage(None, None)
        prompt = sum(usage.prompt_tokens or 0 for usage in self._reported)
        prompt += sum(own + prefix for prefix in self.interrupted)
        cached = [usage.cached_tokens for usage in self._reported]
        if self._continued_cached_tokens:
            share = self._continued_cached_tokens / self._continued_tokens
            cached += [round(share * (own + prefix)) for prefix in self.interrupted if prefix]
        known = [tokens for tokens in cached if tokens is not None]
        return PromptUsage(prompt, sum(known) if known else None)
