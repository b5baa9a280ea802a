"""The verdict on a text that is already the part of a reply to be scored."""

import re
from fractions import Fraction

from thinkworth.records import Gold, Outcome, Verdict

GRADER_VERSION = "0"

_BOX = re.compile(r"\\boxed\s*\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})+)\}")
_NUMBER = r"-?\d[\d,]{0,40}(?:\.\d{1,40})?(?:/\d{1,40})?"
_PHRASE = re.compile(rf"(?:answer is|answer:|####)[\s:*$]*({_NUMBER})", re.IGNORECASE)


def judge(text: str, gold: Gold, *, cut: bool = False) -> Verdict:
    """Grade ``text``. A reply known to be ``cut`` is never graded by its last number."""
    rule, found = "last box", _BOX.findall(text)
    if not found:
        rule, found = "answer phrase", _PHRASE.findall(text)
    if not found and gold.last_number and not cut:
        rule, found = "last number", re.findall(_NUMBER, text)
    if not found:
        return Verdict(Outcome.NO_ANSWER, None, "no box and no answer phrase")
    answer = found[-1][:200]
    if any(same_answer(answer, expected) for expected in gold.answers):
        return Verdict(Outcome.CORRECT, answer, f"the {rule} equals the gold")
    return Verdict(Outcome.WRONG, answer, f"the {rule} differs from the gold")


def same_answer(a: str, b: str) -> bool:
    """Whether two extracted answers are the same value."""
    return _value(a) == _value(b)


def gold_fault(gold: Gold) -> str | None:
    """Why a gold cannot be graded by rule, if it cannot."""
    return None if any(answer.strip() for answer in gold.answers) else "the gold is empty"


def _value(answer: str) -> Fraction | str:
    text = re.sub(r"\\[dt]?frac\{(\d+)\}\{(\d+)\}", r"\1/\2", answer)
    text = re.sub(r"\\[$%!]|[\s,$]", "", text)
    try:
        return Fraction(text) if re.fullmatch(_NUMBER, text) else text
    except ZeroDivisionError:
        return text
