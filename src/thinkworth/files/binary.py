"""Rows of Parquet files, xlsx workbooks and Inspect's ``.eval`` archives."""

import json
import logging
import sys
from collections.abc import Collection, Iterator, Sequence
from typing import IO, Any

from thinkworth.files import tables
from thinkworth.files.row import Broken, Row, from_mapping
from thinkworth.records import ThinkworthError

log = logging.getLogger(__name__)


def parquet_rows(file: IO[bytes], name: str) -> Iterator[Row | Broken]:
    import pyarrow
    import pyarrow.parquet

    number = 0
    try:
        for batch in pyarrow.parquet.ParquetFile(file).iter_batches(batch_size=256):
            for record in batch.to_pylist():
                number += 1
                yield from_mapping(f"{name}, row {number}", record)
    except pyarrow.ArrowException as error:
        yield Broken(f"{name}, row {number + 1}", f"the Parquet file is damaged ({error})")


def archive_rows(file: IO[bytes], name: str, columns: Collection[str]) -> Iterator[Row | Broken]:
    # Inspect compresses with zstd, which the standard library reads from Python 3.14.
    if sys.version_info >= (3, 14):
        import zipfile
    else:
        from backports.zstd import zipfile

    try:
        archive = zipfile.ZipFile(file)
    except zipfile.BadZipFile as error:
        raise ThinkworthError(f"{name} is damaged or cut short ({error})") from None
    members = list(dict.fromkeys(archive.namelist()))
    if "xl/workbook.xml" in members:
        yield from _workbook_rows(file, name, columns)
        return
    # A log that was interrupted has only its journal.
    header = next((m for m in ("header.json", "_journal/start.json") if m in members), None)
    if header is None:
        raise ThinkworthError(f"{name} is an archive, but no xlsx workbook or Inspect log")
    shared = {"eval": json.loads(archive.read(header)).get("eval")}
    for member in members:
        if member.startswith("samples/") and member.endswith(".json"):
            try:
                yield from_mapping(f"{name}, {member}", json.loads(archive.read(member)) | shared)
            except (ValueError, zipfile.BadZipFile) as error:
                yield Broken(f"{name}, {member}", f"not valid JSON ({error})")


def _workbook_rows(file: IO[bytes], name: str, columns: Collection[str]) -> Iterator[Row | Broken]:
    import openpyxl

    book = openpyxl.load_workbook(file, read_only=True, data_only=True)
    headers = []
    for order, sheet in enumerate(book.worksheets):
        sheet.reset_dimensions()  # some writers state a range that is too small
        top = sheet.iter_rows(max_row=tables.HEADER_WITHIN, values_only=True)
        visible = sheet.sheet_state == "visible"
        headers += [
            (found, visible, -order, -number)
            for number, cells in enumerate(top, 1)
            if (found := tables.known(cells, columns))
        ]
    if not headers:
        raise tables.no_header(name, book.sheetnames[0])
    best, _, minus_order, minus_row = max(headers)
    sheet = book.worksheets[-minus_order]
    if any(found == best and order != minus_order for found, _, order, _ in headers):
        log.warning("%s has several sheets with such columns; only %r is read", name, sheet.title)

    def records() -> Iterator[tuple[str, Sequence[object]]]:
        for number, cells in enumerate(sheet.iter_rows(min_row=-minus_row), -minus_row):
            yield f"{name}, row {number}", [_as_shown(cell) for cell in cells]

    yield from tables.under_header(records(), columns)


def _as_shown(cell: Any) -> object:
    """Someone who typed 35% means that, although the sheet holds 0.35."""
    value = cell.value
    if isinstance(value, int | float) and "%" in (cell.number_format or ""):
        return f"{value * 100:.12g}%"
    return value.replace("_x000D_", "").replace("\r\n", "\n") if isinstance(value, str) else value
