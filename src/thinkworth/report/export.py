"""A row for each sample, as CSV, JSON Lines, Parquet or a data frame."""

import codecs
import csv
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import msgspec

from thinkworth.files.storage import output_file
from thinkworth.records import ThinkworthError, option
from thinkworth.report.samples import Sample
from thinkworth.report.text import never_formula

if TYPE_CHECKING:
    import pandas

Row = tuple[object, ...]

COLUMNS = {
    **dict.fromkeys(("model", "task", "mode", "problem_id", "problem", "gold"), "string"),
    **dict.fromkeys(("outcome", "extracted", "reason"), "string"),
    **dict.fromkeys(("sample", "tokens", "reasoning_tokens"), "int64"),
    **dict.fromkeys(("correct", "trace_only"), "bool"),
    **dict.fromkeys(("finish_reason", "subject", "level", "reasoning", "response"), "string"),
    **dict.fromkeys(("prompt_tokens", "cached_tokens"), "int64"),
    "seconds": "float64",
    **dict.fromkeys(("run", "label"), "string"),
    "step": "int64",
    "score": "float64",
    "judged": "bool",
}
"""Each column's Arrow type, in the order of ``_row``."""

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
    kinds = {name: dtypes[kind] for name, kind in COLUMNS.items() if kind in dtypes}
    if frame["correct"].isna().any():  # Without a gold it is unknown, and not False.
        kinds |= {"correct": "boolean", "trace_only": "boolean"}
    return frame.astype(kinds)


def _row(sample: Sample) -> Row:
    reply, problem, verdict = sample.run.reply(sample.graded), sample.problem, sample.verdict
    gold = " or ".join(problem.answers) or None
    scores = (verdict.correct, sample.trace_only, verdict.score)
    correct, trace_only, score = scores if sample.is_scored else (None, None, None)
    return (
        *(reply.model, sample.series.spec, reply.mode, problem.id, problem.text, gold),
        *(verdict.outcome.value, verdict.answer, verdict.reason),
        *(reply.sample, reply.tokens, reply.reasoning_tokens, correct, trace_only),
        *(reply.finish_reason, problem.subject, problem.level, reply.reasoning, reply.text),
        *(reply.prompt_tokens, reply.cached_tokens, reply.seconds),
        *(str(sample.run.path), sample.run.manifest.label, sample.run.manifest.step),
        *(score, verdict.judged),
    )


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

    schema = pyarrow.schema(COLUMNS.items())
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
