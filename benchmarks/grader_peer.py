"""Our grader beside Math-Verify, on the final text of recorded replies: speed and disagreements.

python -m benchmarks.grader_peer        # about three minutes; needs the `bench` extra

Disagreements are settled by ``grader_labels.csv``, which is model-labelled. Any that has no label
is printed, to be read and added.
"""

import csv
import gc
import logging
import re
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import math_verify

from benchmarks.grader_data import RecordedReply, recorded
from thinkworth import Gold, grade
from thinkworth.grading.verdict import gold_fault

LABELS = Path(__file__).with_name("grader_labels.csv")
STALL = 1.0
"""Seconds. Math-Verify spends up to five on a reply before it gives up."""

logging.getLogger("math_verify").setLevel(logging.CRITICAL)


def ours(text: str, gold: Gold) -> bool:
    """Through the public function, so the time includes its search for a trace."""
    return grade(text, gold, thinking="whole").correct


def peer(text: str, gold: Gold) -> bool:
    return math_verify.verify(peer_gold(gold.answers[0]), math_verify.parse(text))


@cache
def peer_gold(text: str) -> list[object]:
    """Math-Verify reads LaTeX only between delimiters."""
    return math_verify.parse(text if re.search(r"(?<!\\)\$|\\\[|\\\(", text) else f"${text}$")


def timed(
    grader: Callable[[str, Gold], bool], replies: Sequence[RecordedReply], batch: int
) -> tuple[list[bool], list[float]]:
    """The verdicts, and the CPU seconds of each batch."""
    # Neither side pays for its imports, or for collecting the other's garbage.
    grader(r"\boxed{\sqrt{8}}", Gold((r"2\sqrt{2}",)))
    gc.collect()
    gc.freeze()
    verdicts, seconds = [], []
    for first in range(0, len(replies), batch):
        start = time.process_time()
        verdicts += [grader(reply.final, reply.gold) for reply in replies[first : first + batch]]
        seconds.append(time.process_time() - start)
    return verdicts, seconds


def import_seconds() -> float:
    code = "import time; t = time.perf_counter(); from thinkworth import grade"
    command = [sys.executable, "-c", f"{code}; print(time.perf_counter() - t)"]
    return statistics.median(float(subprocess.check_output(command)) for _ in range(9))


def report_speed(our_mean: float, peer_seconds: list[float]) -> None:
    print(f"thinkworth: {our_mean * 1e3:.3f} ms a reply")
    brisk = [seconds for seconds in peer_seconds if seconds < STALL]
    for name, seconds in (
        ("Math-Verify", peer_seconds),
        (f"Math-Verify without its {len(peer_seconds) - len(brisk)} stalls", brisk),
    ):
        mean = statistics.mean(seconds)
        print(f"{name}: {mean * 1e3:.1f} ms a reply, {mean / our_mean:.0f} times ours")
    print(f"from thinkworth import grade: {import_seconds() * 1e3:.0f} ms")


def report_disagreements(disputed: list[tuple[RecordedReply, bool]]) -> None:
    """Count the errors on each side. Each reply comes with our verdict."""
    with LABELS.open(encoding="utf-8", newline="") as file:
        labels = {(row["file"], int(row["row"])): row for row in csv.DictReader(file)}
    errors: Counter[tuple[str, str, str]] = Counter()
    for reply, verdict in disputed:
        label = labels.get((reply.file, reply.row))
        if label is None:
            print(f"No label: {reply.file} row {reply.row}, gold {reply.gold.answers[0]}")
            continue
        correct = label["correct"] == "true"
        grader = "Math-Verify" if verdict == correct else "thinkworth"
        errors[grader, "rejects" if correct else "credits", label["kind"]] += 1
    print(f"{len(disputed)} disagreements")
    for grader in ("thinkworth", "Math-Verify"):
        own = {key[1:]: count for key, count in errors.most_common() if key[0] == grader}
        print(f"{grader} is wrong on {sum(own.values())}")
        for (error, kind), count in own.items():
            print(f"{count:5}  {error}: {kind}")


def main() -> None:
    replies = [reply for reply in recorded() if reply.final is not None]
    print(f"{len(replies):,} replies with a final text")
    for reply in replies:
        gold_fault(reply.gold)
        peer_gold(reply.gold.answers[0])
    # Reading the clock is a system call, too slow to make for each of our verdicts.
    our_verdicts, our_seconds = timed(ours, replies, batch=len(replies))
    peer_verdicts, peer_seconds = timed(peer, replies, batch=1)
    report_speed(sum(our_seconds) / len(replies), peer_seconds)
    verdicts = zip(replies, our_verdicts, peer_verdicts, strict=True)
    report_disagreements([(reply, our) for reply, our, theirs in verdicts if our != theirs])


if __name__ == "__main__":
    main()
