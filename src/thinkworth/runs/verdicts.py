"""Grade ``replies.jsonl``, through a cache that is always safe to delete."""

import contextlib
import os
import zlib
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

import msgspec
from msgspec import Struct

from thinkworth.files.storage import write_atomically
from thinkworth.grading.version import grader_version
from thinkworth.records import Graded, Key, Notice, Problem, Reply
from thinkworth.scorers.maths import Maths
from thinkworth.scorers.protocol import Scorer
from thinkworth.scorers.replies import grade_reply

CACHE = "verdicts.cache"
ALL_CORES_FROM = 16 << 20
"""With fewer bytes of ungraded replies than this, starting workers costs more than it saves."""

Problems = dict[str, dict[str, Problem]]
"""A run's problems, by task and then by id."""


class Verdicts(Struct):
    """The grades of the first ``size`` bytes of the replies."""

    stamp: str | None
    size: int = 0
    crc: int = 0
    graded: list[Graded] = []
    damaged: list[int] = []
    """The offsets of the lines that are not replies."""

    def by_key(self) -> dict[Key, Graded]:
        """Index the verdicts. Of two with one key the first wins, unless its cap was lower."""
        ranked = sorted(self.graded, key=lambda graded: -(graded.max_tokens or 0))
        return {graded.key: graded for graded in reversed(ranked)}


def stamp(problems: Problems, scorer: Scorer) -> str | None:
    """Identify all that verdicts depend on besides the replies, if the scorer has a version."""
    if scorer.version is None:
        return None
    problems_crc = zlib.crc32(msgspec.json.encode(problems))
    return f"{grader_version()}/{scorer.name}/{scorer.version}/{problems_crc}"


def load(replies: Path, problems: Problems, scorer: Scorer) -> Verdicts:
    """Grade whatever the cache lacks. A last line without its end is still being written."""
    verdicts = _cached(replies, stamp(problems, scorer))
    end = whole_lines(replies)
    if end > verdicts.size:
        for graded, damaged in _grade(replies, verdicts.size, end, problems, scorer):
            verdicts.graded += graded
            verdicts.damaged += damaged
        verdicts.crc = _crc(replies, verdicts.size, end, verdicts.crc)
        verdicts.size = end
        save(replies, verdicts)
    return verdicts


def damage_notices(replies: Path, verdicts: Verdicts) -> list[Notice]:
    """Name the first ten lines that are not replies."""
    notices = []
    for offset in verdicts.damaged[:10]:
        line = 1 + sum(block.count(b"\n") for block in _blocks(replies, 0, offset))
        message = f"{replies}, line {line} is damaged; its sample counts as missing"
        notices.append(Notice("damaged_line", message))
    return notices


def save(replies: Path, verdicts: Verdicts) -> None:
    if verdicts.stamp is None:
        return
    with contextlib.suppress(OSError):  # a folder that is read-only or full only costs time
        write_atomically(replies.with_name(CACHE), msgspec.msgpack.encode(verdicts))


def whole_lines(path: Path) -> int:
    """Return the size of a file without its torn last line."""
    end = path.stat().st_size if path.exists() else 0
    while end:
        start = max(0, end - (1 << 16))
        if (at := b"".join(_blocks(path, start, end)).rfind(b"\n")) >= 0:
            return start + at + 1
        end = start
    return 0


def _cached(replies: Path, wanted: str | None) -> Verdicts:
    with contextlib.suppress(OSError, msgspec.DecodeError):
        cached = msgspec.msgpack.decode(replies.with_name(CACHE).read_bytes(), type=Verdicts)
        if wanted and cached.stamp == wanted and cached.crc == _crc(replies, 0, cached.size):
            return cached
    return Verdicts(wanted)


def _grade(
    replies: Path, start: int, end: int, problems: Problems, scorer: Scorer
) -> Iterable[tuple[list[Graded], list[int]]]:
    # A user's scorer may be impossible to pickle, or unsafe to run several times at once.
    if end - start < ALL_CORES_FROM or (os.cpu_count() or 1) == 1 or type(scorer) is not Maths:
        return [_grade_range(replies, start, end, problems, scorer)]
    import joblib  # unlike multiprocessing, it needs no __main__ guard in the caller's script

    cores = min(joblib.cpu_count(), 2 * (end - start) // ALL_CORES_FROM)
    edges = [start]
    with replies.open("rb") as file:
        for part in range(1, 4 * cores):
            file.seek(start + (end - start) * part // (4 * cores))
            edges.append(min(end, file.tell() + len(file.readline())))
    path = replies.resolve()
    spans = pairwise([*edges, end])
    jobs = (joblib.delayed(_grade_range)(path, *span, problems, scorer) for span in spans)
    return joblib.Parallel(cores, return_as="generator")(jobs)  # type: ignore[no-any-return]


def _grade_range(
    replies: Path, start: int, end: int, problems: Problems, scorer: Scorer
) -> tuple[list[Graded], list[int]]:
    graded, damaged = [], []
    decode = msgspec.json.Decoder(Reply).decode
    with replies.open("rb", buffering=1 << 20) as file:
        file.seek(start)
        while start < end and (line := file.readline()):
            try:
                reply = decode(line)
                problem = problems[reply.task][reply.problem]
            except (msgspec.DecodeError, UnicodeError, KeyError):
                if not line.isspace():
                    damaged.append(start)
            else:
                graded.append(grade_reply(reply, problem, scorer, start))
            start += len(line)
    return graded, damaged


def _crc(path: Path, start: int, end: int, crc: int = 0) -> int:
    for block in _blocks(path, start, end):
        crc = zlib.crc32(block, crc)
    return crc


def _blocks(path: Path, start: int, end: int) -> Iterator[bytes]:
    with path.open("rb") as file:
        file.seek(start)
        while block := file.read(min(1 << 18, end - file.tell())):
            yield block
