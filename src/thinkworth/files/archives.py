"""Rows of a zip archive: an xlsx workbook, or Inspect's ``.eval`` log."""

import json
import sys
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO

from thinkworth.errors import ThinkworthError
from thinkworth.files import limits, workbooks
from thinkworth.files.row import Broken, Row, Warn, from_mapping


def rows(
    file: IO[bytes], path: Path, columns: Collection[str], warn: Warn
) -> Iterator[Row | Broken]:
    # Inspect compresses with zstd, which the standard library reads from Python 3.14.
    if sys.version_info >= (3, 14):
        import zipfile

        from compression.zstd import ZstdError
    else:
        from backports.zstd import ZstdError, zipfile

    def record(member: str) -> Row | Broken:
        place = f"{path}, {member}"
        limits.check_row(place, archive.getinfo(member).file_size)
        try:
            with archive.open(member) as stream:
                text = stream.read(limits.MAX_IN_A_ROW).decode("utf-8-sig")
            limits.check_objects(place, text)
            return from_mapping(place, json.loads(text))
        except (ValueError, RuntimeError, zipfile.BadZipFile, zlib.error, ZstdError) as error:
            return Broken(place, f"not valid JSON ({error})")

    try:
        archive = zipfile.ZipFile(file)
    except zipfile.BadZipFile as error:
        raise ThinkworthError(f"{path} is damaged or cut short ({error})") from None
    # These sizes can be trusted, because zipfile reads no member past its stated size.
    unpacked = sum(member.file_size for member in archive.infolist())
    limits.check_expansion(str(path), path.stat().st_size, unpacked)
    members = list(dict.fromkeys(archive.namelist()))
    if "xl/workbook.xml" in members:
        yield from workbooks.rows(file, str(path), columns, warn)
        return
    # A log that was interrupted has only its journal.
    name = next((m for m in ("header.json", "_journal/start.json") if m in members), None)
    if name is None:
        raise ThinkworthError(f"{path} is an archive, but neither a workbook nor an Inspect log")
    if isinstance(header := record(name), Broken):
        raise ThinkworthError(str(header))
    for member in members:
        if member.startswith("samples/") and member.endswith(".json"):
            row = record(member)
            yield row._replace(outer=header) if isinstance(row, Row) else row
