"""Replies that take more than one request: thinking budgets, and cut replies that go on."""

from collections.abc import Callable

from msgspec.structs import replace

from thinkworth.backends.protocol import (
    Generator,
    Listener,
    Request,
    SampleError,
    ServerCapabilities,
)
from thinkworth.records import Reply, ThinkworthError
from thinkworth.thinking.trace import split
from thinkworth.thinking.transcript import Transcript

Show = Callable[[Transcript, int], None]
"""Told that a reply stands as it is up to an offset."""


async def generate_reply(
    backend: Generator,
    capabilities: ServerCapabilities,
    request: Request,
    source: Reply | None = None,
    show: Show | None = None,
) -> Reply:
    """A reply in any mode. A budget takes its trace from ``source``, which thought longer."""
    budget, shown = request.mode.budget, capabilities.transcript()

    def hear(field: str, piece: str) -> None:
        shown.add(field, piece)
        if show:
            show(shown, len(shown.text))

    listen = show and hear
    if budget is None or not capabilities.continues:  # then the server's own field keeps the budget
        return (await backend.generate(request, listen)).reply
    request = replace(request, mode=replace(request.mode, budget=None))
    start = source and await _start_of(source, budget, backend, capabilities, request)
    if start is None:
        start = (await backend.generate(replace(request, max_tokens=budget), listen)).reply
        if (start.tokens or 0) > budget + 1:
            raise ThinkworthError(
                f"the server wrote {start.tokens} tokens under a cap of {budget}, so it cannot "
                "keep a thinking budget"
            )
    if not start.cut or (start.tokens or 0) >= request.max_tokens:
        return start
    start = replace(start, tokens=start.tokens or budget)
    transcript = capabilities.transcript(start)
    if transcript.thinking:
        transcript.close(capabilities.family.cutoff)
        shown.close(capabilities.family.cutoff)
        start = replace(start, reasoning_tokens=start.tokens, forced_at=start.tokens)
    shown.end_request()
    rest = await _rest(backend, request, start, transcript, listen)
    whole = joined(start, rest, transcript)
    return replace(whole, prompt_tokens=_sum(start.prompt_tokens, rest.prompt_tokens))


async def continue_reply(
    backend: Generator, capabilities: ServerCapabilities, request: Request, cut: Reply
) -> Reply:
    """A reply that a lower cap cut, taken on to the request's cap."""
    request = replace(request, mode=replace(request.mode, budget=None))
    transcript = capabilities.transcript(cut)
    if not transcript.text or (cut.reasoning_tokens and not split(cut).trace and cut.text):
        raise SampleError("the server withheld the trace of a cut reply, so it cannot go on")
    whole = joined(cut, await _rest(backend, request, cut, transcript), transcript)
    return replace(whole, reused_tokens=cut.tokens or 0, cached_tokens=cut.cached_tokens)


def joined(start: Reply, rest: Reply, transcript: Transcript) -> Reply:
    """The start of a reply and the rest of it, as one. The transcript holds the start."""
    was_thinking = transcript.thinking and split(start).thought
    transcript.add_reply(rest)
    if was_thinking:
        thinking = _sum(start.tokens, rest.tokens if transcript.thinking else rest.reasoning_tokens)
    else:
        thinking = start.reasoning_tokens
    return replace(
        start,
        text=transcript.text,
        reasoning=None,
        finish_reason=rest.finish_reason,
        tokens=_sum(start.tokens, rest.tokens),
        reasoning_tokens=thinking,
        cached_tokens=(start.cached_tokens or 0) + rest.cached_tokens
        if rest.cached_tokens is not None
        else start.cached_tokens,
        seconds=None if start.seconds is None else round(start.seconds + (rest.seconds or 0), 3),
    )


async def _rest(
    backend: Generator,
    request: Request,
    start: Reply,
    transcript: Transcript,
    listen: Listener | None = None,
) -> Reply:
    room = max(1, request.max_tokens - (start.tokens or 0))
    return (await backend.generate(request.after(transcript.text, room), listen)).reply


async def _start_of(
    source: Reply,
    budget: int,
    backend: Generator,
    capabilities: ServerCapabilities,
    request: Request,
) -> Reply | None:
    """A stored reply, as it stood after ``budget`` tokens; all of it, if its trace is no longer."""
    transcript = capabilities.transcript(source)
    trace = transcript.text[: transcript.trace_end]
    whole = replace(source, mode=request.key.mode, reused_tokens=source.tokens or 0)
    if (source.reasoning_tokens or source.tokens or budget + 1) <= budget:
        return whole
    if not trace:  # it did not think, or the server withheld its trace
        return None if source.reasoning_tokens else whole
    if (located := await backend.locate(request, trace, [budget])) is None:
        return None
    if not located[0]:
        return whole
    tokens = located[0][0].tokens
    transcript.cut(located[0][0])
    share = tokens / (source.tokens or tokens or 1)
    prompt = source.prompt_tokens
    if prompt and source.forced_at:  # it was sent twice, the second time with the trace
        prompt = (prompt - source.forced_at) // 2
    return replace(
        whole,
        text=transcript.text,
        reasoning=None,
        finish_reason="length",
        tokens=tokens,
        reused_tokens=tokens,
        prompt_tokens=prompt,
        cached_tokens=None,
        seconds=source.seconds and source.seconds * share,
    )


def _sum(a: int | None, b: int | None) -> int | None:
    return None if a is None or b is None else a + b
