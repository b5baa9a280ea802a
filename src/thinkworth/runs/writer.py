"""Write to a run folder: one writer at a time, and each reply on disk as soon as it arrives."""

import contextlib
import os
import zlib
from collections.abc import Iterator
from pathlib import Path

import filelock
import msgspec

from thinkworth.errors import ThinkworthError
from thinkworth.files.storage import occupied, write_atomically
from thinkworth.grading.version import grader_version
from thinkworth.migrations import RUN_FORMAT
from thinkworth.records import Graded, Key, Reply
from thinkworth.runs import journal, verdicts
from thinkworth.runs.folder import FAILURES, PROBLEMS, REPLIES, Failure, Run, TaskProblem
from thinkworth.runs.journal import LOCK
from thinkworth.runs.judgements import scorer_for
from thinkworth.runs.manifest import MANIFEST, Manifest, read_manifest
from thinkworth.runs.probes import PROBES, ProbeLine
from thinkworth.scorers.load import GivenScorer
from thinkworth.scorers.replies import grade_reply
from thinkworth.version import __version__


class Writer:
    """Get one from ``writing``. Set ``manifest`` and ``problems``, call ``save``, then append."""

    def __init__(self, path: Path, scorer: GivenScorer | None) -> None:
        self.path = path
        self.manifest = Manifest()
        self.problems: verdicts.Problems = {}
        # Until a reply is stored there is nothing to protect, so a mistyped model is forgiven.
        if _repair_last_line(path / REPLIES):
            run = Run(path, scorer=scorer)
            self.manifest, self.problems = run.manifest, run.problems
            self.scorer, self.verdicts = run.scorer, run.verdicts
        else:
            for name in (FAILURES, PROBES):
                (path / name).unlink(missing_ok=True)
            self.scorer = scorer_for(path, self.manifest.scorer, scorer)
            self.verdicts = verdicts.Verdicts(None)
        self._graded_against = {task: dict(by_id) for task, by_id in self.problems.items()}
        self._file = (path / REPLIES).open("ab", buffering=0)
        if (path / PROBES).exists():
            os.truncate(path / PROBES, verdicts.whole_lines(path / PROBES))

    def save(self) -> None:
        lines = [
            TaskProblem(task, problem)
            for task, problems in self.problems.items()
            for problem in problems.values()
        ]
        write_atomically(self.path / PROBLEMS, msgspec.json.Encoder().encode_lines(lines))
        self.save_manifest()
        has_changed = any(
            self.problems.get(task, {}).get(name) != problem
            for task, by_id in self._graded_against.items()
            for name, problem in by_id.items()
        )
        if has_changed:
            self.verdicts = verdicts.load(self.path / REPLIES, self.problems, self.scorer)
        self.verdicts.stamp = verdicts.stamp(self.problems, self.scorer)
        self._graded_against = {task: dict(by_id) for task, by_id in self.problems.items()}

    def save_manifest(self) -> None:
        self.manifest.format_version = RUN_FORMAT
        self.manifest.thinkworth_version = __version__
        self.manifest.grader_version = grader_version()
        self.manifest.scorer = self.scorer.name
        document = msgspec.json.format(msgspec.json.encode(self.manifest)) + b"\n"
        write_atomically(self.path / MANIFEST, document)

    def append(self, reply: Reply) -> bytes:
        """Store a reply whole or not at all. It is graded when the run is next read."""
        line = msgspec.json.encode(reply) + b"\n"
        written = 0
        try:
            while written < len(line):
                written += self._file.write(line[written:])
        except OSError:
            self._file.truncate(self._file.seek(0, os.SEEK_END) - written)
            raise
        return line

    def append_graded(self, reply: Reply) -> Graded:
        """Store a reply and grade it, keeping the verdicts' cache in step with the file."""
        line, known = self.append(reply), self.verdicts
        problem = self.problems[reply.task][reply.problem]
        graded = grade_reply(reply, problem, self.scorer, known.size)
        known.graded.append(graded)
        known.size, known.crc = known.size + len(line), zlib.crc32(line, known.crc)
        return graded

    @contextlib.contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """Take back what an import wrote if it fails or is killed, so that it can be repeated."""
        journal.begin(self.path, (REPLIES, PROBES, FAILURES), (PROBLEMS, MANIFEST))
        try:
            yield
        except BaseException:
            journal.undo(self.path)
            raise
        journal.commit(self.path)

    def append_probes(self, line: ProbeLine) -> None:
        with (self.path / PROBES).open("ab") as file:
            file.write(msgspec.json.encode(line) + b"\n")

    def note_failure(self, key: Key, reason: str) -> None:
        with (self.path / FAILURES).open("ab") as file:
            file.write(msgspec.json.encode(Failure(key, reason)) + b"\n")

    def close(self) -> None:
        with self._file, contextlib.suppress(OSError):
            os.fsync(self._file.fileno())
        if self.verdicts.graded:
            verdicts.save(self.path / REPLIES, self.verdicts)


@contextlib.contextmanager
def writing(path: Path, scorer: GivenScorer | None = None) -> Iterator[Writer]:
    """Lock a run folder, or make one. A scorer that is given becomes the run's own on saving."""
    is_ours = read_manifest(path) or (path / LOCK).exists()
    if not is_ours and path.is_dir() and any(path.iterdir()):
        raise occupied(path)
    lock = filelock.FileLock(path / LOCK, timeout=0)
    try:
        path.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise ThinkworthError(f"another thinkworth is already writing to {path}") from None
    except OSError as error:
        raise ThinkworthError(f"cannot write to {path}: {error.strerror}") from None
    try:
        journal.undo(path)
        with contextlib.closing(Writer(path, scorer)) as writer:
            yield writer
    finally:
        lock.release()
        if not (path / MANIFEST).exists() and not _repair_last_line(path / REPLIES):
            for name in (REPLIES, PROBES, FAILURES, LOCK):  # The run never began.
                (path / name).unlink(missing_ok=True)
            with contextlib.suppress(OSError):
                path.rmdir()


def _repair_last_line(replies: Path) -> int:
    """Finish or drop a torn last line, and return the size that is left."""
    end = verdicts.whole_lines(replies)
    if not replies.exists() or replies.stat().st_size == end:
        return end
    with replies.open("r+b") as file:
        file.seek(end)
        try:
            msgspec.json.decode(file.read(), type=Reply)
        except (msgspec.DecodeError, UnicodeError):
            return file.truncate(end)
        file.write(b"\n")
        return file.tell()
