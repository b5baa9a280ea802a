"""What a plain table says of its replies outside the columns of their roles."""

from thinkworth.errors import option
from thinkworth.files import cells
from thinkworth.files.nesting import COMPLETE, is_chat
from thinkworth.files.row import Row, RowError, from_mapping, listing, tidy
from thinkworth.importers import completions
from thinkworth.importers.roles import REPLY_ROLES, ROLES, RUN_ROLES, mode_name
from thinkworth.records import Mode
from thinkworth.tasks.columns import Cells, Columns, flag
from thinkworth.tasks.conversations import turns_of
from thinkworth.tasks.golds import error_is_tolerance
from thinkworth.tasks.names import ID

# Where rows have no text, these say which rows share a problem, while id may merely count rows.
_PROBLEM_IDS = ("problem_id", "question_id", "problem_idx", "qid", "example_id")
_ERROR_COLUMNS = ("error_message", "exception")


class NoReplyError(RowError):
    """A row has no column that holds a reply."""


def rank(row: Row, columns: Columns) -> int:
    """Say how much a JSON record looks like a row: 2 for holding a reply, and 1 for a gold."""
    cell = columns.value(row, "response")
    first = cell[0] if isinstance(cell, list) and cell and not is_chat(cell) else cell
    holds_rows = isinstance(first, dict) and not (
        completions.is_completion(first)
        or (completions.is_message(first) and first is cell)
        or first.keys() <= completions.MESSAGE_FIELDS
    )
    reached = 2 * (_has_reply_column(row, columns) and not holds_rows) + columns.has(row, "gold")
    return COMPLETE + 1 if reached and columns.names_path(row) else reached


def with_outer_fields(row: Row, columns: Columns) -> Row:
    """Give a row that is nested in other JSON records what those records say of it."""
    if row.outer is None:
        return row
    outer, names, has = with_outer_fields(row.outer, columns), columns.names, columns.has
    stands_alone = has(row, "gold") or any(name in row.fields for name in ID if name != "index")
    is_reply = has(outer, "gold") or (has(outer, "problem") and not stands_alone)
    if is_reply and not has(row, "problem"):
        # The row is a reply to the outer record's problem, so an answer in it is the model's own.
        totals = {name for role in REPLY_ROLES for name in names[role]}
        ignored = (*names["id"], *(names["gold"] if has(outer, "gold") else ()))
        fields = {name: value for name, value in outer.fields.items() if name not in totals}
        fields |= {name: value for name, value in row.fields.items() if name not in ignored}
        key = None if str(row.key).isdecimal() else row.key
        place, role_of_key = outer.place, "mode" if _is_mode(key) else "model"
    else:
        fields = dict(row.fields)
        for role in (role for role in RUN_ROLES if not has(row, role)):
            value = columns.value(outer, role)
            is_label = _is_mode(value) if role == "mode" else isinstance(value, str)
            if is_label or (role in columns.chosen and value is not None):
                fields[tidy(names[role][0])] = value
        key = row.key
        place, role_of_key = row.place, "problem" if " " in (key or "") else "id"
    if key and not (has(row, role_of_key) or role_of_key in columns.chosen):
        fields[role_of_key] = key
    return row._replace(fields=fields, place=place)


def _is_mode(name: object) -> bool:
    """Outside a column of modes, only a usual word for thinking or not thinking names one."""
    return isinstance(name, str) and mode_name(name) in tuple(Mode)


def complete(found: Cells, row: Row, columns: Columns) -> None:
    """Add to a row's cells how its request ended, and a reply that is in no column."""
    found["error"] = _error(row)
    if found.get("response") is None:
        _read_without_text(found, row, columns)
    else:
        found.pop("extracted_answer", None)
    if not ("problem" in found or "id" in columns.settled):
        found["id"] = cells.label(row.first(_PROBLEM_IDS)) or found.get("id")
    _read_ending(found, row, columns)
    if row.in_table and (items := cells.as_list(found.get("response"))):
        # A table holds a list of replies as text, but a reply such as [1, 2] is not one.
        is_list = is_chat(items) or any(isinstance(item, str) for item in items)
        for role in REPLY_ROLES & found.keys():
            found[role] = (is_list and cells.as_list(found[role])) or found[role]


def _read_without_text(found: Cells, row: Row, columns: Columns) -> None:
    if "verdict" in columns.chosen:
        found.pop("extracted_answer", None)
        return
    if not _has_reply_column(row, columns):
        found["response"] = _reply_outside_a_column(row)
        if not (found["response"] or found["error"]):
            raise NoReplyError(
                f"no response column among {listing(row.fields)}; name it with "
                f"{flag('response')}, or take ready verdicts with {option('verdict_column')}"
            )
        return
    # An empty string is a reply that says nothing, and a null is no reply. Delimited text has no
    # null, so there an empty cell beside a verdict or an answer counts as one.
    has_answers = columns.has(row, "extracted_answer")
    is_blank = any(row.get(name) == "" for name in columns.present(row).get("response", ()))
    if is_blank and not (row.delimiter and ("verdict" in found or has_answers)):
        if columns.has(row, "problem") and not ("problem" in found or found["error"]):
            raise RowError("it has neither a problem nor a reply")  # such as a row of totals
        found["response"], found["extracted_answer"] = "", None
    elif has_answers and ("tokens" in found or "verdict" in found):
        found.setdefault("extracted_answer", "")


def _read_ending(found: Cells, row: Row, columns: Columns) -> None:
    """Look for the reply's end and length in the objects around its text, and in the status."""
    steps = columns.chosen.get("response", "").split(".")
    around = [row.get(".".join(steps[:end])) for end in range(len(steps) - 1, 0, -1)]
    if not completions.is_completion(found.get("response")):
        around.insert(0, found.get("response"))
    for record in around:
        if type(record) is dict and isinstance(inner := from_mapping("", record), Row):
            for role in ("finish_reason", "truncated", "tokens"):
                if found.get(role) is None and type(cell := inner.first(ROLES[role])) is not list:
                    found[role] = cell
    status = row.fields.get("status")
    reason = completions.finish_reason(status) if type(status) is str else None
    if reason == "length" or row.fields.get("finished") is False:
        found["truncated"] = True
    elif reason in completions.FAILED_REASONS:
        found["error"] = found["error"] or f"the request ended in {reason}"


def _has_reply_column(row: Row, columns: Columns) -> bool:
    has_verdict = "verdict" in columns.chosen and columns.has(row, "verdict")
    return columns.has(row, "response") or columns.has(row, "extracted_answer") or has_verdict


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


def _error(row: Row) -> object:
    """Return why a row's request failed. The column may hold a message or only a flag."""
    error = row.first(_ERROR_COLUMNS if error_is_tolerance(row) else ("error", *_ERROR_COLUMNS))
    try:
        return "the request ended in error" if cells.truth(error or None, "the error") else None
    except RowError:
        return error
