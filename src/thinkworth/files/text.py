"""The text of a file, and its lines."""

import contextlib
import io
import json
import logging
import re
from collections.abc import Iterator
from typing import IO

from thinkworth.files import limits

log = logging.getLogger(__name__)

# With the surrogateescape handler, a byte that is no character becomes one of these.
_BAD_BYTE = re.compile("[\udc80-\udcff]")
_BEYOND_ASCII = re.compile(rb"[\x80-\xff][^\n]{0,4096}[\x80-\xff]{0,999}")


def decoded(file: IO[bytes], name: str) -> io.TextIOWrapper:
    """A byte that does not fit the encoding costs its own row, and no other."""
    encoding: str = json.detect_encoding(file.read(4))
    if encoding == "utf-8" and (sample := _first_beyond_ascii(file)):
        # It tries these in turn. Statistical detectors take UTF-8 such as "5°" for Windows-1252.
        from bs4.dammit import UnicodeDammit

        encoding = UnicodeDammit(sample, ["utf-8", "windows-1252"]).original_encoding or encoding
        if encoding != "utf-8":
            log.warning("%s is not UTF-8, so it is read as %s", name, encoding.capitalize())
    file.seek(0)
    return io.TextIOWrapper(file, encoding, "surrogateescape")


def lines(text: IO[str], name: str) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: text.readline(limits.MAX_IN_A_ROW + 1), ""), 1):
        if len(line) > limits.MAX_IN_A_ROW:
            limits.check_row(f"{name}, line {number}", len(line))
        yield line


def bad_byte(text: str) -> str | None:
    """Why a piece of decoded text cannot be trusted."""
    if not text.isascii() and (match := _BAD_BYTE.search(text)):
        return f"the byte 0x{ord(match[0]) - 0xDC00:X} does not fit the file's encoding"
    return None


def _first_beyond_ascii(file: IO[bytes]) -> bytes | None:
    file.seek(0)
    with contextlib.suppress(EOFError):  # reported when the rows reach it
        while block := file.read(1 << 16):
            if not block.isascii():
                block += file.readline(1 << 13)
                return next(_BEYOND_ASCII.finditer(block))[0]
    return None
