"""Split a reply into its trace and its final text, whichever way the server sent it.

The same reply arrives in three shapes:

    inline      text="<think>Maybe 4.</think>So 5."
    prefilled   text="Maybe 4.</think>So 5."            the opener was in the prompt
    apart       text="So 5.", reasoning="Maybe 4."
"""

import re
from functools import lru_cache
from typing import NamedTuple

from thinkworth.records import Ending, Mode, Reply, TraceState


class Markers(NamedTuple):
    opener: str
    closer: str


THINK = Markers("<think>", "</think>")
MISTRAL = Markers("[THINK]", "[/THINK]")
HARMONY = Markers("<|channel|>analysis<|message|>", "<|channel|>final<|message|>")
SEED = Markers("<seed:think>", "</seed:think>")
KIMI = Markers("<|open|>think<|sep|>", "<|close|>think<|sep|>")
GEMMA = Markers("<|channel>thought", "<channel|>")
MINIMAX = Markers("<mm:think>", "</mm:think>")
COHERE = Markers("<|START_THINKING|>", "<|END_THINKING|>")
APERTUS = Markers("<|inner_prefix|>", "<|inner_suffix|>")
MUSE = Markers("to=self<|message|>", "to=user<|message|>")
SOLAR = Markers("<|think|>", "<|content|>")
INKLING = Markers("<|content_thinking|>", "<|content_text|>")
INKLING_2 = Markers(f"<|message_model|>{INKLING.opener}", INKLING.closer)
MARKERS = (
    *(THINK, MISTRAL, HARMONY, SEED, KIMI, GEMMA, MINIMAX, COHERE, APERTUS, MUSE, SOLAR),
    *(INKLING_2, INKLING),
    Markers("<unused94>", "<unused95>"),  # MedGemma
    Markers("◁think▷", "◁/think▷"),
    Markers("<|begin_of_thought|>", "<|end_of_thought|>"),
)
"""Those of known models. They mark a trace wherever they stand."""

# Any model might begin with these words, so they open a trace only at the end of a prompt.
APRIEL = Markers("Here are my reasoning steps:", "[BEGIN FINAL RESPONSE]")
# gpt-oss, once a decoder has dropped its special tokens: "analysisWe need...assistantfinal42".
_BARE_HARMONY = Markers("analysis", "assistantfinal")
_BY_MARKER = {marker: markers for markers in MARKERS for marker in markers} | {
    markers.closer: markers for markers in (APRIEL, _BARE_HARMONY)
}
_KNOWN = frozenset(_BY_MARKER.values())

# A tag is any other marker that is named for thinking: <thought>, <x:think>, <|start_reasoning|>.
# A prompt may also ask for one as mere layout, so it counts for less than a known model's marker.
_TAG_NAME = (
    r"(?:\w{1,20}[:|_-])?(?:think(?:_\w{1,50})?|thinking|thoughts?|reason(?:ing)?|scratch_?pad"
    r"|reflection|analysis|monologue|deliberation|chain_of_thought)"
    r"(?:[_-]process|:\w{1,20})?"
)
_ANGLE_TAG = (
    rf"(?i:/?{_TAG_NAME}(?: \w+=[^<>\n]{{1,60}})?>|\|/?{_TAG_NAME}\|>"
    rf"|\|?(?:(?:start|begin|end)_(?:of_)?{_TAG_NAME}|{_TAG_NAME}_(?:start|begin|end))\|?>)"
)
_SQUARE_TAG = r"/?(?:THINK|THINKING|THOUGHTS?|REASONING)\]"
_SQUARE_START = re.compile(r"\[/?[A-Z]{3}")
_START_OR_END = re.compile(r"(?<![a-z])(?:start|begin|end)(?![a-z])", re.IGNORECASE)
_MENTION = re.compile(r"`| (?:tags?|blocks?|sections?)\b")


def _pattern(first: str, tag: str = "") -> re.Pattern[str]:
    """A pattern with one fixed first character is searched many times faster."""
    rests = [re.escape(marker[len(first) :]) for marker in _BY_MARKER if marker.startswith(first)]
    choices = "|".join(filter(None, [*rests, tag]))
    # In maths, a space, a digit or a command follows nearly every "<" and "[".
    return re.compile(rf"{re.escape(first)}(?![\s\d\\])(?:{choices})")


# Each with two characters that its markers hold: most texts lack one, which is quick to see.
_PATTERNS = (
    ("<", ">", _pattern("<", _ANGLE_TAG)),
    ("[", "]", _pattern("[", _SQUARE_TAG)),
    ("◁", "▷", _pattern("◁")),
    ("|", "<", _pattern("to=")),
)
_ANY_MARKER = "|".join(pattern.pattern for _, _, pattern in _PATTERNS)
_LEADING = re.compile(rf"\s*({_ANY_MARKER})")
_TRAILING = re.compile(rf"(?:{_ANY_MARKER})\Z")
# Bounds on the work that a hostile reply can cause.
_SEARCHED_AT_EACH_END, _MAX_KINDS = 100_000, 6

# What some families wrap the final text in. They would stand between an answer and its end.
_WRAPPERS = re.compile(
    r"<\|(?:return|im_end|end|eot|end_message|content_model_end_sampling|end_of_msg"
    r"|(?:START|END)_(?:TEXT|RESPONSE)|(?:open|close)\|>(?:response|message)<\|sep)\|>"
)
_APRIEL_END = "[END FINAL RESPONSE]"
_SPECIAL_TOKEN = re.compile(r"<\|\w+\|>")


class Parts(NamedTuple):
    """A reply, split."""

    trace: str
    final: str
    """The text after the last closer, or everything where no trace closed."""
    whole: str
    ending: Ending
    thought: bool


class _Cut(NamedTuple):
    """A text, split by its markers alone."""

    trace: str
    final: str
    closed: bool
    inside: bool


def split(reply: Reply) -> Parts:
    """Find the final text of a reply, and whether the reply ever left its trace."""
    text, reasoning, hidden = reply.text or "", reply.reasoning or "", reply.reasoning_tokens or 0
    opened = reply.prompt_trace is TraceState.OPEN
    if not (reasoning or hidden or may_hold_markers(text)):
        return Parts("", text, text, _untagged_ending(reply), opened)
    twice = bool(reasoning) and text.strip() == reasoning.strip()
    if reasoning and _prompt_closed(reply):
        # Some parsers file all that precedes a closer as trace, although the prompt closed it,
        # and some then copy it to the content. They count it as trace too.
        misfiled = not reply.cut if twice else reply.cut is False and not text.strip()
        if misfiled:
            text, reasoning, hidden = reasoning, "", 0
    cut = _cut(text, opened=opened, apart=bool(reasoning))
    if not (cut or reasoning or hidden):
        return Parts("", _unwrap(text), text, _untagged_ending(reply), opened)
    trace, final, closed, inside = cut or _Cut("", text, False, False)
    whole = f"{reasoning}\n{text}" if reasoning else text
    never_left = bool(reasoning or hidden) and (
        not text.strip()
        # A server that is told never to send empty content sends an unclosed trace as the content.
        or (twice and (bool(reply.cut) or opened))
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


def may_hold_markers(text: str) -> bool:
    """A quick look that clears most replies of every marker and wrapper."""
    if ("<" in text and ">" in text) or "▷" in text or text.startswith(_BARE_HARMONY.opener):
        return True
    return _BARE_HARMONY.closer in text or (
        _has_square_letters(text) and _SQUARE_START.search(text) is not None
    )


def _has_square_letters(text: str) -> bool:
    """Whether a text has the rare capitals of THINK, THOUGHT, REASONING, BEGIN or END FINAL."""
    return "K" in text or "G" in text or ("L" in text and "D" in text and "F" in text)


def state_after(prompt: str) -> TraceState:
    """How a rendered prompt leaves the trace."""
    if (markers := markers_ending(prompt)) is None:
        return TraceState.UNKNOWN
    return TraceState.OPEN if prompt.rstrip().endswith(markers.opener) else TraceState.CLOSED


def markers_ending(prompt: str) -> Markers | None:
    """The markers of which one ends a prompt."""
    end = prompt.rstrip()[-200:]
    if end.endswith(APRIEL.opener):
        return APRIEL
    return _markers_of(match[0]) if (match := _TRAILING.search(end)) else None


def first_marker(text: str) -> TraceState:
    """Whether the first marker in a text opens a trace or closes one."""
    every = markers_in(text)
    positions = [
        (at, state)
        for markers in [markers for markers in every if markers in _KNOWN] or every
        for marker, state in zip(markers, (TraceState.OPEN, TraceState.CLOSED), strict=True)
        if marker not in (APRIEL.opener, _BARE_HARMONY.opener) and (at := text.find(marker)) >= 0
    ]
    return min(positions)[1] if positions else TraceState.UNKNOWN


def markers_in(text: str) -> list[Markers]:
    """Those of which a text holds the opener or the closer. ``split`` knows these and no others."""
    if len(text) > 2 * _SEARCHED_AT_EACH_END:
        text = f"{text[:_SEARCHED_AT_EACH_END]}\n{text[-_SEARCHED_AT_EACH_END:]}"
    seen: list[str] = []
    for one, other, pattern in _PATTERNS:
        if one in text and other in text and (one != "[" or _has_square_letters(text)):
            seen += pattern.findall(text)
    if _BARE_HARMONY.closer in text:
        seen.append(_BARE_HARMONY.closer)
    if not seen:
        return []
    by_closer: dict[str, Markers] = {}
    for marker in dict.fromkeys(seen):
        markers = _markers_of(marker)
        # A closer may fit several openers, so an opener has the last word.
        if marker == markers.opener or markers.closer not in by_closer:
            by_closer[markers.closer] = markers
    return list(by_closer.values())


@lru_cache(maxsize=256)
def _markers_of(marker: str) -> Markers:
    if marker in _BY_MARKER:
        return _BY_MARKER[marker]
    name, attributes, _ = marker.partition(" ")
    if "/" in name:
        return Markers(marker.replace("/", ""), marker)
    if (word := _START_OR_END.search(name)) is None:
        at = 2 if name.startswith("<|") else 1
        return Markers(marker, f"{name[:at]}/{name[at:]}{'>' if attributes else ''}")
    closes = word[0].lower() == "end"
    other = "end" if not closes else "begin" if "_of_" in name.lower() else "start"
    other = other.upper() if word[0].isupper() else other
    partner = marker[: word.start()] + other + marker[word.end() :]
    return Markers(partner, marker) if closes else Markers(marker, partner)


def _cut(text: str, *, opened: bool, apart: bool) -> _Cut | None:
    """``opened``: the prompt held an opener. ``apart``: the server has taken a trace out."""
    own = _leading(text)
    start, end = _own_closer(text, own) if own else (0, 0)
    if own and not end and (own in _KNOWN or not opened):
        return _Cut("", text, False, True)  # no other closer will do
    if not end and ">" in text:  # the usual case, which spares the trace a search
        start, end = _last_closer(text, [THINK], 0)
    rest = text[end:]
    if not (every := markers_in(rest)):
        return _Cut(text[:start], rest, True, False) if end else None
    if len(every) > _MAX_KINDS:
        return _Cut(text[:start], rest, bool(end), True)

    known = [markers for markers in every if markers in _KNOWN]
    tags = [markers for markers in every if markers not in _KNOWN]
    inside = any(_is_unclosed(rest, markers, every) for markers in known)
    if (last := _last_closer(text, known, end))[1]:
        start, end = last
    elif not (end or apart or inside or any(_is_unclosed(text, tag, every) for tag in tags)):
        # A closer that follows no opener closes the prompt's.
        bare = [tag for tag in tags if tag.opener not in text.partition(tag.closer)[0]]
        start, end = _last_closer(text, bare, 0)
    trace, final = text[:start], text[end:]
    inside = inside or any(_is_unclosed(final, tag, every) for tag in tags)
    for opener, closer in () if end or apart else tags:
        # A block amid the text is no answer. Nor does it show that the prompt's trace has closed.
        before, _, block = final.partition(opener)
        block, was_closed, after = block.rpartition(closer)
        if was_closed:
            trace, final = trace + block, f"{before}\n{after}"
    return _Cut(trace, final, bool(end), inside)


def _leading(text: str) -> Markers | None:
    """The markers whose opener begins a text."""
    bare = len(_BARE_HARMONY.opener)
    if text.startswith(_BARE_HARMONY.opener) and text[bare : bare + 1].isupper():
        return _BARE_HARMONY
    if (match := _LEADING.match(text, 0, 1_000)) is None:
        return None
    markers = _markers_of(match[1])
    return markers if markers.opener == match[1] else None


def _own_closer(text: str, markers: Markers) -> tuple[int, int]:
    if (last := _last_closer(text, [markers], 0))[1]:
        return last
    return _last_closer(text, [m for m in markers_in(text) if m.opener == markers.opener], 0)


def _last_closer(text: str, kinds: list[Markers], after: int) -> tuple[int, int]:
    """Where the last closer starts and ends; ``(0, 0)`` if there is none."""
    start = end = 0
    for _, closer in kinds:
        if (at := text.rfind(closer, end or after)) >= 0:
            start, end = at, at + len(closer)
    # "<|end|>" ends other families' whole turns, so it closes only a trace that gpt-oss opened.
    opened = text.rfind(HARMONY.opener, end or after) if HARMONY in kinds else -1
    if opened >= 0 and (at := text.find("<|end|>", opened)) >= 0:
        return at, len(text)
    return start, end


def _is_unclosed(text: str, markers: Markers, every: list[Markers]) -> bool:
    if markers in (APRIEL, _BARE_HARMONY) or (at := text.rfind(markers.opener)) < 0:
        return False
    if markers not in _KNOWN and _MENTION.match(text, at + len(markers.opener)):
        return False
    return not _last_closer(text, [m for m in every if m.opener == markers.opener], at)[1]


def _prompt_closed(reply: Reply) -> bool:
    if reply.prompt_trace is TraceState.UNKNOWN:
        return reply.mode == Mode.SHORT  # all that an imported reply may tell
    return reply.prompt_trace is TraceState.CLOSED


def _untagged_ending(reply: Reply) -> Ending:
    if _prompt_closed(reply):
        return Ending.OUTSIDE
    if reply.prompt_trace is TraceState.OPEN or reply.cut:
        return Ending.INSIDE
    return Ending.UNTAGGED


def _has_words(trace: str) -> bool:
    """Whether a trace is more than the empty block that hybrid models write in short mode."""
    head = trace[:200]
    if opener := _LEADING.match(head):
        head = head[opener.end() :]
    return bool(_SPECIAL_TOKEN.sub("", head).strip())


def _unwrap(final: str) -> str:
    start, end = final[:-_SEARCHED_AT_EACH_END], final[-_SEARCHED_AT_EACH_END:]
    if "|" in end and "<" in end:
        end = _WRAPPERS.sub("\n", end)
    return start + (end.replace(_APRIEL_END, "\n") if "]" in end else end)
