"""The golds and recorded replies that the grader's benchmarks and tests read.

They are other people's, so they lie beside the repository, in ``../shared/data``.
"""

import gzip
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from thinkworth.grading.extract.boxes import boxes
from thinkworth.records import Ending, Gold, Mode, Reply, TraceState
from thinkworth.thinking.trace import split

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"

BENCHMARKS = {
    "GSM8K": ("gsm8k_test", "gsm8k_train"),
    "AIME": ("aime_1983_2023", "aime_1983_2024", "aime_2022_2025", "aime_2026"),
    "MATH-500": ("math500",),
    "MATH": ("math_test", "math_train"),
    "HMMT": ("hmmt_feb_2025", "hmmt_nov_2025", "hmmt_feb_2026"),
    "OlympiadBench": ("olympiadbench",),
    "Omni-MATH": ("omni_math",),
    "LiveAoPS": ("liveaops_v1",),
}


class RecordedReply(NamedTuple):
    file: str
    row: int
    model: str
    benchmark: str
    gold: Gold
    whole: str
    final: str | None
    """``None`` if the reply ended inside its trace."""


def golds(benchmark: str, data: Path = SHARED) -> Iterator[Gold]:
    for name in BENCHMARKS[benchmark]:
        for row in _rows(data / "benchmarks" / f"{name}.jsonl.gz"):
            yield Gold(_answers(benchmark, row), multiple=bool(row.get("is_multiple_answer")))


def recorded(data: Path = SHARED) -> Iterator[RecordedReply]:
    """Every reply in ``replies/traces``, parted as the ``auto`` policy parts it."""
    for path in sorted((data / "replies" / "traces").glob("*.jsonl.gz")):
        rows = _rows(path)
        # A model that closes its traces had them opened, by itself or by the prompt.
        thinkers = {row["model"] for row in rows if "</think>" in row["response"]}
        for number, row in enumerate(rows):
            mode = Mode(row["mode"])
            opened = mode is Mode.LONG and row["model"] in thinkers
            state = TraceState.OPEN if opened else TraceState.UNKNOWN
            parts = split(Reply("", "", "", mode, 0, row["response"], prompt_trace=state))
            yield RecordedReply(
                file=path.name.removesuffix(".jsonl.gz"),
                row=number,
                model=row["model"],
                benchmark=row["benchmark"],
                gold=Gold((str(row["gold"]),), last_number=row["benchmark"] == "gsm8k"),
                whole=parts.whole,
                final=None if parts.ending is Ending.INSIDE else parts.final,
            )


def _answers(benchmark: str, row: dict[str, Any]) -> tuple[str, ...]:
    match benchmark:
        case "GSM8K":
            return (row["answer"].rpartition("####")[2].strip(),)
        case "MATH":
            box = next(boxes(row["solution"]), None)
            return ((box and box.text) or "",)
        case "OlympiadBench" | "LiveAoPS":
            return tuple(row.get("final_answer") or row["answers"])
    return (str(row.get("answer", row.get("Answer"))),)


def _rows(path: Path) -> list[dict[str, Any]]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]
