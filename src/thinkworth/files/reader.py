"""Stream the rows of a file. Its content decides the format, because a suffix is often wrong."""

import contextlib
import gzip
import zipfile
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO, cast

from thinkworth.errors import ThinkworthError
from thinkworth.files import archives, json_rows, limits, nesting, parquet, tables
from thinkworth.files.row import Broken, Row, Warn, log_warning
from thinkworth.files.text import decoded

SUFFIXES = (".jsonl", ".json", ".ndjson", ".csv", ".tsv", ".txt", ".parquet", ".xlsx", ".eval")


def read_rows(
    path: Path, columns: Collection[str], rank: nesting.Rank | None = None, warn: Warn = log_warning
) -> Iterator[Row | Broken]:
    """Yield every record of a file, or why it cannot be read.

    ``columns`` are the names that the caller knows, by which a table's header is found.
    ``rank`` says how much a JSON record looks like a row; by default, it counts those columns.
    """

    def known_columns(row: Row) -> int:
        return min(nesting.COMPLETE, sum(name in row.fields for name in columns))

    try:
        with _open(path) as file:
            head = file.read(4)
            file.seek(0)
            if head == b"PAR1":
                for row in parquet.rows(file, path):
                    yield from nesting.rows_in(row, rank or known_columns)
            elif head == b"PK\x03\x04":
                yield from archives.rows(file, path, columns, warn)
            elif head == b"\xd0\xcf\x11\xe0":
                raise ThinkworthError(f"{path} is an old Excel workbook: save it as .xlsx or CSV")
            else:
                yield from _text_rows(file, path, columns, rank or known_columns, warn)
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, UnicodeError) as error:
        yield Broken(str(path), f"the file is damaged or cut short ({error})", ends_file=True)
    except OSError as error:
        raise ThinkworthError(f"cannot read {path}: {error.strerror or error}") from None
    except MemoryError:
        raise ThinkworthError(f"a row of {path} needs more memory than there is") from None


def stem(path: Path) -> str:
    """A file's name without its data suffixes: ``qwen2.5.jsonl.gz`` gives ``qwen2.5``."""
    name = Path(path.name.removesuffix(".gz"))
    return name.stem if name.suffix.lower() in SUFFIXES else name.name


def _open(path: Path) -> IO[bytes]:
    with path.open("rb") as file:
        if file.read(2) != b"\x1f\x8b":
            return path.open("rb")
    # The size that a gzip states is unreliable, and unpacking is quick beside reading rows.
    packed = path.stat().st_size
    with gzip.open(path) as trial, contextlib.suppress(EOFError, zlib.error, gzip.BadGzipFile):
        while trial.read(limits.MB):
            limits.check_expansion(str(path), packed, trial.tell())
    return cast("IO[bytes]", gzip.open(path))


def _text_rows(
    file: IO[bytes], path: Path, columns: Collection[str], rank: nesting.Rank, warn: Warn
) -> Iterator[Row | Broken]:
    with decoded(file, str(path), warn) as text:
        start = text.read(1024).lstrip()
        text.seek(0)
        named_json = ".json" in "".join(path.suffixes[-2:]).lower()
        if named_json or start.startswith("{") or start[1:].lstrip().startswith(("{", "]")):
            for record, size in json_rows.records(text, str(path), start.startswith("[")):
                table = isinstance(record, Row) and nesting.by_columns(record, columns)
                for row in table or nesting.rows_in(record, rank):
                    if row is record:  # a record that holds the rows may be larger than a row
                        limits.check_row(row.place, size)
                    yield row
        elif start:
            yield from tables.delimited_rows(text, str(path), columns)
