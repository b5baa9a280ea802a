r"""A reply as the model wrote it, markers and all, so that it can be cut and continued.

    <think>\nMaybe 4. Wait, 5.\n</think>\n\nIt is 5.
             ^start           ^end

The thinking ends at the first closer, since that is all that a stream or a server's parser can
know. What is scored is the text after the last one, which ``trace.split`` finds.
"""

import re
from bisect import bisect_right, insort
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, Self

from thinkworth.records import Ending, Reply, TraceState
from thinkworth.thinking.markers import (
    THINK,
    Markers,
    leading_markers,
    markers_in,
    may_hold_markers,
)
from thinkworth.thinking.trace import split

CONTENT = "content"
"""The field of a chat message that holds all text but a trace that is sent apart."""

_CHARACTERS_PER_TOKEN = 4


class Position(NamedTuple):
    """A place in a text, counted in characters and in tokens."""

    offset: int
    tokens: int


def estimate_tokens(characters: int) -> int:
    """Estimate the tokens of a text of which nothing is known but its length."""
    return -(-characters // _CHARACTERS_PER_TOKEN)


class Seam(NamedTuple):
    """Where a server went from its field for the trace to the content, and a closer was put in."""

    trace_end: int
    final_start: int
    line_breaks: str
    """Those with which the content began. The closer's own stand in their place."""


class _Layout(NamedTuple):
    """What follows from a pair of markers. It is worked out once, since every reply needs it."""

    opening: str
    closing: str
    before_closer: str
    after_closer: str
    longest: int
    start: re.Pattern[str]


@lru_cache(maxsize=64)
def _layout_of(markers: Markers) -> _Layout:
    opening, closing = markers.opening, markers.closing
    before, _, after = closing.partition(markers.closer)
    start = re.compile(rf"\s*(?:{re.escape(markers.opener)}\s*)?")
    longest = max(len(opening), len(closing))
    return _Layout(opening, closing, before.strip(), after.strip(), longest, start)


class Transcript:
    """Puts back the markers that a server's parser took out, and keeps track of token counts."""

    def __init__(self, markers: Markers, opened: bool | None) -> None:
        """``opened`` says whether the prompt ends with the opener. It is ``None`` if unknown."""
        self.markers = markers
        self.text = ""
        self.field: str | None = None
        """The field in which the server sent the trace apart, if it did."""
        self.field_start: int | None = None
        """Where the text of that field begins."""
        self.seam: Seam | None = None
        self.closer_at: int | None = None
        self._opened = opened
        self._receiving_apart = False
        self._layout = _layout_of(markers)
        self._start: int | None = None
        self._end_of_closed_trace = 0
        self._counts = [Position(0, 0)]
        self._uncounted_pieces = 0

    @classmethod
    def of(cls, reply: Reply, markers: Markers | None = None, opened: bool | None = None) -> Self:
        """Return the transcript of a stored reply. What is not given is read from the reply."""
        text = reply.text or ""
        markers = markers or _markers_of_reply(text)
        if reply.prompt_trace is not TraceState.UNKNOWN:
            opened = reply.prompt_trace is TraceState.OPEN
        elif opened is None and not (reply.reasoning or markers.closer in text):
            # Only the scorer's rules can tell a trace that never closed from a plain answer.
            opened = None if split(reply).ending is Ending.INSIDE else False
        transcript = cls(markers, opened)
        transcript.add_reply(reply)
        if reply.tokens:
            if transcript.closed and reply.reasoning_tokens:
                transcript.note_count(transcript.final_start, reply.reasoning_tokens)
            transcript.note_count(len(transcript.text), reply.tokens)
        return transcript

    def add(self, field: str, piece: str) -> None:
        """Add a piece of the reply, as it came in a field of the server's message."""
        if field != CONTENT:
            if not self.text:
                opening = "" if self._opened else self._layout.opening
                self.text = opening.rstrip("\n") if piece.startswith("\n") else opening
                self.field_start = len(self.text)
            self.field, self._receiving_apart = field, self.closer_at is None
        elif self._receiving_apart:
            trace_end, words = len(self.text), piece.lstrip("\n")
            self.close()
            self.seam = Seam(trace_end, len(self.text), piece.removesuffix(words))
            piece = words
        # CPython appends in place only to a string that has a single reference.
        text, self.text = self.text, ""
        text += piece
        self.text = text
        self._uncounted_pieces += 1
        if self.closer_at is None:
            closer = self.markers.closer
            if (at := text.find(closer, max(0, len(text) - len(piece) - len(closer)))) >= 0:
                self._note_closer(at)

    def add_reply(self, reply: Reply, field: str = "reasoning_content") -> None:
        """Add a whole reply. ``field`` is the server's name for a trace that came apart."""
        if reply.reasoning:
            self.add(field, reply.reasoning)
        if reply.text and reply.text != reply.reasoning:  # Some servers send a cut trace twice.
            self.add(CONTENT, reply.text)
        self.end_request()

    def end_request(self) -> None:
        """Note that what follows comes from another request, which the server may not parse."""
        self._receiving_apart = False

    def text_before(self, offset: int) -> str:
        """Return the start of the text, without half of a character or of the closer at its end."""
        text, closer = self.text[:offset].rstrip("\ufffd"), self.markers.closer
        for size in range(len(closer) - 1, 1, -1):
            if text.endswith(closer[:size]):
                return text[:-size]
        return text

    def cut(self, position: Position) -> None:
        """Go back to a place in the trace."""
        self.text = self.text_before(position.offset)
        self.closer_at = self.seam = self._start = None
        self._receiving_apart = False
        self._counts = [count for count in self._counts if count.offset <= len(self.text)]
        self.note_count(len(self.text), position.tokens)

    def close(self, last_words: str = "") -> None:
        """End the trace as the model would."""
        self.text += last_words
        closing = self._layout.closing
        self.text += closing.removeprefix("\n") if self.text.endswith("\n") else closing
        self._note_closer(self.text.rfind(self.markers.closer))

    @property
    def closed(self) -> bool:
        return self.closer_at is not None

    @property
    def thinking(self) -> bool:
        """Whether the text ends inside its trace."""
        if self.closer_at is not None:
            return False
        return self._opened is not False or self.text[:64].lstrip().startswith(self.markers.opener)

    @property
    def start(self) -> int:
        """Where the trace's own words begin."""
        if self._start is not None:
            return self._start
        opening = self._layout.start.match(self.text)
        start = opening.end() if opening else 0
        if len(self.text) > start + self._layout.longest:  # No more of the opener can follow.
            self._start = start
        return start

    @property
    def end(self) -> int:
        """Where the trace's own words end, or have got to. It is 0 if there is no trace."""
        if self.closer_at is None:
            return len(self.text) if self.thinking else 0
        return self._end_of_closed_trace

    @property
    def settled_end(self) -> int:
        """The end of a growing trace, less its last characters, which may begin a marker."""
        return max(0, len(self.text) - self._layout.longest) if self.thinking else self.end

    @property
    def words(self) -> str:
        """The model's thinking, without markers. It is the same however a server sent it."""
        return self.text[self.start : self.end]

    @property
    def final_start(self) -> int:
        """Where the text after the trace begins."""
        if self.closer_at is None:
            return self.end
        after = self._layout.after_closer
        start = self.closer_at + len(self.markers.closer)
        return start + len(after) if self.text.startswith(after, start) else start

    def note_count(self, offset: int, tokens: int) -> None:
        """Record how many tokens the model generated before an offset."""
        last, end = self._counts[-1], len(self.text)
        if offset == end:
            self._uncounted_pieces = 0
        elif offset > last.offset:
            self._uncounted_pieces = self._uncounted_pieces * (end - offset) // (end - last.offset)
        if offset <= last.offset:
            self._counts = [count for count in self._counts if count.offset != offset]
        insort(self._counts, Position(offset, tokens))

    def last_count(self, offset: int) -> Position:
        """Return the last place, up to an offset, whose tokens have been counted."""
        return self._counts[bisect_right(self._counts, offset, key=lambda count: count.offset) - 1]

    @property
    def tokens(self) -> int:
        """The tokens generated so far. Those after the last count are estimated."""
        return self._estimated_end().tokens

    def tokens_before(self, offset: int) -> int:
        """Estimate the tokens before an offset from the nearest counts on either side."""
        return _interpolate([*self._counts, self._estimated_end()], offset)

    def offset_after(self, tokens: int) -> int:
        """Estimate the offset that follows a number of tokens."""
        counts = [*self._counts, self._estimated_end()]
        return _interpolate(sorted((count.tokens, count.offset) for count in counts), tokens)

    def _note_closer(self, offset: int) -> None:
        self.closer_at, self._receiving_apart = offset, False
        trace = self.text[:offset].rstrip().removesuffix(self._layout.before_closer)
        self._end_of_closed_trace = len(trace.rstrip())

    def _estimated_end(self) -> Position:
        last = self._counts[-1]
        by_length = estimate_tokens(len(self.text) - last.offset)
        # Most servers stream one token per piece, which gives a better count than the length does.
        one_per_piece = by_length <= 3 * self._uncounted_pieces and last.offset < len(self.text)
        more = self._uncounted_pieces if one_per_piece else by_length
        return Position(len(self.text), last.tokens + more)


def _markers_of_reply(text: str) -> Markers:
    if THINK.closer in text or not may_hold_markers(text):
        return leading_markers(text) or THINK
    closed = [markers for markers in markers_in(text) if markers.closer in text]
    return leading_markers(text) or (closed[0] if closed else THINK)


def _interpolate(known: Sequence[tuple[int, int]], x: int) -> int:
    after = bisect_right(known, x, key=lambda pair: pair[0])
    if after == len(known):
        return known[-1][1]
    (x0, y0), (x1, y1) = known[max(0, after - 1)], known[after]
    return y0 + round((y1 - y0) * (x - x0) / (x1 - x0)) if x1 > x0 else y0
