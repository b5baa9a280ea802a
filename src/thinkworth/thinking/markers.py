"""The markers with which models open and close a trace, and how to find them in a text."""

import re
from functools import lru_cache
from typing import NamedTuple

from thinkworth.records import TraceState


class Markers(NamedTuple):
    """What a model writes around its trace."""

    opener: str
    closer: str
    layout: str = "{opener}\n{trace}\n{closer}\n\n"
    """How the model sets them out, up to the first word of its final text."""

    @property
    def opening(self) -> str:
        """All that the model writes before the first word of its trace."""
        return self.layout.partition("{trace}")[0].format(opener=self.opener)

    @property
    def closing(self) -> str:
        """All that the model writes between its trace and its final text."""
        return self.layout.partition("{trace}")[2].format(closer=self.closer)


_TIGHT = "{opener}{trace}{closer}"
_INKLING_LAYOUT = "{opener}{trace}<|end_message|><|message_model|>{closer}"

THINK = Markers("<think>", "</think>")
MISTRAL = Markers("[THINK]", "[/THINK]", _TIGHT)
HARMONY = Markers(
    "<|channel|>analysis<|message|>",
    "<|channel|>final<|message|>",
    "{opener}{trace}<|end|><|start|>assistant{closer}",
)
SEED = Markers("<seed:think>", "</seed:think>")
KIMI = Markers("<|open|>think<|sep|>", "<|close|>think<|sep|>", _TIGHT + "<|open|>response<|sep|>")
GEMMA = Markers("<|channel>thought", "<channel|>", "{opener}\n{trace}\n{closer}")
MINIMAX = Markers("<mm:think>", "</mm:think>", _TIGHT)
COHERE = Markers("<|START_THINKING|>", "<|END_THINKING|>", _TIGHT)
APERTUS = Markers("<|inner_prefix|>", "<|inner_suffix|>", _TIGHT)
MUSE = Markers(
    "to=self<|message|>", "to=user<|message|>", " {opener}{trace}<|eom|><|start|>assistant {closer}"
)
SOLAR = Markers("<|think|>", "<|content|>", "{opener}{trace}<|end|><|begin|>assistant{closer}")
INKLING = Markers("<|content_thinking|>", "<|content_text|>", _INKLING_LAYOUT)
INKLING_2 = Markers(f"<|message_model|>{INKLING.opener}", INKLING.closer, _INKLING_LAYOUT)
MARKERS = (
    *(THINK, MISTRAL, HARMONY, SEED, KIMI, GEMMA, MINIMAX, COHERE, APERTUS, MUSE, SOLAR),
    *(INKLING_2, INKLING),
    Markers("<unused94>", "<unused95>"),  # MedGemma
    Markers("◁think▷", "◁/think▷"),
    Markers("<|begin_of_thought|>", "<|end_of_thought|>"),
)
"""The markers of known models, which count wherever they stand in a reply."""

# Any model might begin with these words, so they open a trace only at the end of a prompt.
APRIEL = Markers(
    "Here are my reasoning steps:", "[BEGIN FINAL RESPONSE]", "{opener}\n{trace}\n{closer}\n"
)
# gpt-oss, once a decoder has dropped its special tokens: "analysisWe need...assistantfinal42".
BARE_HARMONY = Markers("analysis", "assistantfinal", _TIGHT)

_BY_MARKER = {
    **{marker: markers for markers in MARKERS for marker in (markers.opener, markers.closer)},
    APRIEL.closer: APRIEL,
    BARE_HARMONY.closer: BARE_HARMONY,
}
KNOWN = frozenset(_BY_MARKER.values())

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


def _pattern(first: str, tag: str = "") -> re.Pattern[str]:
    """Match the markers that begin with ``first``. A fixed start is searched many times faster."""
    rests = [re.escape(marker[len(first) :]) for marker in _BY_MARKER if marker.startswith(first)]
    choices = "|".join(filter(None, [*rests, tag]))
    # In maths, a space, a digit or a command follows nearly every "<" and "[".
    return re.compile(rf"{re.escape(first)}(?![\s\d\\])(?:{choices})")


# Each pattern comes with two characters that all of its markers contain. Most texts lack one of
# them, which is much quicker to find out than running the pattern.
_PATTERNS = (
    ("<", ">", _pattern("<", _ANGLE_TAG)),
    ("[", "]", _pattern("[", _SQUARE_TAG)),
    ("◁", "▷", _pattern("◁")),
    ("|", "<", _pattern("to=")),
)
_ANY_MARKER = "|".join(pattern.pattern for _, _, pattern in _PATTERNS)
_LEADING = re.compile(rf"\s*({_ANY_MARKER})")
_TRAILING = re.compile(rf"(?:{_ANY_MARKER})\Z")

SEARCHED_AT_EACH_END = 100_000
"""Only so many characters at each end of a text are searched, which bounds the work."""


def may_hold_markers(text: str) -> bool:
    """Rule out quickly, for most replies, that they contain any marker or wrapper."""
    if ("<" in text and ">" in text) or "▷" in text or text.startswith(BARE_HARMONY.opener):
        return True
    return BARE_HARMONY.closer in text or (
        _has_square_letters(text) and _SQUARE_START.search(text) is not None
    )


def _has_square_letters(text: str) -> bool:
    """Whether a text has the rare capitals of THINK, THOUGHT, REASONING, BEGIN or END FINAL."""
    return "K" in text or "G" in text or ("L" in text and "D" in text and "F" in text)


def state_after(prompt: str) -> TraceState:
    """Return whether a rendered prompt ends by opening a trace, or by closing one."""
    if (markers := markers_ending(prompt)) is None:
        return TraceState.UNKNOWN
    return TraceState.OPEN if prompt.rstrip().endswith(markers.opener) else TraceState.CLOSED


def markers_ending(prompt: str) -> Markers | None:
    """Return the markers whose opener or closer ends a prompt."""
    end = prompt.rstrip()[-200:]
    if end.endswith(APRIEL.opener):
        return APRIEL
    return _markers_of(match[0]) if (match := _TRAILING.search(end)) else None


def first_marker(text: str) -> TraceState:
    """Return whether the first marker in a text opens a trace or closes one."""
    found = markers_in(text)
    positions = []
    for markers in [markers for markers in found if markers in KNOWN] or found:
        if markers not in (APRIEL, BARE_HARMONY):
            positions.append((text.find(markers.opener), TraceState.OPEN))
        positions.append((text.find(markers.closer), TraceState.CLOSED))
    positions = [(at, state) for at, state in positions if at >= 0]
    return min(positions)[1] if positions else TraceState.UNKNOWN


def markers_in(text: str) -> list[Markers]:
    """Return the markers whose opener or closer occurs in a text."""
    if len(text) > 2 * SEARCHED_AT_EACH_END:
        text = f"{text[:SEARCHED_AT_EACH_END]}\n{text[-SEARCHED_AT_EACH_END:]}"
    seen: list[str] = []
    for one, other, pattern in _PATTERNS:
        if one in text and other in text and (one != "[" or _has_square_letters(text)):
            seen += pattern.findall(text)
    if BARE_HARMONY.closer in text:
        seen.append(BARE_HARMONY.closer)
    if not seen:
        return []
    by_closer: dict[str, Markers] = {}
    for marker in dict.fromkeys(seen):
        markers = _markers_of(marker)
        # A closer may fit several openers, so an opener has the last word.
        if marker == markers.opener or markers.closer not in by_closer:
            by_closer[markers.closer] = markers
    return list(by_closer.values())


def leading_markers(text: str) -> Markers | None:
    """Return the markers whose opener begins a text."""
    bare = len(BARE_HARMONY.opener)
    if text.startswith(BARE_HARMONY.opener) and text[bare : bare + 1].isupper():
        return BARE_HARMONY
    if (match := _LEADING.match(text, 0, 1_000)) is None:
        return None
    markers = _markers_of(match[1])
    return markers if markers.opener == match[1] else None


def without_leading_marker(text: str) -> str:
    match = _LEADING.match(text)
    return text[match.end() :] if match else text


@lru_cache(maxsize=256)
def _markers_of(marker: str) -> Markers:
    """Pair a marker with its partner. That of an unknown tag is worked out from its spelling."""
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
