"""Signs in a row that a file may mean something other than what is read from it."""

import re

from thinkworth.files import cells
from thinkworth.files.row import Row, Warn
from thinkworth.importers.convert import ImportedReply
from thinkworth.records import Notice
from thinkworth.tasks.columns import flag

SWITCH_COLUMNS = frozenset(
    ("thinking", "think", "reasoning", "enable_thinking", "thinking_enabled", "reasoning_effort")
)
_ERROR_TEXT = re.compile(
    r"\W{0,2}(?:API[ _]?)?(?:error|exception)(?: code)?[:\]>].{0,999}", re.I | re.S
)
_FILLED_BOX = re.compile(r"boxed\{[^{}]*\d")


def check_reply(imported: ImportedReply, warn: Warn) -> None:
    text = imported.reply.text or ""
    if "\boxed" in text:
        message = (
            "a reply holds a control character where JSON has \\boxed for \\\\boxed; such replies "
            "are graded as they stand"
        )
        warn(Notice("lost_backslash", f"{imported.place}: {message}"))
    if _ERROR_TEXT.fullmatch(text):
        message = (
            "some replies read like error messages, and are graded as they stand; if their "
            "requests failed, make them null, so that they count as missing"
        )
        warn(Notice("error_text", f"{imported.place}: {message}"))
    if any(probe.failed for probe in imported.probes or ()):
        message = "some probes have no sound confidence or log-probabilities, and count as failed"
        warn(Notice("failed_probes", f"{imported.place}: {message}"))


def check_row(row: Row, first: ImportedReply, warn: Warn) -> None:
    """Check a plain table's row, whose first reply is given."""
    for name in sorted(row.fields.keys() & SWITCH_COLUMNS):
        value = row.fields[name]
        is_switch = cells.is_setting(value) and str(value).lower() not in ("", "nan", "none")
        if is_switch and not first.reply.mode:
            message = (
                f"the column {name} holds flags, and is not taken for the trace or the mode; to "
                f"tell the modes apart by it, pass {flag('mode', name)}"
            )
            warn(Notice("unread_switch", f"{row.place}: {message}"))
    for prompt in (first.problem.text, row.fields.get("prompt")):
        is_echoed = isinstance(prompt, str) and (first.reply.text or "").startswith(prompt)
        if is_echoed and _FILLED_BOX.search(str(prompt)):
            message = (
                "some replies repeat a prompt that holds a boxed answer, which may be taken for "
                "theirs; remove the prompts from the replies"
            )
            warn(Notice("echoed_prompt", f"{row.place}: {message}"))
    gold = first.problem.gold
    if "incorrect_answer_1" in row.fields and gold and len(gold.answers[0]) > 3:
        message = (
            "the gold is an option's text, and the order in which the model saw the options is "
            f"unknown; if it answered by letter, name the right letter's column with {flag('gold')}"
        )
        warn(Notice("unknown_option_order", f"{row.place}: {message}"))
