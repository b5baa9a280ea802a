"""A row for each sample, as CSV, JSON Lines, Parquet or a data frame."""

import codecs
import csv
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import msgspec

from thinkworth.errors import ThinkworthError, option
from thinkworth.files.storage import output_file
from thinkworth.records import Reply
from thinkworth.report.samples import Sample
from thinkworth.report.text import never_formula

if TYPE_CHECKING:
    import pandas

Row = tuple[object, ...]

COLUMNS: dict[str, tuple[str, Callable[[Sample, Reply], object]]] = {
    "model": ("string", lambda _, reply: reply.model),
    "task": ("string", lambda sample, _: sample.series.spec),
    "mode": ("string", lambda _, reply: reply.mode),
    "problem_id": ("string", lambda sample, _: sample.problem.id),
    "problem": ("string", lambda sample, _: sample.problem.text),
    "gold": ("string", lambda sample, _: " or ".join(sample.problem.answers) or None),
    "outcome": ("string", lambda sample, _: sample.verdict.outcome.value),
    "extracted": ("string", lambda sample, _: sample.verdict.answer),
    "reason": ("string", lambda sample, _: sample.verdict.reason),
    "sample": ("int64", lambda _, reply: reply.sample),
    "tokens": ("int64", lambda _, reply: reply.tokens),
    "reasoning_tokens": ("int64", lambda _, reply: reply.reasoning_tokens),
    "correct": ("bool", lambda sample, _: sample.verdict.correct if sample.is_scored else None),
    "trace_only": ("bool", lambda sample, _: sample.trace_only if sample.is_scored else None),
    "finish_reason": ("string", lambda _, reply: reply.finish_reason),
    "subject": ("string", lambda sample, _: sample.problem.subject),
    "level": ("string", lambda sample, _: sample.problem.level),
    "reasoning": ("string", lambda _, reply: reply.reasoning),
    "response": ("string", lambda _, reply: reply.text),
    "prompt_tokens": ("int64", lambda _, reply: reply.prompt_tokens),
    "cached_tokens": ("int64", lambda _, reply: reply.cached_tokens),
    "seconds": ("float64", lambda _, reply: reply.seconds),
    "run": ("string", lambda sample, _: str(sample.run.path)),
    "label": ("string", lambda sample, _: sample.run.manifest.label),
    "step": ("int64", lambda sample, _: sample.run.manifest.step),
    "score": ("float64", lambda sample, _: sample.verdict.score if sample.is_scored else None),
    "judged": ("bool", lambda sample, _: sample.verdict.judged),
}
"""Each column's Arrow type, and how it is read."""

_BATCH_CHARACTERS = 8 << 20


def export(samples: Iterable[Sample], path: Path) -> None:
    if path.suffix.lower() not in _WRITERS:
        raise ThinkworthError(f"{option('export')} writes .csv, .jsonl or .parquet, not {path}")
    with output_file(path) as file:
        _WRITERS[path.suffix.lower()](map(_row, samples), file)


def to_frame(samples: Iterable[Sample]) -> "pandas.DataFrame":
    import pandas

    frame = pandas.DataFrame(map(_row, samples), columns=[*COLUMNS])
    dtypes = {"int64": "Int64", "float64": "float64", "bool": "bool"}
    kinds = {name: dtypes[kind] for name, (kind, _) in COLUMNS.items() if kind in dtypes}
    if frame["correct"].isna().any():  # Without a gold it is unknown, and not False.
        kinds |= {"correct": "boolean", "trace_only": "boolean"}
    return frame.astype(kinds)


def _row(sample: Sample) -> Row:
    reply = sample.run.reply(sample.graded)
    return tuple(read(sample, reply) for _, read in COLUMNS.values())


def _write_csv(rows: Iterator[Row], file: BinaryIO) -> None:
    writer = csv.writer(codecs.getwriter("utf-8-sig")(file))  # Excel needs the byte order mark.
    writer.writerow(COLUMNS)
    for row in rows:
        writer.writerow(never_formula(cell) if isinstance(cell, str) else cell for cell in row)


def _write_json_lines(rows: Iterator[Row], file: BinaryIO) -> None:
    for row in rows:
        file.write(msgspec.json.encode(dict(zip(COLUMNS, row, strict=True))) + b"\n")


def _write_parquet(rows: Iterator[Row], file: BinaryIO) -> None:
    import pyarrow
    import pyarrow.parquet

    schema = pyarrow.schema((name, kind) for name, (kind, _) in COLUMNS.items())
    with pyarrow.parquet.ParquetWriter(file, schema, compression="zstd") as writer:
        for batch in _batches(rows):
            writer.write_table(pyarrow.table(list(zip(*batch, strict=True)), schema=schema))


def _batches(rows: Iterator[Row]) -> Iterator[list[Row]]:
    """Batch by size and not by count, since one trace can be a thousand times another."""
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += sum(len(cell) if isinstance(cell, str) else 8 for cell in row)
        if size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


_WRITERS = {".csv": _write_csv, ".jsonl": _write_json_lines, ".parquet": _write_parquet}
