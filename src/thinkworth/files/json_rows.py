"""Records of JSON Lines, of a JSON array, or of JSON objects that span lines."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import IO

import msgspec

from thinkworth.errors import ThinkworthError
from thinkworth.files import limits
from thinkworth.files.row import Broken, Row, from_mapping
from thinkworth.files.text import bad_byte, lines

_START_OF_RECORD = re.compile(r"[^\s,\[\]]")
_CHUNK = limits.MB // 4


def records(text: IO[str], name: str, is_array: bool) -> Iterator[tuple[Row | Broken, int]]:
    """Yield each record with its length in characters."""
    # A first line past the limit of a row is cut here, so the file is read as one document.
    first = islice(filter(str.strip, iter(lambda: text.readline(limits.MAX_IN_A_ROW), "")), 3)
    is_lines = not is_array and any(line[0] + line.rstrip()[-1] == "{}" for line in first)
    text.seek(0)
    if not is_lines:
        yield from _stream(text, name, is_array)
        return
    for number, line in enumerate(lines(text, name), 1):
        if not line.isspace():
            yield _line(line, f"{name}, line {number}"), len(line)


def _line(line: str, place: str) -> Row | Broken:
    limits.check_objects(place, line)
    try:
        return from_mapping(place, msgspec.json.decode(line))
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        if cause := bad_byte(line):
            return Broken(place, cause)
    try:
        return from_mapping(place, json.loads(line, strict=False))  # Python also writes NaN
    except (ValueError, RecursionError) as error:
        return Broken(place, _explain(error))


def _stream(text: IO[str], name: str, is_array: bool) -> Iterator[tuple[Row | Broken, int]]:
    """Decode one record after another from a buffer, which grows until it holds a whole record."""
    decoder, buffer, end, line, item = json.JSONDecoder(strict=False), "", 0, 1, 1
    while True:
        found = _START_OF_RECORD.search(buffer, end)
        start = found.start() if found else len(buffer)
        line += buffer.count("\n", end, start)
        place = f"{name}, item {item}" if is_array else f"{name}, line {line}"
        try:
            record, end = decoder.raw_decode(buffer, start)
        except (ValueError, RecursionError) as error:
            if more := _read_more(text, place, len(buffer) - start):
                buffer, end = buffer[start:] + more, 0
                limits.check_objects(place, buffer)
                continue
            if found:
                line += buffer.count("\n", start, getattr(error, "pos", start))
                yield Broken(f"{name}, line {line}", _explain(error), ends_file=True), 0
            return
        cause = bad_byte(buffer[start:end])
        yield Broken(place, cause) if cause else from_mapping(place, record), end - start
        line, item = line + buffer.count("\n", start, end), item + 1


def _read_more(text: IO[str], place: str, held: int) -> str:
    """Each try decodes the record from its start, so the buffer grows in large steps."""
    if held > limits.MAX_IN_A_DOCUMENT:
        raise ThinkworthError(
            f"{place} is not valid JSON, or is past the limit of "
            f"{limits.MAX_IN_A_DOCUMENT // limits.MB} MB for one object: save it as JSON Lines"
        )
    return text.read(min(max(_CHUNK, 31 * held), limits.MAX_IN_A_DOCUMENT + 1 - held))


def _explain(error: Exception) -> str:
    cause = getattr(error, "msg", "nested too deeply or too long a number")
    if "escape" in cause:
        return "not valid JSON: a backslash must be doubled, as in \\\\sqrt"
    return f"not valid JSON ({cause.removesuffix(' at').removesuffix(' starting')})"
