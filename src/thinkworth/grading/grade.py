"""Grade the part of a reply that a policy allows.

>>> grade("<think>It is \\boxed{7}, but wait", "7").outcome
<Outcome.UNFINISHED: 'unfinished'>
"""

from collections.abc import Sequence

from msgspec.structs import replace

from thinkworth.errors import ThinkworthError, choice
from thinkworth.grading.golds import gold_answers, is_missing
from thinkworth.grading.verdict import grade_text
from thinkworth.records import UNFINISHED, Gold, Mode, Policy, Reply, Verdict
from thinkworth.thinking.markers import may_hold_markers
from thinkworth.thinking.trace import split

# A reward function is called millions of times, and a dict is quicker than calling the enum.
_POLICIES = {str(policy): policy for policy in Policy}
_PREFILLED = Policy.PREFILLED


def grade(
    response: str | None,
    gold: str | float | Sequence[str | float] | Gold,
    thinking: str = "auto",
    *,
    mode: str = "long",
    finish_reason: str | None = None,
    reasoning: str | None = None,
    last_number: bool = False,
) -> Verdict:
    """Grade one reply. NaN, as a data frame holds for an empty cell, is taken as unknown.

    Args:
        response: What the model wrote, trace and tags included.
        gold: The right answer, or a list of alternatives.
        thinking: What is scored: ``whole``, ``lenient``, ``auto`` or ``prefilled``.
        mode: The name of the mode. ``short`` says that the prompt closed the trace, so that the
            reply needs no closer.
        finish_reason: ``length`` if the token cap ended the reply.
        reasoning: The trace, if the server sent it apart.
        last_number: Grade a reply that has no box and no answer phrase by its last number.
    """
    if not (isinstance(response, str) and reasoning is None and finish_reason is None):
        response, reasoning = _text(response, "response"), _text(reasoning, "reasoning")
        finish_reason = _text(finish_reason, "finish_reason")
    policy = _POLICIES.get(thinking) or choice(Policy, thinking, "thinking")
    if not isinstance(mode, str):
        mode = _text(mode, "mode") or Mode.LONG
    text = response or ""
    # With no sign of a trace, every policy but "prefilled" scores the text as it is.
    if reasoning or finish_reason == "length" or policy is _PREFILLED or may_hold_markers(text):
        parts = split(Reply("", "", "", mode, 0, response, reasoning, finish_reason))
        if not parts.ending.is_scored(policy):
            return UNFINISHED
        text = parts.whole if policy is Policy.WHOLE else parts.final
    if isinstance(gold, Gold):
        answers = gold_answers(gold.answers)
        if type(gold.answers) is not tuple or answers != gold.answers:
            gold = replace(gold, answers=answers)
    else:
        gold = Gold(gold_answers(gold))
    if last_number is not False and not is_missing(last_number) and last_number:
        gold = replace(gold, last_number=True)
    return grade_text(text, gold, cut=finish_reason == "length")


def _text(cell: object, name: str) -> str | None:
    if cell is None or isinstance(cell, str):
        return cell
    if is_missing(cell):
        return None
    raise ThinkworthError(f"{name} must be text, not {type(cell).__name__}")
