"""The text of a file, and its lines."""

import contextlib
import io
import re
from collections.abc import Iterator
from typing import IO

from thinkworth.errors import ThinkworthError
from thinkworth.files import limits
from thinkworth.files.row import Warn

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
# With the surrogateescape handler, a byte that is not valid in the encoding becomes one of these.
_BAD_BYTE = re.compile("[\udc80-\udcff]")


def decoded(file: IO[bytes], name: str, warn: Warn) -> io.TextIOWrapper:
    """Open a file as text. A byte that does not fit its encoding breaks only its own row."""
    encoding: str | None = "utf-8"
    if sample := _first_line_beyond_ascii(file):
        import chardet

        found = chardet.detect(sample, include_encodings=_ENCODINGS, max_bytes=len(sample))
        encoding = found["encoding"]
    if encoding is None:
        raise ThinkworthError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252")
    if not encoding.lower().startswith("utf"):
        warn("encoding", f"{name} is not UTF-8, so it is read as {encoding}")
    file.seek(0)
    return io.TextIOWrapper(file, encoding, "surrogateescape")


def lines(text: IO[str], name: str) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: text.readline(limits.MAX_IN_A_ROW + 1), ""), 1):
        if len(line) > limits.MAX_IN_A_ROW:
            limits.check_row(f"{name}, line {number}", len(line))
        yield line


def bad_byte(text: str) -> str | None:
    """Name a byte of this text that could not be decoded, if it has one."""
    if not text.isascii() and (match := _BAD_BYTE.search(text)):
        return f"the byte 0x{ord(match[0]) - 0xDC00:X} does not fit the file's encoding"
    return None


def _first_line_beyond_ascii(file: IO[bytes]) -> bytes:
    """Return the part of a file that shows its encoding. It may come after megabytes of ASCII."""
    with contextlib.suppress(EOFError):  # a cut gzip is reported when the rows reach the cut
        while line := file.readline(limits.MAX_IN_A_ROW):
            if not line.isascii() or b"\0" in line:
                return line + file.read(64)
    return b""
