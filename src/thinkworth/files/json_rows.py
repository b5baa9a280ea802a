"""Records of JSON Lines, of a JSON array, or of JSON objects that span lines."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import IO

import msgspec

from thinkworth.files import limits
from thinkworth.files.row import REST_UNREAD, Broken, Row, from_mapping
from thinkworth.files.text import bad_byte, lines
from thinkworth.records import ThinkworthError

_BETWEEN = re.compile(r"[\s,\[\]]*")

Sized = tuple[Row | Broken, int]
"""A record and its length. Only one that holds the rows may be longer than a row."""


def records(text: IO[str], name: str, start: str) -> Iterator[Sized]:
    if start.startswith("["):
        return _array(text, name)
    pieces = iter(lambda: text.readline(limits.MAX_IN_A_ROW), "")
    # Too long a first line is cut here, and so is taken for a document.
    first = islice(filter(str.strip, pieces), 3)
    one_a_line = any(line.startswith("{") and line.rstrip().endswith("}") for line in first)
    text.seek(0)
    return _lines(text, name) if one_a_line else _whole(text, name)


def _lines(text: IO[str], name: str) -> Iterator[Sized]:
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


class _Metered:
    """What ijson reads from. It counts the bytes since the last item."""

    def __init__(self, text: IO[str], name: str) -> None:
        self._text, self._name = text, name
        self.items = self.size = 0

    def place(self) -> str:
        return f"{self._name}, item {self.items + 1}"

    def read(self, count: int) -> bytes:
        # ijson copies an unfinished string for each piece, so the pieces grow with it.
        piece, place = self._text.read(count and max(count, self.size)), self.place()
        limits.check_row(place, self.size)
        limits.check_objects(place, piece)
        data = piece.encode()
        self.size += len(data)
        return data


def _array(text: IO[str], name: str) -> Iterator[Sized]:
    import ijson

    source = _Metered(text, name)
    try:
        for record in ijson.items(source, "item", use_float=True):
            yield from_mapping(source.place(), record), 0
            source.items, source.size = source.items + 1, 0
    except (ijson.JSONError, UnicodeError):
        # ijson takes only strict JSON, which Python's own NaN is not, and it names no line.
        text.seek(0)
        yield from islice(_whole(text, name), source.items, None)


def _whole(text: IO[str], name: str) -> Iterator[Sized]:
    pieces: list[str] = []
    while piece := text.read(limits.MB):
        pieces.append(piece)
        if len(pieces) * limits.MB > limits.MAX_IN_A_DOCUMENT:
            raise ThinkworthError(
                f"{name} is larger than the limit of {limits.MAX_IN_A_DOCUMENT // limits.MB} MB "
                "for JSON that must be read whole: save it as JSON Lines"
            )
    document, decoder, end, line = "".join(pieces), json.JSONDecoder(strict=False), 0, 1
    pieces.clear()
    limits.check_objects(name, document)
    while (start := _BETWEEN.match(document, end).end()) < len(document):  # type: ignore[union-attr]
        line += document.count("\n", end, start)
        try:
            record, end = decoder.raw_decode(document, start)
        except (ValueError, RecursionError) as error:
            place = f"{name}, line {getattr(error, 'lineno', line)}"
            yield Broken(place, f"{_explain(error)}; {REST_UNREAD}"), 0
            return
        place, cause = f"{name}, line {line}", bad_byte(document[start:end])
        yield Broken(place, cause) if cause else from_mapping(place, record), end - start
        line += document.count("\n", start, end)


def _explain(error: Exception) -> str:
    cause = getattr(error, "msg", "nested too deeply or too long a number")
    if "escape" in cause:
        return "not valid JSON: a backslash must be doubled, as in \\\\sqrt"
    return f"not valid JSON ({cause.removesuffix(' at').removesuffix(' starting')})"
