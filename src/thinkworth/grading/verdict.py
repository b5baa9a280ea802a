"""Grade a text that has already been cut down to the part of a reply that is scored.

>>> grade_text(r"So the area is $\\boxed{\\sqrt{12}}$.", Gold((r"2\\sqrt{3}",))).reason
'the last box equals the gold'

The parser is imported on first use, so that commands which grade nothing do not load it.
"""

import re
from functools import lru_cache

from thinkworth.grading.extract.answer import BESIDE, BOX, boxed_parts, extract, wants_choice
from thinkworth.grading.extract.hedges import OFFERED
from thinkworth.grading.extract.plain import plain_ending
from thinkworth.grading.letters import letters
from thinkworth.grading.limits import Budget
from thinkworth.records import Gold, Outcome, Verdict

_BOX_EQUALS = f"{BOX} equals the gold"
_WRITTEN_INTEGER = re.compile(
    r"(?:\\\$|[a-df-hj-z] ?= ?)?"
    r"(-?[1-9](?:[0-9]{0,2}(?:(?:,|,\\!|\{,\})[0-9]{3}){1,9}|[0-9]{0,99}))"
    r"(?:\.00?|\^\\circ)?"
)
"""The commonest ways to write a whole number, such as ``x = 1,200``. They need no parser."""
_GROUPING = str.maketrans("", "", r",\!{}")
_MAX_SHOWN = 1_000
_MAX_CACHED = 60
"""The longest answer that is cached. A longer one seldom recurs, and may overflow the stack."""


def grade_text(text: str, gold: Gold, *, cut: bool = False) -> Verdict:
    """Grade ``text``. A reply known to be ``cut`` is never graded by its last number."""
    if plain := plain_ending(text):
        if plain in gold.answers and plain.isdecimal():
            return Verdict(Outcome.CORRECT, plain, _BOX_EQUALS)  # Most replies end here.
        if not wants_choice(gold):
            return _regrade_as_parts(grade_answer(plain, gold, BOX), text, gold)
    extracted = extract(text, gold, cut=cut)
    if extracted is None:
        reason = "there is no box and no answer phrase"
        if gold.last_number and cut:
            reason += ", and the last number of a cut reply does not count"
        return Verdict(Outcome.NO_ANSWER, None, reason)
    answer, rule, revision = extracted.answer, extracted.rule, extracted.revision
    if extracted.denied:
        return Verdict(Outcome.NO_ANSWER, None, f"{rule} is denied by the words beside it")
    if answer and revision and revision.answer != answer:
        from thinkworth.grading.compare.revisions import contradicts

        if contradicts(revision.answer, answer):
            if revision.replaces:
                return grade_answer(revision.answer, gold, "the answer after the last box")
            answer += OFFERED + revision.answer
            return grade_answer(answer, gold, rule.removesuffix(BESIDE) + BESIDE)
    return _regrade_as_parts(grade_answer(answer, gold, rule), text, gold)


def _regrade_as_parts(verdict: Verdict, text: str, gold: Gold) -> Verdict:
    """Regrade a wrong answer if the last boxes give the parts of the gold one by one."""
    if verdict.outcome is not Outcome.WRONG or _is_integer_gold(gold):
        return verdict
    from thinkworth.grading.compare.answers import count_parts

    count = count_parts(gold)
    if count < 2 or (parts := boxed_parts(text, count)) is None:
        return verdict
    listed = grade_answer(parts, gold, "the list of the last boxes")
    return listed if listed.correct else verdict


def grade_answer(answer: str | None, gold: Gold, rule: str) -> Verdict:
    """Grade an answer that is already extracted. ``rule`` says where it came from."""
    if not answer:
        return Verdict(Outcome.NO_ANSWER, None, f"{rule} is empty, unclosed or too long")
    if gold.options and wants_choice(gold) and not letters(answer):
        from thinkworth.grading.compare.answers import options_with_value

        chosen = options_with_value(answer, gold.options)
        if len(chosen) > 1:
            return Verdict(Outcome.UNDECIDED, answer[:_MAX_SHOWN], f"{rule} fits several options")
        if chosen:
            return grade_answer(chosen[0], gold, f"the option whose value is in {rule}")
    if answer in gold.answers and answer.isdecimal():
        outcome, finding = Outcome.CORRECT, "equals the gold"
    elif _is_integer_gold(gold) and (written := _WRITTEN_INTEGER.fullmatch(answer)):
        same = written[1].translate(_GROUPING) == gold.answers[0]
        outcome = Outcome.CORRECT if same else Outcome.WRONG
        finding = "equals the gold" if same else "differs from the gold"
    else:
        outcome, finding = (_compare_cached if len(answer) <= _MAX_CACHED else _compare)(
            answer, gold
        )
    if len(answer) > _MAX_SHOWN:
        answer = f"{answer[: _MAX_SHOWN // 2 - 1]}…{answer[-_MAX_SHOWN // 2 :]}"
    return Verdict(outcome, answer, f"{rule} {finding}")


def _compare(answer: str, gold: Gold) -> tuple[Outcome, str]:
    from thinkworth.grading.compare.answers import against_gold

    return against_gold(answer, gold)


# The samples of one problem mostly give the same few answers.
_compare_cached = lru_cache(maxsize=4_096)(_compare)


def _is_integer_gold(gold: Gold) -> bool:
    """Whether the gold is one whole number in its standard spelling, to be met exactly."""
    text = gold.answers[0] if len(gold.answers) == 1 and not gold.tolerance else ""
    return text.isdigit() and text.isascii() and text[0] != "0" and len(text) < _MAX_SHOWN


def same_answer(a: str, b: str) -> bool:
    """Whether two extracted answers are the same, as a majority vote needs to know."""
    if a == b:
        return True
    from thinkworth.grading.compare.answers import same_value

    return same_value(a, b, Budget())


def gold_fault(gold: Gold) -> str | None:
    """Say why a gold is empty, prose or unreadable, unless one of its alternatives has a value."""
    from thinkworth.grading.compare.answers import fault

    return fault(gold)
