"""Split a stream of server-sent events into lines, for the client and the proxy alike."""


class Lines:
    """Servers put an event's JSON on one line, and not all follow it with a blank one."""

    def __init__(self) -> None:
        self._unfinished: list[bytes] = []

    def feed(self, data: bytes) -> list[bytes]:
        """Return the lines that a piece of the stream completes. An empty piece ends it."""
        if not data:
            rest = b"".join(self._unfinished)
            return [rest] if rest else []
        if b"\n" not in data:  # A long line is joined only once, when it is complete.
            self._unfinished.append(data)
            return []
        lines = data.split(b"\n")
        if self._unfinished:
            lines[0] = b"".join([*self._unfinished, lines[0]])
        self._unfinished = [lines.pop()]
        return lines


def payload(line: bytes) -> bytes | None:
    """Return a line's JSON, or ``None`` for a comment, a blank line and ``[DONE]``."""
    return line[5:] if line.startswith(b"data:") and b"{" in line else None


def is_done(line: bytes) -> bool:
    return len(line) < 16 and b"[DONE]" in line
