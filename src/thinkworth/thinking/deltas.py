"""Pass a growing transcript on to a reader, in the shape in which the server sent it."""

from collections.abc import Callable

from thinkworth.thinking.transcript import CONTENT, Transcript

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
        if words := transcript.text[max(start, transcript.start) : min(end, transcript.end)]:
            self._show(transcript.field, words)
        if transcript.closed:
            content = transcript.text[max(start, transcript.final_start) : end]
            if content := content if self._content_began else content.lstrip():
                self._content_began = True
                self._show(CONTENT, content)
