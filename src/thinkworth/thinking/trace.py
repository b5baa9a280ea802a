"""Split a reply into its trace and its final text, whichever way the server sent it.

The same reply arrives in three shapes:

    inline      text="<think>Maybe 4.</think>So 5."
    prefilled   text="Maybe 4.</think>So 5."            the opener was in the prompt
    apart       text="So 5.", reasoning="Maybe 4."
"""

import re
from typing import NamedTuple

from thinkworth.records import Ending, Mode, Reply, TraceState
from thinkworth.thinking.markers import (
    APRIEL,
    BARE_HARMONY,
    HARMONY,
    KNOWN,
    SEARCHED_AT_EACH_END,
    THINK,
    Markers,
    leading_markers,
    markers_in,
    may_hold_markers,
    without_leading_marker,
)

_MAX_KINDS_OF_MARKERS = 6
"""A reply with more kinds than this counts as unfinished, which bounds the work."""
# What follows a tag that is only being talked about, as in "the <thinking> tags".
_MENTION = re.compile(r"`| (?:tags?|blocks?|sections?)\b")

# What some families wrap the final text in. They would stand between an answer and its end.
_WRAPPERS = re.compile(
    r"<\|(?:return|im_end|end|eot|end_message|content_model_end_sampling|end_of_msg"
    r"|(?:START|END)_(?:TEXT|RESPONSE)|(?:open|close)\|>(?:response|message)<\|sep)\|>"
)
_APRIEL_END = "[END FINAL RESPONSE]"
_SPECIAL_TOKEN = re.compile(r"<\|\w+\|>")


class Parts(NamedTuple):
    """A reply, split into what is scored and what is not."""

    trace: str
    """The text before the last closer, or the trace that the server sent apart."""
    final: str
    """The text after the last closer, or everything where no trace closed."""
    whole: str
    ending: Ending
    thought: bool
    """The reply has a trace with words in it, whether shown or withheld."""


class _Division(NamedTuple):
    """A text, split by its markers alone."""

    trace: str
    final: str
    closed: bool
    inside: bool
    """The text ends inside a trace."""


def split(reply: Reply) -> Parts:
    """Find the final text of a reply, and whether the reply ever left its trace."""
    text, reasoning, hidden = reply.text or "", reply.reasoning or "", reply.reasoning_tokens or 0
    opened = reply.prompt_trace is TraceState.OPEN
    if not (reasoning or hidden or may_hold_markers(text)):
        return Parts("", text, text, _untagged_ending(reply), opened)
    sent_twice = bool(reasoning) and text.strip() == reasoning.strip()
    if reasoning and _is_misfiled(reply, sent_twice=sent_twice):
        text, reasoning, hidden = reasoning, "", 0
    division = _divide(text, opened=opened, apart=bool(reasoning))
    if not (division or reasoning or hidden):
        return Parts("", _unwrap(text), text, _untagged_ending(reply), opened)
    trace, final, closed, inside = division or _Division("", text, False, False)
    whole = f"{reasoning}\n{text}" if reasoning else text
    never_left = bool(reasoning or hidden) and (
        not text.strip()
        # A server that is told never to send empty content sends an unclosed trace as the content.
        or (sent_twice and (bool(reply.cut) or opened))
        or (not reasoning and hidden == reply.tokens)
    )
    if never_left and not closed:
        return Parts(reasoning or text, whole, whole, Ending.INSIDE, True)

    trace = reasoning or trace
    if inside:
        ending = Ending.INSIDE
    elif closed or reasoning or hidden:
        ending = Ending.OUTSIDE
    else:
        ending = _untagged_ending(reply)
    thought = inside or (opened and ending is Ending.INSIDE) or hidden > 2 or _has_words(trace)
    return Parts(trace, _unwrap(final), whole, ending, thought)


def _divide(text: str, *, opened: bool, apart: bool) -> _Division | None:
    """Divide a text at its markers, if it has any.

    ``opened`` says that the prompt ended with an opener, and ``apart`` that the server has already
    taken a trace out of the text.
    """
    own = leading_markers(text)
    start, end = _own_closer(text, own) if own else (0, 0)
    if own and not end and (own in KNOWN or not opened):
        return _Division("", text, False, True)  # Only its own closer could have ended it.
    if not end and ">" in text:  # Trying the usual closer first saves searching the trace.
        start, end = _last_closer(text, [THINK], 0)
    rest = text[end:]
    if not (found := markers_in(rest)):
        return _Division(text[:start], rest, True, False) if end else None
    if len(found) > _MAX_KINDS_OF_MARKERS:
        return _Division(text[:start], rest, bool(end), True)

    known = [markers for markers in found if markers in KNOWN]
    tags = [markers for markers in found if markers not in KNOWN]
    inside = any(_is_unclosed(rest, markers, found) for markers in known)
    if (last := _last_closer(text, known, end))[1]:
        start, end = last
    elif not (end or apart or inside or any(_is_unclosed(text, tag, found) for tag in tags)):
        # A closer that follows no opener closes the prompt's.
        bare = [tag for tag in tags if tag.opener not in text.partition(tag.closer)[0]]
        start, end = _last_closer(text, bare, 0)
    trace, final = text[:start], text[end:]
    inside = inside or any(_is_unclosed(final, tag, found) for tag in tags)
    if end or apart:
        return _Division(trace, final, bool(end), inside)
    for opener, closer, _ in tags:
        # A block amid the text is no answer. Nor does it show that the prompt's trace has closed.
        before, _, block = final.partition(opener)
        block, was_closed, after = block.rpartition(closer)
        if was_closed:
            trace, final = trace + block, f"{before}\n{after}"
    return _Division(trace, final, False, inside)


def _is_misfiled(reply: Reply, *, sent_twice: bool) -> bool:
    """Whether a server's parser filed a finished reply as its trace, and counted it as that too.

    Parsers do so if the prompt closed the trace, and some then copy it to the content. They also do
    so if they do not know the model's closer.
    """
    ended_without_content = reply.cut is False and not (reply.text or "").strip()
    if _prompt_closed(reply):
        return not reply.cut if sent_twice else ended_without_content
    return ended_without_content and _has_final_text(reply.reasoning or "")


def _has_final_text(text: str) -> bool:
    division = _divide(text, opened=False, apart=True)
    return bool(division and division.closed and not division.inside and division.final.strip())


def _own_closer(text: str, markers: Markers) -> tuple[int, int]:
    if (last := _last_closer(text, [markers], 0))[1]:
        return last
    return _last_closer(text, [m for m in markers_in(text) if m.opener == markers.opener], 0)


def _last_closer(text: str, kinds: list[Markers], after: int) -> tuple[int, int]:
    """Return where the last closer starts and ends, or ``(0, 0)`` if there is none."""
    start = end = 0
    for _, closer, _ in kinds:
        if (at := text.rfind(closer, end or after)) >= 0:
            start, end = at, at + len(closer)
    # "<|end|>" ends other families' whole turns, so it closes only a trace that gpt-oss opened.
    opened = text.rfind(HARMONY.opener, end or after) if HARMONY in kinds else -1
    if opened >= 0 and (at := text.find("<|end|>", opened)) >= 0:
        return at, len(text)
    return start, end


def _is_unclosed(text: str, markers: Markers, found: list[Markers]) -> bool:
    if markers in (APRIEL, BARE_HARMONY) or (at := text.rfind(markers.opener)) < 0:
        return False
    if markers not in KNOWN and _MENTION.match(text, at + len(markers.opener)):
        return False
    return not _last_closer(text, [m for m in found if m.opener == markers.opener], at)[1]


def _prompt_closed(reply: Reply) -> bool:
    if reply.prompt_trace is TraceState.UNKNOWN:
        return reply.mode == Mode.SHORT  # An imported reply may tell no more than its mode.
    return reply.prompt_trace is TraceState.CLOSED


def _untagged_ending(reply: Reply) -> Ending:
    if _prompt_closed(reply):
        return Ending.OUTSIDE
    if reply.prompt_trace is TraceState.OPEN or reply.cut:
        return Ending.INSIDE
    return Ending.UNTAGGED


def _has_words(trace: str) -> bool:
    """Whether a trace is more than the empty block that hybrid models write in short mode."""
    return bool(_SPECIAL_TOKEN.sub("", without_leading_marker(trace[:200])).strip())


def _unwrap(final: str) -> str:
    start, end = final[:-SEARCHED_AT_EACH_END], final[-SEARCHED_AT_EACH_END:]
    if "|" in end and "<" in end:
        end = _WRAPPERS.sub("\n", end)
    return start + (end.replace(_APRIEL_END, "\n") if "]" in end else end)
