"""Stream the rows of a file. The content tells the format, since names often lie."""

import codecs
import gzip
import io
import logging
import zipfile
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO, cast

from thinkworth.files import binary, json_rows, tables
from thinkworth.files.row import Broken, Row
from thinkworth.records import ThinkworthError

log = logging.getLogger(__name__)

SUFFIXES = (".jsonl", ".json", ".ndjson", ".csv", ".tsv", ".txt", ".parquet", ".xlsx", ".eval")


def read_rows(path: Path, columns: Collection[str]) -> Iterator[Row | Broken]:
    """Yield every record of a file, or why it cannot be read.

    ``columns`` holds the names that the caller knows; they tell a table's header from a title.
    """
    try:
        with _open(path) as file:
            head = file.read(4096)
            file.seek(0)
            if head.startswith(b"PAR1"):
                yield from binary.parquet_rows(file, str(path))
            elif head.startswith(b"PK\x03\x04"):
                yield from binary.archive_rows(file, str(path), columns)
            elif head.startswith(b"\xd0\xcf\x11\xe0"):
                raise ThinkworthError(f"{path} is an old Excel workbook: save it as .xlsx or CSV")
            else:
                yield from _text_rows(file, head, path, columns)
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, UnicodeError) as error:
        yield Broken(str(path), f"the file is damaged or cut short ({error})")
    except OSError as error:
        raise ThinkworthError(f"cannot read {path}: {error.strerror or error}") from None


def stem(path: Path) -> str:
    """A file's name without its data suffixes: ``qwen2.5.jsonl.gz`` gives ``qwen2.5``."""
    name = Path(path.name.removesuffix(".gz"))
    return name.stem if name.suffix.lower() in SUFFIXES else name.name


def _open(path: Path) -> IO[bytes]:
    with path.open("rb") as file:
        zipped = file.read(2) == b"\x1f\x8b"
    return cast("IO[bytes]", gzip.open(path)) if zipped else path.open("rb")


def _text_rows(
    file: IO[bytes], head: bytes, path: Path, columns: Collection[str]
) -> Iterator[Row | Broken]:
    encoding = _encoding(file, head)
    if encoding == "cp1252":
        log.warning("%s is not UTF-8, so it is read as Windows-1252", path)
    start = head.decode(encoding, "ignore").lstrip()
    with io.TextIOWrapper(file, encoding) as text:
        named_json = ".json" in "".join(path.suffixes[-2:]).lower()
        if named_json or start.startswith("{") or start[1:].lstrip().startswith(("{", "]")):
            yield from json_rows.rows(text, str(path))
        elif start:
            yield from tables.delimited_rows(text, str(path), columns)


def _encoding(file: IO[bytes], head: bytes) -> str:
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if b"\0" in head[:2]:
        return "utf-16-be" if head[0] == 0 else "utf-16-le"
    # The first character beyond ASCII decides. Later bytes that disagree are reported as damage.
    try:
        for line in file:
            if not line.isascii():
                codecs.getincrementaldecoder("utf-8")().decode(line)
                break
    except UnicodeDecodeError:
        return "cp1252"
    except EOFError:
        pass  # reported when the rows reach it
    finally:
        file.seek(0)
    return "utf-8-sig"
