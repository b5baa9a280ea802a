"""The plain table: a row for each reply, or a row for each problem with a list of its replies.

NeMo-Skills, OpenCompass, Evalchemy and DeepEval write such tables, with the usual column names.
"""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import asdict, replace

from thinkworth.files import cells
from thinkworth.files.nesting import COMPLETE, is_chat
from thinkworth.files.row import Row, RowError, Warn, dig, from_mapping, listing
from thinkworth.importers import completions
from thinkworth.importers.format import Format, RawReply
from thinkworth.importers.nested_rows import with_outer_fields
from thinkworth.importers.reply_columns import (
    EchoCheck,
    is_second_trace,
    reply_column,
    trace_column,
)
from thinkworth.importers.roles import PROBLEM_AND_RUN_ROLES, ROLES, RUN_ROLES
from thinkworth.records import option
from thinkworth.tasks.columns import flag
from thinkworth.tasks.conversations import turns_of
from thinkworth.tasks.golds import error_is_tolerance, gold_column
from thinkworth.tasks.problems import prompt_of

log = logging.getLogger(__name__)

_SHOWN_ROLES = ("id", "problem", "gold", "response", "reasoning", "extracted_answer", "tokens")
_ROLES_OF_A_REPLY = ROLES.keys() - PROBLEM_AND_RUN_ROLES
_PLAIN_ROLES = {*RUN_ROLES, "id", *_ROLES_OF_A_REPLY} - {"response", "reasoning"}
"""The roles whose cell is simply the first that is not empty."""
_SINGLE_VALUE_ROLES = ("model", "task", "mode", "id", "problem", "gold", "tokens")
# Where rows have no text, these say which rows share a problem, while id may merely count rows.
_PROBLEM_IDS = ("problem_id", "question_id", "problem_idx", "qid", "example_id")
_ERROR_COLUMNS = ("error_message", "exception")


class Table(Format):
    shows_options = True

    def __init__(self, path: Path, chosen: Mapping[str, str], warn: Warn) -> None:
        super().__init__(path, chosen, warn)
        self.source_columns = self.columns
        self._echo = EchoCheck(self.columns)
        self._traces: Counter[tuple[str, bool]] = Counter()
        """How often a column's trace was, and was not, beside a reply with a trace of its own."""
        self.first_row: Row | None = None
        self._has_replies = False

    def rank(self, row: Row) -> int:
        """Say how much a JSON record looks like a row: 2 for holding a reply, and 1 for a gold."""
        cell = self.columns.value(row, "response")
        first = cell[0] if isinstance(cell, list) and cell and not is_chat(cell) else cell
        holds_rows = isinstance(first, dict) and not (
            completions.is_completion(first)
            or (completions.is_message(first) and first is cell)
            or first.keys() <= completions.MESSAGE_FIELDS
        )
        reached = 2 * (self._has_reply_column(row) and not holds_rows)
        reached += self.columns.has(row, "gold")
        return COMPLETE + 1 if reached and self.columns.names_path(row) else reached

    def read(self, row: Row) -> Iterator[RawReply]:
        for part in self.columns.split_parallel_lists(with_outer_fields(row, self.columns)):
            yield from self.replies(part)

    def replies(self, row: Row) -> Iterator[RawReply]:
        self.columns.check_chosen(row)
        self.first_row = self.first_row or row
        reply = self._cells(row)
        if isinstance(reply.response, list) and not is_chat(reply.response):
            by_role = asdict(reply)
            for number in range(len(reply.response)):
                own = {role: _nth(role, by_role[role], number) for role in _ROLES_OF_A_REPLY}
                yield replace(reply, **own)
        else:
            if type(reply.tokens) is list:  # the tokens themselves, or one count
                reply.tokens = reply.tokens[0] if len(reply.tokens) == 1 else len(reply.tokens)
            yield reply

    def finish(self) -> Iterable[RawReply]:
        self._echo.finish(self.warn)
        if (row := self.first_row) and self._has_replies:
            log.info("%s: %s", self.path.name, self.columns.in_use(row, _SHOWN_ROLES))
        elif row and "response" not in self.columns.chosen:
            self.columns.needs["response"] = f"{row.place}: {_no_reply_column(row)}"
        for name, _ in self._traces:
            is_rationale = self._traces[name, True] > self._traces[name, False]
            if is_rationale and "reasoning" not in self.columns.settled:
                self.columns.needs["reasoning"] = (
                    f"{self.path}: the replies hold their own traces, and the column {name} holds "
                    f"others; pass {flag('reasoning', 'none')} or {flag('reasoning', name)}"
                )
        return ()

    def _cells(self, row: Row) -> RawReply:
        """Return the cell of each role. With several replies in the row, some cells are lists."""
        columns, present = self.columns, self.columns.present(row)
        plain = {role: row.first(names) for role, names in present.items() if role in _PLAIN_ROLES}
        reply = RawReply(**plain, problem=prompt_of(row, columns), error=_error(row), source=row)
        if gold := gold_column(row, columns):
            reply.gold = row.get(gold)
        if text := reply_column(row, columns, reply.problem):
            reply.response, reply.extracted_answer = row.get(text), None
        else:
            self._read_without_text(row, reply)
        if trace := trace_column(row, columns):
            reply.reasoning = row.get(trace)
            self._traces[trace, is_second_trace(row, trace, reply.response)] += 1
        self._has_replies = True
        for role in _SINGLE_VALUE_ROLES:
            if type(getattr(reply, role)) is dict:
                name = next(name for name in present[role] if type(row.get(name)) is dict)
                remedy = f"name one with {flag(role, f'{name}.FIELD')}"
                columns.needs[role] = f"{row.place}: {name} holds fields; {remedy}"
                setattr(reply, role, None)
        if not (reply.problem or "id" in columns.settled):
            reply.id = cells.label(row.first(_PROBLEM_IDS)) or reply.id
        self._read_ending(row, reply)
        if row.in_table and _are_replies(cells.as_list(reply.response)):
            lists = {role: cells.as_list(getattr(reply, role)) for role in _ROLES_OF_A_REPLY}
            reply = replace(reply, **{role: items for role, items in lists.items() if items})
        if gold:
            self._echo.add(row, gold, reply.response or reply.extracted_answer)
        return reply

    def _read_without_text(self, row: Row, reply: RawReply) -> None:
        """Decide what a row holds whose reply cell is empty or absent."""
        columns = self.columns
        if "verdict" in columns.chosen:
            reply.extracted_answer = None
            return
        if not self._has_reply_column(row):
            reply.response = _reply_outside_a_column(row)
            if not (reply.response or reply.error):
                raise RowError(_no_reply_column(row))
            return
        # An empty string is a reply that says nothing, and a null is no reply. Delimited text has
        # no null, so there an empty cell beside a verdict or an answer counts as one.
        has_answers = columns.has(row, "extracted_answer")
        is_blank = any(row.get(name) == "" for name in columns.present(row).get("response", ()))
        if is_blank and not (row.delimiter and (reply.verdict or has_answers)):
            if columns.has(row, "problem") and not (reply.problem or reply.error):
                raise RowError("it has neither a problem nor a reply")  # such as a row of totals
            reply.response, reply.extracted_answer = "", None
        elif has_answers and reply.extracted_answer is None:
            was_generated = (reply.tokens, reply.verdict) != (None, None)
            reply.extracted_answer = "" if was_generated else None

    def _read_ending(self, row: Row, reply: RawReply) -> None:
        """Look for the reply's end and length in the objects around its text, and in the status."""
        steps = self.columns.chosen.get("response", "").split(".")
        around = [row.get(".".join(steps[:end])) for end in range(len(steps) - 1, 0, -1)]
        if not completions.is_completion(reply.response):
            around.insert(0, reply.response)
        for record in around:
            if type(record) is dict and isinstance(inner := from_mapping("", record), Row):
                for role in ("finish_reason", "truncated", "tokens"):
                    found = inner.first(ROLES[role])
                    if getattr(reply, role) is None and type(found) is not list:
                        setattr(reply, role, found)
        status = row.fields.get("status")
        reason = completions.finish_reason(status) if type(status) is str else None
        if reason == "length" or row.fields.get("finished") is False:
            reply.truncated = True
        elif reason in completions.FAILED_REASONS:
            reply.error = reply.error or f"the request ended in {reason}"

    def _has_reply_column(self, row: Row) -> bool:
        has = self.columns.has
        has_verdict = "verdict" in self.columns.chosen and has(row, "verdict")
        return has(row, "response") or has(row, "extracted_answer") or has_verdict


def _reply_outside_a_column(row: Row) -> object:
    """Return the reply of a row that is an API's whole response, or that logs a conversation."""
    if row.get("choices.0.message"):
        return row.fields
    if row.get("message.role") == "assistant":
        return row.get("message")
    logged = cells.as_list(row.first(("messages", "conversation", "conversations"))) or [None]
    turns = turns_of(logged[-1:])
    if turns and turns[0]["role"] == "assistant":
        return logged[-1] if "content" in logged[-1] else turns[0]  # a turn drops the reasoning
    return None


def _no_reply_column(row: Row) -> str:
    return (
        f"no response column among {listing(row.fields)}; name it with {flag('response')}, or take "
        f"ready verdicts with {option('verdict_column')}"
    )


def _error(row: Row) -> object:
    """Return why a row's request failed. The column may hold a message or only a flag."""
    error = row.first(_ERROR_COLUMNS if error_is_tolerance(row) else ("error", *_ERROR_COLUMNS))
    try:
        return "the request ended in error" if cells.truth(error or None, "the error") else None
    except RowError:
        return error


def _are_replies(items: list[Any] | None) -> bool:
    """A reply such as ``[1, 2]`` is not a list of replies."""
    return is_chat(items or []) or any(isinstance(item, str) for item in items or ())


def _nth(role: str, value: Any, number: int) -> Any:
    """In a row with several replies, what belongs to each reply is in a list beside them."""
    if isinstance(value, list):
        return dig(value, number)
    return value if role in ("finish_reason", "truncated") else None
