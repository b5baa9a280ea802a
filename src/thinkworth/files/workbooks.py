"""Rows of an xlsx workbook, with each cell as its author saw it."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from fractions import Fraction
from typing import IO, Any
from xml.etree.ElementTree import iterparse

from thinkworth.errors import ThinkworthError
from thinkworth.files import limits, tables
from thinkworth.files.cells import CutText
from thinkworth.files.row import Broken, Row, Warn

_FULL_CELL = 32_767
_FRACTION_FORMAT = re.compile(r"[?#0]\s*/\s*[?#\d]")


def rows(
    file: IO[bytes], name: str, columns: Collection[str], warn: Warn
) -> Iterator[Row | Broken]:
    import openpyxl

    try:
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        sheet, header = _find_header(book, name, columns, warn)
        yield from tables.under_header(_records(sheet, header, name), columns)
    except (ThinkworthError, MemoryError):
        raise
    except Exception as error:  # openpyxl passes on whatever its parsers raise
        cause = str(error).strip().partition("\n")[0]
        raise ThinkworthError(f"the workbook {name} is damaged ({cause})") from None


def _find_header(book: Any, name: str, columns: Collection[str], warn: Warn) -> tuple[Any, int]:
    """Return the sheet and the row that name the most known columns. Ties go to the first."""
    headers = []
    for order, sheet in enumerate(book.worksheets):
        sheet.reset_dimensions()  # some writers state a range that is too small
        top = sheet.iter_rows(max_row=tables.HEADER_WITHIN, values_only=True)
        visible = sheet.sheet_state == "visible"
        headers += [
            (matches, visible, -order, -number)
            for number, cells in enumerate(top, 1)
            if (matches := tables.count_known(cells, columns))
        ]
    if not headers:
        raise tables.no_header(name, book.sheetnames[0])
    best, _, minus_order, minus_row = max(headers)
    sheet = book.worksheets[-minus_order]
    if any(matches == best and order != minus_order for matches, _, order, _ in headers):
        message = f"{name} has several sheets with such columns; only {sheet.title!r} is read"
        warn("several_sheets", message)
    return sheet, -minus_row


def _records(sheet: Any, header: int, name: str) -> Iterator[tuple[str, Sequence[object]]]:
    merged = _merged(sheet)
    above: dict[int, tuple[object, int]] = {}  # by column, a merged value and its last row
    for number, cells in enumerate(sheet.iter_rows(min_row=header), header):
        place, values = f"{name}, row {number}", [_as_shown(cell) for cell in cells]
        limits.check_row(place, sum(len(value) for value in values if isinstance(value, str)))
        if any(value is not None for value in values):
            for column, (value, last) in above.items():
                if number <= last:
                    values += [None] * (column + 1 - len(values))
                    values[column] = value
        for column, last in merged.get(number, ()):
            above[column] = (values[column] if column < len(values) else None, last)
        yield place, values


def _merged(sheet: Any) -> dict[int, list[tuple[int, int]]]:
    """Map a row to the column and the last row of each merged range that begins in it.

    openpyxl gives these only for a sheet that it holds in memory whole, so the XML is read here.
    """
    from openpyxl.utils import range_boundaries

    merged = defaultdict(list)
    with sheet._get_source() as source:
        for _, element in iterparse(source):
            if element.tag.endswith("}mergeCell"):
                column, first, _, last = range_boundaries(element.attrib["ref"])
                merged[first].append((column - 1, last))
            element.clear()
    return merged


def _as_shown(cell: Any) -> object:
    """Someone who typed 35% or 1/3 means that, although the sheet holds 0.35 or 0.333..."""
    value = cell.value
    if isinstance(value, str):
        units = len(value.encode("utf-16-le", "surrogatepass")) // 2  # as Excel counts
        shown = value.replace("_x000D_", "").replace("\r\n", "\n")
        return CutText(shown) if _FULL_CELL in (len(value), units) else shown
    if isinstance(value, int | float) and "%" in (cell.number_format or ""):
        return f"{value * 100:.12g}%"
    if isinstance(value, float) and _FRACTION_FORMAT.search(cell.number_format or ""):
        fraction = Fraction(value).limit_denominator(100_000)
        if fraction != Fraction(repr(value)) and abs(fraction - value) <= 1e-14 * abs(value):
            return str(fraction)
    return value
