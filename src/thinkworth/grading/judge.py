"""The verdict on a text that is already the part of a reply to be scored.

>>> judge(r"So the area is $\\boxed{\\sqrt{12}}$.", Gold((r"2\\sqrt{3}",))).reason
'the last box equals the gold'
"""

from thinkworth.grading.compare import Comparison
from thinkworth.grading.extract import extract
from thinkworth.grading.limits import Budget, UndecidedError
from thinkworth.grading.reading import Reference, read_answer, read_golds, same_wording
from thinkworth.records import Gold, Outcome, Verdict

GRADER_VERSION = "1"
"""Stored with verdicts. Raise it with any change that can alter one."""

_MAX_SHOWN = 1_000


def judge(text: str, gold: Gold, *, cut: bool = False) -> Verdict:
    """Grade ``text``. A reply known to be ``cut`` is never graded by its last number."""
    found = extract(text, allow_last_number=gold.last_number and not cut)
    if found is None:
        reason = "there is no box and no answer phrase"
        if gold.last_number and cut:
            reason += ", and the last number of a cut reply does not count"
        return Verdict(Outcome.NO_ANSWER, None, reason)
    if not found.answer:
        return Verdict(Outcome.NO_ANSWER, None, f"{found.rule} is empty, unclosed or too long")
    references = read_golds(gold.answers, gold.multiple)
    outcome, finding = _weigh(found.answer, references, gold.tolerance)
    return Verdict(outcome, _shortened(found.answer), f"{found.rule} {finding}")


def same_answer(a: str, b: str) -> bool:
    """Whether two extracted answers are the same, as a majority vote needs to know."""
    return a == b or any(
        # Answers are not worth a place in the cache of golds.
        _weigh(answer, read_golds.__wrapped__((other,), False), None)[0] is Outcome.CORRECT
        for answer, other in ((a, b), (b, a))
    )


def gold_fault(gold: Gold) -> str | None:
    """Why a gold is empty, prose or unreadable; ``None`` if any of its alternatives has a value."""
    faults = [reference.fault for reference in read_golds(gold.answers, gold.multiple)]
    return faults[0] if all(faults) else None


def _weigh(
    answer: str, references: tuple[Reference, ...], tolerance: float | None
) -> tuple[Outcome, str]:
    """The outcome, and the end of a sentence that gives the reason for it."""
    budget, doubt = Budget(), None
    for gold in references:
        if gold.value is None:
            if same_wording(answer, gold):
                return Outcome.CORRECT, f"matches as text, though {gold.fault}"
            continue
        try:
            comparison = Comparison(budget, tolerance)
            readings = read_answer(answer, gold.value, budget)
            if answer == gold.text or any(comparison.same(r, gold.value) for r in readings):
                return Outcome.CORRECT, "equals the gold"
        except UndecidedError as error:
            doubt = f"cannot be compared with the gold: {error}"
    if all(gold.fault for gold in references):
        doubt = f"cannot be checked, as {references[0].fault}"
    return (Outcome.UNDECIDED, doubt) if doubt else (Outcome.WRONG, "differs from the gold")


def _shortened(answer: str) -> str:
    half = _MAX_SHOWN // 2
    return answer if len(answer) <= _MAX_SHOWN else f"{answer[: half - 1]}…{answer[-half:]}"
