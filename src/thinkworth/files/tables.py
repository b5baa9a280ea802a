"""Rows of a table that has a header somewhere near its top: delimited text or a worksheet."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import IO

from thinkworth.errors import ThinkworthError
from thinkworth.files import limits
from thinkworth.files.row import Broken, Row, tidy
from thinkworth.files.text import bad_byte, lines

HEADER_WITHIN = 30
_MAX_HEADER_LENGTH = 100_000
_TOTALS = re.compile(r"(?i)(?:(?:grand |sub)?totals?|sum|average|mean):?")


def delimited_rows(text: IO[str], name: str, columns: Collection[str]) -> Iterator[Row | Broken]:
    csv.field_size_limit(2**31 - 1)  # a trace is longer than the default of 128 KB
    top = [line[:_MAX_HEADER_LENGTH] for line in islice(lines(text, name), HEADER_WITHIN)]
    matches, minus_skip, delimiter = max(
        (count_known(next(csv.reader([line], delimiter=each), []), columns), -number, each)
        for number, line in enumerate(top)
        for each in "|\t;,"
    )
    if not matches:
        raise no_header(name, top[0].strip())
    text.seek(0)
    below = islice(lines(text, name), -minus_skip, None)
    yield from under_header(_records(below, name, delimiter, -minus_skip), columns, delimiter)


def count_known(cells: Iterable[object], columns: Collection[str]) -> int:
    """Count the different known column names in a row. The header has the most."""
    return len({tidy(cell) for cell in cells if isinstance(cell, str)} & set(columns))


def no_header(name: str, first_line: str) -> ThinkworthError:
    return ThinkworthError(
        f"{name}, line 1: no header that names columns such as problem and answer "
        f"(the file starts with {first_line[:60]!r})"
    )


def under_header(
    records: Iterator[tuple[str, Sequence[object]] | Broken],
    columns: Collection[str],
    delimiter: str | None = None,
) -> Iterator[Row | Broken]:
    """Take the first record as the header, and yield the others with their cells named."""
    header: list[str] = []
    for record in records:
        if isinstance(record, Broken):
            yield record
            continue
        place, cells = record
        filled = [at for at, cell in enumerate(cells) if cell is not None and str(cell).strip()]
        if not header:
            header = _names(cells[: filled[-1] + 1])
            if twice := {name for name in header if name in columns and header.count(name) > 1}:
                raise ThinkworthError(f"{place}: two columns are named {min(twice)}")
        elif not filled or (len(str(cells[0])) < 99 and _names(cells[: len(header)]) == header):
            continue  # an empty row, or the header again where files were joined
        elif filled[-1] >= len(header) or (delimiter and len(cells) == 1 < len(header)):
            yield Broken(place, f"{filled[-1] + 1} cells under {len(header)} headers")
        elif len(filled) < len(header) and _is_totals([cells[at] for at in filled]):
            yield Broken(place, "it is a row of totals; remove it")
        else:
            yield Row(place, dict.fromkeys(header) | dict(zip(header, cells)), delimiter)  # noqa: B905


def _is_totals(cells: Sequence[object]) -> bool:
    """Whether a row's filled cells are a word such as "Total", and then only numbers."""
    label, *figures = (str(cell).strip() for cell in cells)
    return bool(_TOTALS.fullmatch(label)) and not any(re.search(r"[^\W\d]", f) for f in figures)


def _names(cells: Iterable[object]) -> list[str]:
    return [tidy(str(cell or "")[:99]) for cell in cells]


def _records(
    source: Iterable[str], name: str, delimiter: str, skipped: int
) -> Iterator[tuple[str, Sequence[object]] | Broken]:
    place, size = name, 0

    def within_limit() -> Iterator[str]:
        nonlocal size
        for line in source:
            size += len(line)
            limits.check_row(place, size)
            yield line

    reader = csv.reader(within_limit(), delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        place, size = f"{name}, line {skipped + reader.line_num + 1}", 0
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            yield Broken(place, f"a quote is unbalanced ({error})", "end of data" in str(error))
        else:
            cause = next(filter(None, map(bad_byte, cells)), None)
            yield Broken(place, cause) if cause else (place, cells)
