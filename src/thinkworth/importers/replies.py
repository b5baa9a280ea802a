"""Split a row's cells into those of each reply, and convert them to what a run stores."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from thinkworth.errors import option
from thinkworth.files import cells
from thinkworth.files.nesting import is_chat
from thinkworth.files.row import RowError, dig
from thinkworth.importers import completions
from thinkworth.importers.roles import REPLY_ROLES, mode_name
from thinkworth.records import Reply, TraceState
from thinkworth.tasks.columns import Cells

_SHARED_ROLES = {"model", "mode", "finish_reason", "truncated", "may_be_stripped"}
"""A single value of these holds for all of a row's replies. Of the others, it would be a total."""
_LISTED_ROLES = (REPLY_ROLES | _SHARED_ROLES) - {"response"}
_Value = TypeVar("_Value")


def split(found: Cells) -> Iterator[Cells]:
    """Yield each reply's cells. Beside a list of replies, a list holds a cell for each."""
    response = found.get("response")
    is_list = isinstance(response, list) and not is_chat(response)
    responses: Any = response if is_list else [response]
    if not responses:
        raise RowError("its list of replies is empty")
    # A lone reply's probes are a list too, and so may its tokens be.
    listed = found.keys() & (_LISTED_ROLES if is_list else _LISTED_ROLES - {"probes"})
    for number, each in enumerate(responses):
        own = found | {"response": each}
        for role in listed:
            if not isinstance(cell := found[role], list):
                own[role] = cell if len(responses) == 1 or role in _SHARED_ROLES else None
            elif len(responses) > 1 or len(cell) == 1:
                own[role] = dig(cell, number)
        if cells.CutText in (type(each), type(own.get("reasoning"))):
            # Leaving out the longest replies would flatter, so they are missing samples.
            own |= dict.fromkeys(REPLY_ROLES - {"sample"}) | {"error": cells.CutText.CAUSE}
        yield from completions.choices_of(own)


def reply_of(found: Cells, takes_verdict: bool) -> Reply:
    """Return a reply. Its key is not yet set, but for any model and mode that the file gives."""
    text, reasoning = completions.message(found["response"])
    if isinstance(found.get("reasoning"), str):
        reasoning = cells.text(found["reasoning"]) or reasoning
    if takes_verdict:
        verdict = cells.truth(found.get("verdict"), "the verdict")
    else:  # a column named score may hold anything
        verdict = _if_readable(cells.truth, found.get("verdict"))
    finish_reason = completions.finish_reason(found.get("finish_reason"))
    if (was_cut := _if_readable(cells.truth, found.get("truncated"))) is not None:
        finish_reason = "length" if was_cut else finish_reason or "stop"
    if type(tokens := found.get("tokens")) is list:  # the tokens themselves
        tokens = len(tokens) or None
    tokens = cells.count(tokens, "the token count")
    return Reply(
        model=cells.name(found.get("model")) or "",
        task="",
        problem="",
        mode=mode_name(found.get("mode")) or "",
        sample=0,
        text=text,
        reasoning=reasoning,
        finish_reason=finish_reason,
        tokens=tokens,
        reasoning_tokens=cells.count(found.get("reasoning_tokens"), "the reasoning tokens") or None,
        token_source=None if tokens is None else "source",
        prompt_trace=found.get("prompt_trace", TraceState.UNKNOWN),
        source_correct=verdict,
        extracted_answer=cells.text(found.get("extracted_answer")),
        prompt_tokens=_if_readable(cells.count, found.get("prompt_tokens")),
        cached_tokens=_if_readable(cells.count, found.get("cached_tokens")),
        seconds=_if_readable(cells.number, found.get("seconds")),
    )


def failure_of(reply: Reply, error: object, place: str, takes_verdict: bool) -> str | None:
    """Return why a sample is missing, if it is."""
    if reply.text or reply.reasoning or reply.extracted_answer:
        return None
    if error and not reply.tokens:
        return str(dig(error, "message") or error)[:200]
    if reply.finish_reason in completions.FAILED_REASONS and not reply.tokens:
        return f"the request ended in {reply.finish_reason}"
    if reply.text is not None or reply.extracted_answer is not None:
        return None  # the model said nothing
    if reply.source_correct is None:
        return f"{place} has neither text nor verdict"
    if not takes_verdict:
        remedy = f"{option('verdict_column', 'NAME')} takes the source's verdict"
        raise RowError(f"no text to grade; {remedy}")
    return None


def _if_readable(read: Callable[[object, str], _Value], cell: object) -> _Value | None:
    try:
        return None if cell is None else read(cell, "a cell")
    except RowError:
        return None
