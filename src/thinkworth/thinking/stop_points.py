"""Find where a trace can be stopped: at its transitions, and where it starts to repeat itself.

The points are the same whether the trace is searched whole or as it arrives in pieces.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import asdict

from thinkworth.records import Ending, ProbeKind
from thinkworth.thinking.markers import without_leading_marker
from thinkworth.thinking.trace import Parts
from thinkworth.thinking.transcript import Transcript

_TRANSITION = re.compile(r"\b(wait)\b|(?<=\n\n)\S", re.IGNORECASE)
_LOOKAHEAD = len("wait") + 1

_LOOP_LENGTH = 2000
_LOOP_PERIODS = 4
_LOOP_CHECK_EVERY = 250


class Spacing(Struct, frozen=True):
    """Where a trace is probed. Gaps are in characters, which a stream and a file count alike."""

    gap: int = 200
    """A transition this close to the last probed one is passed over, since they come in bursts."""
    max_probes: int | None = None
    """The most transitions that are probed in one trace."""
    every: int = 512
    """The tokens between budget probes."""
    growth: float = 0.05
    """Unless the gap is 0, it grows to this share of the trace so far."""
    paragraph_gap: int | None = 1000
    """If no "wait" comes within this distance after the gap, a paragraph's end is probed."""
    short_probes: bool = True
    """A probe ends as soon as its confidence is known, and not at its token limit."""

    @property
    def transition_settings(self) -> dict[str, Any]:
        """All but ``every``: budget probes change nothing about where a strategy stops."""
        return {name: value for name, value in asdict(self).items() if name != "every"}


class Point(NamedTuple):
    kind: ProbeKind
    offset: int
    """The characters of the trace's own words before it."""
    tokens: int
    """The tokens of the reply before it."""


class PointFinder:
    """Finds the transitions of one trace if it is given a spacing, and its loop if asked to."""

    def __init__(self, transcript: Transcript, spacing: Spacing | None, *, loop: bool) -> None:
        self._transcript, self._spacing = transcript, spacing
        self.searched_to = 0
        """The offset in the transcript's text before which no new point can turn up."""
        self._transitions_found = 0
        # These offsets count from the first word of the trace.
        self._gap_end = 0
        self._search_from = 0
        self._next_loop_check = _LOOP_LENGTH if loop else None

    def find(self, *, growing: bool) -> list[Point]:
        """Return the points that have not been returned yet, in order, with estimated tokens."""
        transcript = self._transcript
        start = transcript.start
        if growing and not transcript.closed:
            end = transcript.settled_end
            horizon = end - _LOOKAHEAD
        else:
            horizon = end = transcript.end
        self.searched_to = horizon
        found = [(at, ProbeKind.TRANSITION) for at in self._transitions(start, horizon, end)]
        if (loop := self._loop(start, horizon)) is not None:
            found = sorted([(loop, ProbeKind.LOOP), *found], key=lambda point: point[0])
        return [Point(kind, at, transcript.tokens_before(start + at)) for at, kind in found]

    def _transitions(self, start: int, horizon: int, end: int) -> Iterator[int]:
        spacing, text = self._spacing, self._transcript.text
        while spacing and self._transitions_found != spacing.max_probes:
            match = _TRANSITION.search(text, start + self._search_from, end)
            if match is None or match.start() >= horizon:
                self._search_from = max(self._search_from, horizon - start)
                return
            offset = match.start() - start
            self._search_from = offset + 1
            is_overdue = (
                spacing.paragraph_gap is not None
                and offset >= self._gap_end + spacing.paragraph_gap
            )
            if match[1] or is_overdue:
                self._transitions_found += 1
                gap = max(spacing.gap, int(spacing.growth * offset)) if spacing.gap else 1
                self._gap_end = offset + gap
                self._search_from = self._gap_end
                yield offset

    def _loop(self, start: int, horizon: int) -> int | None:
        """Look only at fixed offsets, so that the answer does not depend on the pieces' sizes."""
        while (offset := self._next_loop_check) is not None and start + offset <= horizon:
            if _ends_in_a_loop(self._transcript.text, start, start + offset):
                self._next_loop_check = None
                return offset
            self._next_loop_check = offset + _LOOP_CHECK_EVERY
        return None


def find_loop(transcript: Transcript) -> Point | None:
    """Return where a finished trace is first seen to repeat itself, with estimated tokens."""
    return next(iter(PointFinder(transcript, None, loop=True).find(growing=False)), None)


def has_loop(parts: Parts) -> bool:
    """Say whether a reply's trace loops, at a small part of the cost of its transcript.

    The text between two closers is searched too, so ``find_loop`` may then find nothing.
    """
    trace = parts.trace or (parts.whole if parts.ending is Ending.INSIDE else "")
    if len(trace) < _LOOP_LENGTH:
        return False
    words = without_leading_marker(trace).lstrip()
    ends = range(_LOOP_LENGTH, len(words) + 1, _LOOP_CHECK_EVERY)
    return any(_ends_in_a_loop(words, 0, end) for end in ends)


def _ends_in_a_loop(text: str, start: int, end: int) -> bool:
    """Whether the last 2,000 characters, and at least four periods, repeat exactly."""
    # In any such loop, the last three quarters of those characters also stand one period earlier.
    tail_start = end - _LOOP_LENGTH * (_LOOP_PERIODS - 1) // _LOOP_PERIODS
    longest_period = (end - start) // _LOOP_PERIODS
    if text.find(text[end - 32 : end], end - 32 - longest_period, end - 1) < 0:
        return False  # This is the usual case, and a short text is searched for much faster.
    earlier = text.rfind(text[tail_start:end], tail_start - longest_period, end - 1)
    if earlier < 0:
        return False
    period = tail_start - earlier
    loop_start = end - max(_LOOP_LENGTH, _LOOP_PERIODS * period)
    return text[loop_start : end - period] == text[loop_start + period : end]
