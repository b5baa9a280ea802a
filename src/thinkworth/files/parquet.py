"""Rows of a Parquet file."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO

from thinkworth.files import limits
from thinkworth.files.row import Broken, Row, from_mapping

_BATCH_ROWS, _BATCH_BYTES = 256, 16 * limits.MB


def rows(file: IO[bytes], path: Path) -> Iterator[Row | Broken]:
    import pyarrow
    import pyarrow.parquet

    number = 0
    try:
        table = pyarrow.parquet.ParquetFile(file)
        groups = [table.metadata.row_group(at) for at in range(table.num_row_groups)]
        limits.check_expansion(
            str(path), path.stat().st_size, sum(g.total_byte_size for g in groups)
        )
        size = max((g.total_byte_size // max(1, g.num_rows) for g in groups), default=0)
        limits.check_row(f"a row of {path}", size)
        for batch in table.iter_batches(max(1, min(_BATCH_ROWS, _BATCH_BYTES // (size + 1)))):
            if batch.nbytes > limits.MAX_IN_A_ROW:
                for at in range(len(batch)):
                    limits.check_row(f"{path}, row {number + at + 1}", batch.slice(at, 1).nbytes)
            for record in batch.to_pylist():
                number += 1
                yield from_mapping(f"{path}, row {number}", record)
    except pyarrow.ArrowException as error:
        cause = f"the Parquet file is damaged ({error})"
        yield Broken(f"{path}, row {number + 1}", cause, ends_file=True)
