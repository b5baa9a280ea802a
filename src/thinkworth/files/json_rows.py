"""Rows of JSON Lines, of a JSON array, or of JSON objects that span lines."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import IO

import msgspec

from thinkworth.files.row import Broken, Row, from_mapping

_BETWEEN = re.compile(r"[\s,\[\]]*")
_CHUNK = 1 << 20


def rows(text: IO[str], name: str) -> Iterator[Row | Broken]:
    first = [line.rstrip() for line in islice(filter(str.strip, text), 3)]
    text.seek(0)
    in_array = bool(first) and first[0].lstrip().startswith("[")
    one_a_line = any(line.startswith("{") and line.endswith("}") for line in first)
    records = _lines(text, name) if one_a_line and not in_array else _values(text, name)
    for record in records:
        yield from _unwrap(record)


def _lines(text: IO[str], name: str) -> Iterator[Row | Broken]:
    for number, line in enumerate(text, 1):
        if line.isspace():
            continue
        place = f"{name}, line {number}"
        try:
            record = msgspec.json.decode(line)
        except (msgspec.DecodeError, RecursionError):
            try:
                record = json.loads(line, strict=False)  # Python also writes NaN and Infinity
            except (ValueError, RecursionError) as error:
                yield Broken(place, _explain(error))
                continue
        yield from_mapping(place, record)


def _values(text: IO[str], name: str) -> Iterator[Row | Broken]:
    """Decode one top-level object at a time, so that a large array is never held whole."""
    decoder = json.JSONDecoder(strict=False)
    buffer, at, line = "", 0, 1
    while True:
        start = _BETWEEN.match(buffer, at).end()  # type: ignore[union-attr]
        line += buffer.count("\n", at, start)
        try:
            record, at = decoder.raw_decode(buffer, start)
        except (ValueError, RecursionError) as error:
            more = text.read(max(_CHUNK, len(buffer) - start))
            if more:
                buffer, at = buffer[start:] + more, 0
                continue
            if start < len(buffer):
                line += buffer.count("\n", start, getattr(error, "pos", start))
                yield Broken(f"{name}, line {line}", f"{_explain(error)}; the rest is unread")
            return
        yield from_mapping(f"{name}, line {line}", record)
        line += buffer.count("\n", start, at)


def _unwrap(row: Row | Broken) -> Iterator[Row | Broken]:
    """Open a document that only holds its rows, such as ``{"data": [...]}``, or an Inspect log."""
    if isinstance(row, Row):
        lone = next(iter(row.fields)) if len(row.fields) == 1 else None
        for name in ("data", "rows", "records", "items", "problems", "results", "samples", lone):
            inner = row.fields.get(name or "")
            if isinstance(inner, list) and inner and isinstance(inner[0], dict):
                shared = {"eval": row.fields["eval"]} if "eval" in row.fields else {}
                for number, record in enumerate(inner, 1):
                    merged = record | shared if isinstance(record, dict) else record
                    yield from_mapping(f"{row.place}, {name} item {number}", merged)
                return
    yield row


def _explain(error: Exception) -> str:
    cause = getattr(error, "msg", "nested too deeply or too long a number")
    if "escape" in cause:
        return "not valid JSON: a backslash must be doubled, as in \\\\sqrt"
    return f"not valid JSON ({cause.removesuffix(' at').removesuffix(' starting')})"
