"""Records of JSON Lines, of a JSON array, or of JSON objects that span lines."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import IO

import msgspec

from thinkworth.files import limits
from thinkworth.files.row import Broken, Row, from_mapping
from thinkworth.files.text import bad_byte, lines
from thinkworth.records import ThinkworthError

_BETWEEN = re.compile(r"[\s,\[\]]*")

SizedRecord = tuple[Row | Broken, int]
"""A record and its length. A record may pass the limit of a row only if it contains the rows."""


def records(text: IO[str], name: str, start: str) -> Iterator[SizedRecord]:
    if start.startswith("["):
        return _array(text, name)
    pieces = iter(lambda: text.readline(limits.MAX_IN_A_ROW), "")
    # A first line past the limit of a row is cut here, so the file is read as one document.
    first = islice(filter(str.strip, pieces), 3)
    one_a_line = any(line.startswith("{") and line.rstrip().endswith("}") for line in first)
    text.seek(0)
    return _lines(text, name) if one_a_line else _document(text, name)


def _lines(text: IO[str], name: str) -> Iterator[SizedRecord]:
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


class _CountingReader:
    """The stream that ijson reads. It counts the bytes of the current item, to limit them."""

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


def _array(text: IO[str], name: str) -> Iterator[SizedRecord]:
    import ijson

    source = _CountingReader(text, name)
    try:
        for record in ijson.items(source, "item", use_float=True):
            yield from_mapping(source.place(), record), 0
            source.items, source.size = source.items + 1, 0
    except (ijson.JSONError, UnicodeError):
        # ijson refuses the NaN that Python writes, and its errors name no line.
        text.seek(0)
        yield from islice(_document(text, name), source.items, None)


def _document(text: IO[str], name: str) -> Iterator[SizedRecord]:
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
            yield Broken(place, _explain(error), ends_file=True), 0
            return
        place, cause = f"{name}, line {line}", bad_byte(document[start:end])
        yield Broken(place, cause) if cause else from_mapping(place, record), end - start
        line += document.count("\n", start, end)


def _explain(error: Exception) -> str:
    cause = getattr(error, "msg", "nested too deeply or too long a number")
    if "escape" in cause:
        return "not valid JSON: a backslash must be doubled, as in \\\\sqrt"
    return f"not valid JSON ({cause.removesuffix(' at').removesuffix(' starting')})"
