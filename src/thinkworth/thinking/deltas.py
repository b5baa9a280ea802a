"""Pass a growing transcript on to a reader, in the shape in which the server sent it."""

from collections.abc import Callable

from thinkworth.thinking.transcript import CONTENT, Seam, Transcript

Show = Callable[[str, str], None]
"""It is called with the name of a message's field, and the text to append to it."""


class Deltas:
    def __init__(self, transcript: Transcript, show: Show) -> None:
        self.shown = 0
        """How many characters of the transcript have been passed on."""
        self._transcript, self._show = transcript, show
        self._content_began = False

    def show_until(self, end: int) -> None:
        """If the server sent the trace apart, its markers are left out again."""
        transcript, start = self._transcript, self.shown
        if end <= start:
            return
        self.shown = end
        if transcript.field is None:
            self._show(CONTENT, transcript.text[start:end])
            return
        # What the server divided itself is passed on exactly. The rest is trimmed at the markers.
        seam = transcript.seam or Seam(transcript.end, transcript.final_start, "")
        first = transcript.start if transcript.field_start is None else transcript.field_start
        if words := transcript.text[max(start, first) : min(end, seam.trace_end)]:
            self._show(transcript.field, words)
        content = transcript.text[max(start, seam.final_start) : end] if transcript.closed else ""
        if content and not self._content_began:
            content = seam.line_breaks + content if transcript.seam else content.lstrip()
        if content:
            self._content_began = True
            self._show(CONTENT, content)
