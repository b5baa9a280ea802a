"""Read a file of replies, once.

Which problem and sample a reply is cannot be known until every file has been read. So its text
waits in a temporary file, and only a small record of it is kept in memory.
"""

import contextlib
import logging
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from thinkworth.errors import ThinkworthError
from thinkworth.files import cells
from thinkworth.files.nesting import COMPLETE
from thinkworth.files.reader import read_rows
from thinkworth.files.row import Broken, Row, RowError
from thinkworth.importers import checks, replies, table
from thinkworth.importers.formats import TABLE, format_of
from thinkworth.importers.probes import ProbesError, read_probes
from thinkworth.importers.rows import RowReader
from thinkworth.importers.traces import TraceEvidence
from thinkworth.records import Key, Mode, Notice, Probe, Problem, Reply
from thinkworth.tasks.columns import Cells

log = logging.getLogger(__name__)

_MAX_BROKEN_AT_FIRST = 10_000
_SHOWN_ROLES = ("id", "problem", "gold", "response", "reasoning", "extracted_answer", "tokens")


class FileProblem(Struct, eq=False, gc=False):
    """A problem as one file gives it. The records of all its replies point to it."""

    place: str
    task: str
    problem: Problem
    needs_gold: bool = False
    """Some reply to it has a text or an answer to grade."""


class ReplyRecord(Struct, eq=False, gc=False):
    """What stays in memory of a reply."""

    place: str
    given: FileProblem
    model: str
    mode: str
    sample: int | None
    """The number that the file gives it."""
    failure: str | None
    digest: int
    length: int
    has_probes: bool
    is_stripped: bool
    """Its harness logged only what followed the trace. This is a guess until it is read back."""
    labels: dict[str, str]
    """The columns of its row that play no role."""
    key: Key | None = None
    """Its key in the run, once that is decided. A reply that is left out has none."""
    is_stored: bool = False
    """The run already holds this reply under that key."""


def digest(reply: Reply) -> int:
    """Hash what a source gave of a reply, which is the same before and after it is stored."""
    tokens = reply.tokens if reply.token_source == "source" else None
    return hash((reply.text, reply.reasoning, reply.extracted_answer, tokens, reply.source_correct))


class ReplyFile:
    def __init__(
        self, path: Path, chosen: Mapping[str, str], fixed: Cells, spool: IO[bytes]
    ) -> None:
        """``chosen`` names columns, and ``fixed`` holds cells that replace those of every row."""
        self.path, self.chosen = path, chosen
        self.records: list[ReplyRecord] = []
        self.problems: dict[object, FileProblem] = {}
        self.broken: list[Broken] = []
        self.notices: list[Notice] = []
        self._evidence: defaultdict[tuple[str, str], TraceEvidence] = defaultdict(TraceEvidence)
        """By model and mode."""
        self._fixed, self._spool, self._spool_start = fixed, spool, spool.tell()
        self._readers = {TABLE: RowReader(TABLE, path, chosen, self.warn)}
        self._columns = self._readers[TABLE].columns

    def warn(self, code: str, message: str) -> None:
        """Keep the first warning of each kind."""
        if all(notice.code != code for notice in self.notices):
            self.notices.append(Notice(code, message))

    def read(self) -> None:
        for record in read_rows(self.path, self._columns.known, self._rank, self.warn):
            if isinstance(record, Broken):
                self.broken.append(record)
            else:
                if (kind := format_of(record)) not in self._readers:
                    self._readers[kind] = RowReader(kind, self.path, self.chosen, self.warn)
                reader = self._readers[kind]
                for row in reader.rows_in(record):
                    with self._catching(row.place):
                        self._add_row(row, reader.cells(row), reader)
            if len(self.broken) > _MAX_BROKEN_AT_FIRST and not self.records:
                break
        for reader in self._readers.values():
            with self._catching(str(self.path)):
                self._add_planned(reader)
            reader.checks.finish(str(self.path))
            reader.columns.finish()
            if self.records and reader.format.is_table and reader.columns.used:
                log.info("%s: %s", self.path.name, reader.columns.in_use(_SHOWN_ROLES))
        if self.records:  # then a row that lacks the reply's column is merely broken
            self._columns.needs.pop("no reply", None)

    def needs(self, has_other_golds: Callable[[str], bool]) -> list[str]:
        """Return each reason why the file cannot be read without a flag, with that flag.

        ``has_other_golds`` says whether a task's golds can be looked up outside the file.
        """
        problems, columns = self.problems.values(), self._columns
        row = self._readers[TABLE].first_row or Row(str(self.path), {})
        if problems:
            lacks_golds = any(given.needs_gold for given in problems)
            lacks_golds &= not any(given.problem.gold for given in problems)
        else:  # no row could be read, and the user should learn of every flag at once
            lacks_golds = bool(columns.needs) and not columns.has(row, "gold")
        tasks = {given.task for given in problems} or {""}
        if lacks_golds and ("gold" in columns.absent or not any(map(has_other_golds, tasks))):
            columns.note_no_golds(row, str(self.path))
        return [need for reader in self._readers.values() for need in reader.columns.needs.values()]

    def infer_prompts(self, all_files: Sequence["ReplyFile"]) -> None:
        """Decide for each model and mode how its prompts left the trace."""
        for group, evidence in self._evidence.items():
            everywhere = [file._evidence[group] for file in all_files if group in file._evidence]
            name = f"{group[0] or 'the model'} ({group[1]}) in {self.path.name}"
            self.notices += evidence.conclude(name, everywhere)

    def replies(self) -> Iterator[tuple[ReplyRecord, Reply, list[Probe] | None]]:
        """Read back the replies that have been given a key, each with its probes."""
        decode = msgspec.json.Decoder(tuple[Reply, list[Probe] | None]).decode
        self._spool.seek(self._spool_start)
        for record in self.records:
            reply, probes = decode(self._spool.readline())
            if key := record.key:
                evidence = self._evidence[record.model, key.mode]
                record.is_stripped &= evidence.is_stripped
                state = evidence.prompt_trace(reply, record.is_stripped)
                yield record, replace(reply, prompt_trace=state, **key._asdict()), probes

    def _rank(self, row: Row) -> int:
        return table.rank(row, self._columns) if format_of(row) is TABLE else COMPLETE

    @contextlib.contextmanager
    def _catching(self, place: str) -> Iterator[None]:
        """Record that a row is broken, if it turns out to be."""
        try:
            yield
        except ProbesError as error:
            raise ThinkworthError(f"{place}: {error}") from None
        except RowError as error:
            self.broken.append(Broken(place, str(error)))
            if isinstance(error, table.NoReplyError):
                self._columns.needs.setdefault("no reply", f"{place}: {error}")
        except (LookupError, TypeError, AttributeError, UnicodeError) as error:
            self.broken.append(Broken(place, f"a field is missing or has another shape ({error})"))

    def _add_planned(self, reader: RowReader) -> None:
        if reader.format.planned and reader.first_row:
            logged = {(record.given.problem.id, record.sample) for record in self.records}
            for found in reader.format.planned(reader.first_row, {name for name, _ in logged}):
                if (cells.label(found["id"]), found["sample"]) not in logged:
                    self._add_row(Row(str(self.path), {}), found, reader)

    def _add_row(self, row: Row, found: Cells, reader: RowReader) -> None:
        """Keep all of a row's replies or, if one cannot be read, none."""
        problem, task = reader.problem(row, found), cells.name(found.get("task")) or ""
        # A problem with neither an id nor a text is known only by its row.
        name = (problem.id, problem.text) if problem.id or problem.text else row.place
        identity = task, name, problem.gold, str(problem.messages)
        given = self.problems.get(identity) or FileProblem(row.place, task, problem)
        if problem.columns.keys() - given.problem.columns.keys():  # they were empty until this row
            given.problem = replace(given.problem, columns=problem.columns | given.problem.columns)
        labels = reader.labels(row, problem)
        read = [
            self._read_reply(own, row.place, given, labels)
            for own in replies.split(found | self._fixed)
        ]
        self._spool.write(msgspec.json.Encoder().encode_lines(each[1:] for each in read))
        self.problems[identity] = given
        if reader.format.is_table:
            reader.checks.add(row, problem, read[0][1], len(read))
        for record, reply, probes in read:
            self.records.append(record)
            given.needs_gold |= (reply.text, reply.reasoning, reply.extracted_answer) != (None,) * 3
            evidence = self._evidence[record.model, record.mode or Mode.LONG]
            evidence.add(reply, problem, record.is_stripped)
            checks.check_reply(reply, probes or (), row.place, self.warn)
            if record.failure == cells.CutText.CAUSE:
                self.broken.append(Broken(row.place, record.failure))

    def _read_reply(
        self, found: Cells, place: str, given: FileProblem, labels: dict[str, str]
    ) -> tuple[ReplyRecord, Reply, list[Probe] | None]:
        takes_verdict = "verdict" in self._columns.chosen
        reply = replies.reply_of(found, takes_verdict)
        probes = read_probes(found.get("probes"), reply.model, reply.tokens)
        record = ReplyRecord(
            place=place,
            given=given,
            model=sys.intern(reply.model),
            mode=sys.intern(reply.mode),
            sample=cells.count(found.get("sample"), "the sample"),
            failure=replies.failure_of(reply, found.get("error"), place, takes_verdict),
            digest=digest(reply),
            length=len(reply.text or "") + len(reply.reasoning or ""),
            has_probes=probes is not None,
            is_stripped=bool(found.get("may_be_stripped")),
            labels=labels,
        )
        return record, reply, probes
