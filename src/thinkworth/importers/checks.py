"""Signs that a file may mean something other than what is read from it."""

import re
from collections import Counter
from collections.abc import Iterable

from thinkworth.files import cells
from thinkworth.files.row import Row, Warn
from thinkworth.grading.verdict import grade_text
from thinkworth.records import Outcome, Probe, Problem, Reply, TraceState
from thinkworth.tasks.columns import Columns, flag
from thinkworth.tasks.golds import is_another_gold
from thinkworth.tasks.names import CERTAIN_GOLDS, VAGUE_TEXTS
from thinkworth.thinking.markers import first_marker

SWITCH_COLUMNS = frozenset(
    ("thinking", "think", "reasoning", "enable_thinking", "thinking_enabled", "reasoning_effort")
)
_ERROR_TEXT = re.compile(
    r"\W{0,2}(?:API[ _]?)?(?:error|exception)(?: code)?[:\]>].{0,999}", re.I | re.S
)
_FILLED_BOX = re.compile(r"boxed\{[^{}]*\d")
_MISSES_TO_TRUST, _HITS_TO_SUSPECT, _HITS_PER_MISS = 5, 20, 50


def check_reply(reply: Reply, probes: Iterable[Probe], place: str, warn: Warn) -> None:
    text = reply.text or ""
    if "\boxed" in text:
        warn(
            "lost_backslash",
            f"{place}: a reply holds a control character where JSON has \\boxed for \\\\boxed; "
            "such replies are graded as they stand",
        )
    if _ERROR_TEXT.fullmatch(text):
        warn(
            "error_text",
            f"{place}: some replies read like error messages, and are graded as they stand; if "
            "their requests failed, make them null, so that they count as missing",
        )
    if any(probe.failed for probe in probes):
        message = "some probes have no sound confidence or log-probabilities, and count as failed"
        warn("failed_probes", f"{place}: {message}")


class TableChecks:
    """Checks the rows of a plain table, whose columns are known only by their names."""

    def __init__(self, columns: Columns) -> None:
        self._columns, self._warn = columns, columns.warn
        self._traces: Counter[bool] = Counter()
        """How often a trace under a vague name was, and was not, beside a reply with another."""
        self._outcomes: Counter[Outcome] = Counter()
        self._agreement: Counter[tuple[str, bool]] = Counter()
        """How often each unused column has and has not been equal to the gold."""
        self._other_gold: tuple[Row, str, str, str] | None = None
        self._is_confirmed = False
        """A second column has agreed with the gold."""

    def add(self, row: Row, problem: Problem, reply: Reply, count: int) -> None:
        """``reply`` is the first of the row's ``count`` replies."""
        text, columns = reply.text or "", self._columns
        for name in sorted(row.fields.keys() & SWITCH_COLUMNS):
            value = row.fields[name]
            is_switch = cells.is_setting(value) and str(value).lower() not in ("", "nan", "none")
            if is_switch and not reply.mode:
                self._warn(
                    "unread_switch",
                    f"{row.place}: the column {name} holds flags, and is not taken for the trace "
                    f"or the mode; to tell the modes apart by it, pass {flag('mode', name)}",
                )
        for prompt in (problem.text, row.fields.get("prompt")):
            if isinstance(prompt, str) and text.startswith(prompt) and _FILLED_BOX.search(prompt):
                self._warn(
                    "echoed_prompt",
                    f"{row.place}: some replies repeat a prompt that holds a boxed answer, which "
                    "may be taken for theirs; remove the prompts from the replies",
                )
        if "incorrect_answer_1" in row.fields and problem.gold and len(problem.answers[0]) > 3:
            self._warn(
                "unknown_option_order",
                f"{row.place}: the gold is an option's text, and the order in which the model saw "
                "the options is unknown; if it answered by letter, name the right letter's column "
                f"with {flag('gold')}",
            )
        if reply.reasoning and columns.used.get("reasoning") in VAGUE_TEXTS:
            has_own = first_marker(text) is not TraceState.UNKNOWN
            self._traces[has_own and reply.reasoning.strip() not in text] += 1
        gold, said = columns.used.get("gold", ""), text or reply.extracted_answer
        is_trusted = gold in CERTAIN_GOLDS or "gold" in columns.settled
        if is_trusted or self._outcomes[Outcome.WRONG] >= _MISSES_TO_TRUST:
            return
        if gold and said and problem.gold:
            self._outcomes[grade_text(said, problem.gold).outcome] += 1
            self._agreement.update((n, v in problem.answers) for n, v in problem.columns.items())
            for other in columns.other_candidates(row, "gold", gold):
                if not is_another_gold(row, gold, other):
                    self._is_confirmed |= not cells.is_flag(row.get(other))
                elif other != "correct" or count == 1:  # beside several, it counts the right ones
                    self._other_gold = self._other_gold or (row, "gold", gold, other)

    def finish(self, name: str) -> None:
        columns = self._columns
        if self._traces[True] > self._traces[False] and "reasoning" not in columns.settled:
            trace = columns.used["reasoning"]
            columns.needs["reasoning"] = (
                f"{name}: the replies hold their own traces, and the column {trace} holds others; "
                f"pass {flag('reasoning', 'none')} or {flag('reasoning', trace)}"
            )
        # A "gold" that the replies hardly ever miss may be the model's own answer. The real gold
        # would then agree with it in most rows, but not in all.
        hits, misses = self._outcomes[Outcome.CORRECT], self._outcomes[Outcome.WRONG]
        agreement = self._agreement
        likely = [n for n, _ in agreement if 0 < agreement[n, False] <= 3 * agreement[n, True]]
        if self._other_gold and hits > _HITS_PER_MISS * misses:
            columns.add_conflict(*self._other_gold, is_decided=False)
        elif hits and (likely or hits >= _HITS_TO_SUSPECT) and not (misses or self._is_confirmed):
            self._warn(
                "gold_echoes_replies",
                f"every reply agrees with the column {columns.used['gold']}; if that is the "
                f"model's own answer, name the gold with {flag('gold', [*likely, 'NAME'][0])}",
            )
