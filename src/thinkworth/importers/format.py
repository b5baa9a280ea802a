"""What a harness's format has to provide. Each file in ``formats/`` defines a subclass."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar

from msgspec import Struct
from msgspec.structs import replace

from thinkworth.files.row import Row, Warn, dig, tidy
from thinkworth.importers.roles import PROBLEM_AND_RUN_ROLES, ROLES
from thinkworth.records import TraceState
from thinkworth.tasks.columns import PROBLEM_ROLES, Columns


class RawReply(Struct, kw_only=True):
    """One reply's cells, by role, as the file holds them. They are checked and converted later."""

    model: Any = None
    task: Any = None
    mode: Any = None
    id: Any = None
    problem: Any = None
    """A text or a conversation."""
    gold: Any = None
    sample: Any = None
    response: Any = None
    """A text, a chat message, a list of its parts, or a whole response of an API."""
    reasoning: Any = None
    extracted_answer: Any = None
    finish_reason: Any = None
    truncated: Any = None
    tokens: Any = None
    reasoning_tokens: Any = None
    prompt_tokens: Any = None
    cached_tokens: Any = None
    seconds: Any = None
    probes: Any = None
    verdict: Any = None
    error: Any = None
    """Why the request failed. It makes the sample missing if the reply is empty."""
    source: Row | None = None
    """The benchmark's own row, which gives the subject, the tolerance and the other columns."""
    prompt_trace: TraceState = TraceState.UNKNOWN
    may_be_stripped: bool = False
    """The harness may have logged only what followed the trace's closer."""


class Format:
    """Reads the rows of one file. An instance may remember what earlier rows held."""

    usual_names: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    """For a format that is a plain table, the roles whose columns it fixes."""
    shows_options: ClassVar[bool] = False
    """The options in ``RawReply.source`` are in the order in which the model saw them."""

    def __init__(self, path: Path, chosen: Mapping[str, str], warn: Warn) -> None:
        self.path, self.warn = path, warn
        self.columns = Columns({**ROLES, **self.usual_names}, chosen)
        self.columns.settled.update(self.usual_names)
        of_problem = {role: name for role, name in chosen.items() if role in PROBLEM_ROLES}
        self.source_columns = Columns(PROBLEM_ROLES, of_problem)
        """The columns of ``RawReply.source``."""

    @staticmethod
    def matches(row: Row) -> bool:
        """Whether a row has this format. No two formats may match one row."""
        raise NotImplementedError

    def replies(self, row: Row) -> Iterable[RawReply]:
        raise NotImplementedError

    def finish(self) -> Iterable[RawReply]:
        """Called after the last row. Return a failure for each sample that the file lacks."""
        return ()

    def read(self, row: Row) -> Iterable[RawReply]:
        """Return a row's replies, with the fields that the user named in place of the usual."""
        self.columns.check_chosen(row)
        named = {role: row.get(name) for role, name in self.columns.chosen.items()}
        topics = {
            tidy(self.columns.chosen[r]): named[r] for r in named.keys() & {"subject", "level"}
        }
        named |= dict.fromkeys(self.columns.absent)
        for number, reply in enumerate(self.replies(row)):
            for role in named.keys() & RawReply.__struct_fields__:
                is_by_reply = isinstance(named[role], list) and role not in PROBLEM_AND_RUN_ROLES
                value = dig(named[role], number) if is_by_reply else named[role]
                reply = replace(reply, **{role: value})
            if topics and reply.source:
                reply.source = reply.source._replace(fields=reply.source.fields | topics)
            yield reply
