"""The plain table: a row for each reply, or a row for each problem with a list of its replies.

NeMo-Skills, OpenCompass, Evalchemy and DeepEval write such tables, with the usual column names.
"""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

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
from thinkworth.importers.roles import PROBLEM_AND_RUN_ROLES, ROLES
from thinkworth.records import option
from thinkworth.tasks.columns import flag
from thinkworth.tasks.conversations import turns_of
from thinkworth.tasks.golds import error_is_tolerance, gold_column
from thinkworth.tasks.problems import prompt_of

log = logging.getLogger(__name__)

_SHOWN_ROLES = ("id", "problem", "gold", "response", "reasoning", "extracted_answer", "tokens")
_PLAIN_ROLES = set(ROLES) & set(RawReply.__struct_fields__) - {"gold", "response", "reasoning"}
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
        values = self._values(row)
        response = values["response"]
        if isinstance(response, list) and not is_chat(response):
            for number in range(len(response)):
                own = {role: _nth(role, value, number) for role, value in values.items()}
                yield RawReply(**own, source=row)
        else:
            if type(values.get("tokens")) is list:  # the tokens themselves, or one count
                tokens = values["tokens"]
                values["tokens"] = tokens[0] if len(tokens) == 1 else len(tokens)
            yield RawReply(**values, source=row)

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

    def _values(self, row: Row) -> dict[str, Any]:
        """Return the cell of each role that the row fills."""
        columns, present = self.columns, self.columns.present(row)
        values = {role: row.first(names) for role, names in present.items() if role in _PLAIN_ROLES}
        values["problem"] = prompt_of(row, columns)
        gold, reply = gold_column(row, columns), reply_column(row, columns, values["problem"])
        values["gold"], values["response"] = gold and row.get(gold), reply and row.get(reply)
        if trace := trace_column(row, columns):
            values["reasoning"] = row.get(trace)
            self._traces[trace, is_second_trace(row, trace, values["response"])] += 1
        values["error"] = _error(row)
        if values["response"] is None:
            self._without_text(row, values)
        else:
            values["extracted_answer"] = None
        self._has_replies = True
        for role in _SINGLE_VALUE_ROLES:
            if type(values.get(role)) is dict:
                name = next(name for name in present[role] if row.get(name) is values[role])
                remedy = f"name one with {flag(role, f'{name}.FIELD')}"
                columns.needs[role] = f"{row.place}: {name} holds fields; {remedy}"
                values[role] = None
        if not (values["problem"] or "id" in columns.settled):
            values["id"] = cells.label(row.first(_PROBLEM_IDS)) or values.get("id")
        self._add_ending(row, values)
        if row.in_table and _are_replies(cells.as_list(values["response"])):
            for role in values.keys() - PROBLEM_AND_RUN_ROLES:
                values[role] = cells.as_list(values[role]) or values[role]
        if gold:
            self._echo.add(row, gold, values["response"] or values["extracted_answer"])
        return values

    def _without_text(self, row: Row, values: dict[str, Any]) -> None:
        """Decide what a row holds whose reply cell is empty or absent."""
        columns, values["extracted_answer"] = self.columns, values.get("extracted_answer")
        if "verdict" in columns.chosen:
            values["extracted_answer"] = None
        elif not self._has_reply_column(row):
            values["response"] = _reply_outside_a_column(row)
            if not (values["response"] or values["error"]):
                raise RowError(_no_reply_column(row))
        else:
            # An empty string is a reply that says nothing, and a null is no reply. Delimited text
            # has no null, so there an empty cell beside a verdict or an answer counts as one.
            has_answers = columns.has(row, "extracted_answer")
            is_blank = any(row.get(name) == "" for name in columns.present(row).get("response", ()))
            lacks_problem = columns.has(row, "problem") and not (
                values["problem"] or values["error"]
            )
            if is_blank and lacks_problem and not has_answers:  # such as a spreadsheet's totals
                raise RowError("it has neither a problem nor a reply")
            if is_blank and not (row.delimiter and (values.get("verdict") or has_answers)):
                values["response"], values["extracted_answer"] = "", None
            elif has_answers and values["extracted_answer"] is None:
                was_generated = (values.get("tokens"), values.get("verdict")) != (None, None)
                values["extracted_answer"] = "" if was_generated else None

    def _add_ending(self, row: Row, values: dict[str, Any]) -> None:
        """Look for the reply's end and length in the objects around its text, and in the status."""
        steps = self.columns.chosen.get("response", "").split(".")
        around = [row.get(".".join(steps[:end])) for end in range(len(steps) - 1, 0, -1)]
        if not completions.is_completion(values["response"]):
            around.insert(0, values["response"])
        for record in around:
            if type(record) is dict and isinstance(inner := from_mapping("", record), Row):
                for role in ("finish_reason", "truncated", "tokens"):
                    found = inner.first(ROLES[role])
                    if values.get(role) is None and type(found) is not list:
                        values[role] = found
        status = row.fields.get("status")
        reason = completions.finish_reason(status) if type(status) is str else None
        if reason == "length" or row.fields.get("finished") is False:
            values["truncated"] = True
        elif reason in completions.FAILED_REASONS:
            values["error"] = values["error"] or f"the request ended in {reason}"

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
        return logged[-1] if "content" in logged[-1] else turns[0]  # the first has the reasoning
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
    if role in PROBLEM_AND_RUN_ROLES:
        return value
    if isinstance(value, list):
        return dig(value, number)
    return value if role in ("finish_reason", "truncated", "error") else None
