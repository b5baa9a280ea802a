"""Generate one whole reply: in any mode, under a thinking budget, or on from a lower cap."""

from collections.abc import Sequence

from msgspec.structs import replace

from thinkworth.backends.growing_reply import GrowingReply, Reader
from thinkworth.backends.protocol import (
    Generator,
    Positions,
    Request,
    SampleError,
    ServerCapabilities,
)
from thinkworth.records import Reply
from thinkworth.thinking.transcript import Position, Transcript


async def generate_reply(
    backend: Generator,
    capabilities: ServerCapabilities,
    request: Request,
    reader: Reader | None = None,
    longer: Reply | None = None,
) -> Reply:
    """``longer`` is a stored reply with a larger budget or none, whose trace a budget reuses."""
    # On a server that cannot continue a trace, its own field keeps the budget.
    budget = request.mode.budget if capabilities.continues else None
    if not (budget or reader):
        return (await backend.generate(request)).reply
    if budget and longer and (reply := await _reuse(backend, capabilities, request, longer)):
        return reply
    growing = GrowingReply(backend, capabilities, request, reader)
    if budget and budget < request.max_tokens:
        await growing.write_until(budget)
        if growing.finish_reason is None and growing.transcript.thinking:
            growing.close_at(Position(len(growing.transcript.text), growing.tokens), None)
    await growing.finish()
    return await growing.result()


async def continue_reply(
    backend: Generator, capabilities: ServerCapabilities, request: Request, cut: Reply
) -> Reply:
    """Take a reply that a lower cap cut on to the request's cap."""
    growing = GrowingReply(backend, capabilities, request, start=cut)
    if not growing.transcript.text or (cut.reasoning_tokens and not growing.transcript.end):
        raise SampleError("the server withheld the trace of a cut reply, so it cannot go on")
    await growing.finish()
    whole = await growing.result()
    # It is priced as if it had been given the higher cap from the start.
    return replace(
        whole,
        prompt_tokens=cut.prompt_tokens,
        cached_tokens=cut.cached_tokens,
        seconds=_with_seconds_of(cut, cut.tokens or 0, whole),
        reused_tokens=cut.tokens or 0,
    )


def reusing(stored: Reply, tokens: int, stopped: Reply) -> Reply:
    """Add to a reply the cost of the first ``tokens`` of a stored trace, which it took over."""
    prompt = stored.prompt_tokens
    if prompt and stored.forced_at:  # Its prompt was sent twice, the second time with the trace.
        prompt = (prompt - stored.forced_at) // 2
    return replace(
        stopped,
        token_source=stored.token_source,
        prompt_tokens=prompt and prompt + (stopped.prompt_tokens or 0),
        seconds=_with_seconds_of(stored, tokens, stopped),
        reused_tokens=tokens,
    )


async def locate_in_trace(
    backend: Generator,
    request: Request,
    transcript: Transcript,
    budgets: Sequence[int],
    offsets: Sequence[int] = (),
) -> Positions | None:
    """Locate budgets and offsets in a stored trace. Budgets that it ended within are left out.

    As in a live request, a trace has ended only once all of its closer has been written.
    """
    closer_at = transcript.closer_at
    end = len(transcript.text) if closer_at is None else closer_at + len(transcript.markers.closer)
    return await backend.locate(request, transcript.text[:end], budgets, offsets)


async def _reuse(
    backend: Generator, capabilities: ServerCapabilities, request: Request, longer: Reply
) -> Reply | None:
    budget = request.mode.budget or 0
    growing = GrowingReply(backend, capabilities, request, start=longer)
    unchanged = replace(longer, mode=request.key.mode, reused_tokens=longer.tokens or 0)
    if (longer.reasoning_tokens or longer.tokens or budget + 1) <= budget:
        return unchanged
    if not growing.transcript.end:  # It did not think, or the server withheld its trace.
        return None if longer.reasoning_tokens else unchanged
    located = await locate_in_trace(backend, request, growing.transcript, [budget])
    if located is None:
        return None
    if not located[0]:
        return unchanged
    (position,) = located[0]
    growing.close_at(position, None)
    await growing.finish()
    return reusing(longer, position.tokens, await growing.result())


def _with_seconds_of(stored: Reply, tokens: int, rest: Reply) -> float | None:
    """Return the seconds of a reply whose first tokens are those of a stored one."""
    if stored.seconds is None:
        return None
    share = min(1, tokens / stored.tokens) if stored.tokens else 1
    return round(stored.seconds * share + (rest.seconds or 0), 3)
