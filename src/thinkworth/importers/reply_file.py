"""Read a file of replies, once.

Which problem and sample a reply is cannot be known until every file has been read. So its text
waits in a temporary file, and only a small record of it is kept in memory.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from thinkworth.files.cells import CutText
from thinkworth.files.nesting import COMPLETE
from thinkworth.files.reader import read_rows
from thinkworth.files.row import Broken, Row, RowError
from thinkworth.importers import checks
from thinkworth.importers.completions import choices_of
from thinkworth.importers.convert import Converter, ImportedReply
from thinkworth.importers.format import Format, RawReply
from thinkworth.importers.formats import format_of
from thinkworth.importers.probes import ProbesError
from thinkworth.importers.roles import RUN_ROLES
from thinkworth.importers.table import Table
from thinkworth.importers.traces import TraceEvidence
from thinkworth.records import Key, Mode, Notice, Probe, Problem, Reply, ThinkworthError
from thinkworth.tasks.golds import check_no_golds

_MAX_BROKEN_AT_FIRST = 10_000
# Two samples of this many characters do not agree to the letter by chance.
_LONG_REPLY = 200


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

    @property
    def is_long(self) -> bool:
        return self.length >= _LONG_REPLY


def digest(reply: Reply) -> int:
    """Hash what a source gave of a reply, which is the same before and after it is stored."""
    tokens = reply.tokens if reply.token_source == "source" else None
    return hash((reply.text, reply.reasoning, reply.extracted_answer, tokens, reply.source_correct))


class ReplyFile:
    def __init__(
        self,
        path: Path,
        chosen: Mapping[str, str],
        model: str | None,
        mode: str | None,
        spool: IO[bytes],
    ) -> None:
        """``chosen`` names columns. ``model`` and ``mode`` take the place of what the rows say."""
        self.path, self.chosen = path, chosen
        self.records: list[ReplyRecord] = []
        self.problems: dict[object, FileProblem] = {}
        self.varying_columns: set[str] = set()
        """Columns that differ between one problem's replies, and so do not describe the problem."""
        self.broken: list[Broken] = []
        self.notices: dict[object, Notice] = {}
        self._model, self._mode = model, mode
        self._spool, self._spool_start = spool, spool.tell()
        self._table = Table(path, chosen, self.warn)
        self._converters: dict[type[Format], Converter] = {Table: Converter(self._table)}
        self._evidence: defaultdict[tuple[str, str], TraceEvidence] = defaultdict(TraceEvidence)
        self._outer_labels: tuple[Row | None, dict[str, str]] = (None, {})

    def warn(self, notice: Notice, subject: object = None) -> None:
        """Keep the first warning of each kind about each subject."""
        self.notices.setdefault((notice.code, subject), notice)

    def read(self) -> None:
        for row in read_rows(self.path, self._table.columns.known, self._rank, self.warn):
            if isinstance(row, Broken):
                self.broken.append(row)
            else:
                if (kind := format_of(row)) not in self._converters:
                    self._converters[kind] = Converter(kind(self.path, self.chosen, self.warn))
                converter = self._converters[kind]
                self._add_row(row, converter.reader.read(row), converter)
            if len(self.broken) > _MAX_BROKEN_AT_FIRST and not self.records:
                break
        for converter in self._converters.values():
            self._add_row(Row(str(self.path), {}), converter.reader.finish(), converter)
            converter.reader.columns.finish(self.warn)

    def needs(self, has_other_golds: Callable[[str], bool]) -> list[str]:
        """Return each reason why the file cannot be read without a flag, with that flag.

        ``has_other_golds`` says whether a task's golds can be looked up outside the file.
        """
        problems, columns = self.problems.values(), self._table.columns
        row = self._table.first_row or Row(str(self.path), {})
        if problems:
            lacks_golds = any(given.needs_gold for given in problems)
            lacks_golds &= not any(given.problem.gold for given in problems)
        else:  # no row could be read, and the user should learn of every flag at once
            lacks_golds = bool(columns.needs) and not columns.has(row, "gold")
        tasks = {given.task for given in problems} or {""}
        if lacks_golds and ("gold" in columns.absent or not any(map(has_other_golds, tasks))):
            check_no_golds(row, columns, str(self.path), self.warn)
        return [need for c in self._converters.values() for need in c.reader.columns.needs.values()]

    def infer_prompts(self, all_files: Sequence["ReplyFile"]) -> None:
        """Decide for each model and mode how its prompts left the trace."""
        for group, evidence in self._evidence.items():
            everywhere = [file._evidence[group] for file in all_files if group in file._evidence]
            name = f"{group[0] or 'the model'} ({group[1]}) in {self.path.name}"
            for notice in evidence.conclude(name, everywhere):
                self.warn(notice, group)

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
        return self._table.rank(row) if format_of(row) is Table else COMPLETE

    def _add_row(self, row: Row, replies: Iterable[RawReply], converter: Converter) -> None:
        """Keep all of a row's replies, or else record that the row is broken."""
        try:
            raws = [raw for whole in replies for raw in choices_of(whole)]
            if row.fields and not raws:
                raise RowError("its list of replies is empty")
            for raw in raws:
                raw.model, raw.mode = self._model or raw.model, self._mode or raw.mode
            converted = [converter.convert(raw, (raw.source or row).place) for raw in raws]
            lines = msgspec.json.Encoder().encode_lines((c.reply, c.probes) for c in converted)
        except ProbesError as error:
            raise ThinkworthError(f"{row.place}: {error}") from None
        except RowError as error:
            self.broken.append(Broken(row.place, str(error)))
        except (LookupError, TypeError, AttributeError, UnicodeError) as error:
            cause = f"a field is missing or has another shape ({error})"
            self.broken.append(Broken(row.place, cause))
        else:
            self._spool.write(lines)
            is_table = isinstance(converter.reader, Table)
            if is_table and converted:
                checks.check_row(row, converted[0], self.warn)
            for imported in converted:
                self._add_reply(imported, self._labels(row, imported.problem) if is_table else {})

    def _add_reply(self, imported: ImportedReply, labels: dict[str, str]) -> None:
        reply, given = imported.reply, self._problem(imported)
        model, mode = sys.intern(reply.model), sys.intern(reply.mode)
        given.needs_gold |= (reply.text, reply.reasoning, reply.extracted_answer) != (None,) * 3
        self._evidence[model, mode or Mode.LONG].add(imported)
        checks.check_reply(imported, self.warn)
        if imported.failure == CutText.CAUSE:
            self.broken.append(Broken(imported.place, CutText.CAUSE))
        record = ReplyRecord(
            place=imported.place,
            given=given,
            model=model,
            mode=mode,
            sample=imported.sample,
            failure=imported.failure,
            digest=digest(reply),
            length=len(reply.text or "") + len(reply.reasoning or ""),
            has_probes=imported.probes is not None,
            is_stripped=imported.may_be_stripped,
            labels=labels,
        )
        self.records.append(record)

    def _problem(self, imported: ImportedReply) -> FileProblem:
        problem, task = imported.problem, imported.reply.task
        # A problem with neither an id nor a text is known only by its row.
        identity = (problem.id, problem.text) if problem.id or problem.text else imported.place
        key = task, identity, problem.gold, str(problem.messages)
        if (known := self.problems.get(key)) is None:
            known = self.problems[key] = FileProblem(imported.place, task, problem)
        elif (columns := known.problem.columns) != problem.columns:
            differing = (
                n for n, value in columns.items() if problem.columns.get(n, value) != value
            )
            self.varying_columns.update(differing)
            known.problem = replace(known.problem, columns=problem.columns | columns)
        return known

    def _labels(self, row: Row, problem: Problem) -> dict[str, str]:
        """Add the outer record's columns, and any second column for the model, task or mode."""
        columns = self._table.columns
        if row.outer is not self._outer_labels[0]:
            self._outer_labels = row.outer, columns.labels(row.outer) if row.outer else {}
        present = columns.present(row)
        seconds = {n: str(row.get(n)) for role in RUN_ROLES for n in present.get(role, ())[1:]}
        extra = self._outer_labels[1] | seconds
        return extra | problem.columns if extra else problem.columns
