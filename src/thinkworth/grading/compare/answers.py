"""Compare an extracted answer with a gold's alternatives, and give the outcome and its reason."""

import re
from functools import lru_cache
from string import ascii_uppercase

from thinkworth.grading.compare.values import Comparer
from thinkworth.grading.letters import gold_letters, letters
from thinkworth.grading.limits import MAX_LENGTH, Budget, UndecidedError
from thinkworth.grading.parse.reading import (
    ParsedGold,
    compact,
    read_answer,
    read_gold,
    read_golds,
    same_wording,
)
from thinkworth.grading.values import Bracketed, Collection, Value, Word
from thinkworth.records import Gold, Outcome

_MAX_EXTRA_LENGTH = 100
"""An answer that is longer than every option by more characters than this is none of them."""
_CODE_NAME = r"[A-Z][a-z]*[A-Z\d][A-Za-z\d]*"
"""A name such as RNA or Cs3Bi, which the parser takes for a product."""

Finding = tuple[Outcome, str]
"""An outcome, and the end of a sentence whose subject is the answer."""


def against_gold(answer: str, gold: Gold) -> Finding:
    return _compare(answer, read_golds(gold.answers, gold.multiple), gold.tolerance, Budget())


# One problem's answers are compared many times over, but must not crowd the golds' own cache.
_read_as_gold = lru_cache(maxsize=256)(read_gold)


def same_value(a: str, b: str, budget: Budget) -> bool:
    """Whether either answer is correct when the other is taken for the gold."""
    return any(
        _compare(one, (_read_as_gold(other, multiple=False),), None, budget)[0] is Outcome.CORRECT
        for one, other in ((a, b), (b, a))
    )


def options_with_value(answer: str, options: tuple[str, ...]) -> list[str]:
    """Return the letters of the options that the answer spells, or else of those that it equals."""
    if len(answer) > max(map(len, options)) + _MAX_EXTRA_LENGTH:
        return []
    lettered = dict(zip(ascii_uppercase, options, strict=False))
    if spelled := [letter for letter, text in lettered.items() if text.strip() == answer]:
        return spelled
    budget = Budget()
    return [letter for letter, text in lettered.items() if same_value(answer, text, budget)]


def count_parts(gold: Gold) -> int:
    """Return the largest number of values that any of the gold's alternatives lists."""
    values = [reference.value for reference in read_golds(gold.answers, gold.multiple)]
    return max(
        len(value.items) if isinstance(value, Collection | Bracketed) else 1 for value in values
    )


def fault(gold: Gold) -> str | None:
    faults = [reference.fault for reference in read_golds(gold.answers, gold.multiple)]
    return faults[0] if all(faults) else None


def is_worded(gold: Gold) -> bool:
    """Whether a gold is a name, a phrase or anything else that the rules can only match as text."""
    return any(
        _is_words(reference.value) or re.fullmatch(_CODE_NAME, reference.text)
        for reference in read_golds(gold.answers, gold.multiple)
        if reference.text.strip() and not gold_letters(reference.text)
    )


def _is_words(value: Value | None) -> bool:
    if isinstance(value, Collection):
        return any(map(_is_words, value.items))
    if isinstance(value, Word):
        return value.text not in ("yes", "no", "true", "false")
    return value is None


def _refuse_anagram(answer: str, gold: str) -> None:
    """As products, RNA and RAN are equal. Capitals that stand alone are more often a name."""
    if gold == gold.lower():
        return
    answer, gold = (re.sub(r"\\[a-z]+|[{}$]", " ", text) for text in (answer, gold))
    if not re.fullmatch(r"\s*[A-Za-z][\w\s,.]*", gold):
        return
    names = {run for run in re.findall(r"[A-Za-z]{2,}", gold) if not run[1:].islower()}
    for run in set(re.findall(r"[A-Za-z]{2,}", answer)) - names:
        if any(sorted(run) == sorted(name) for name in names):
            raise UndecidedError("it has the gold's letters in another order")


def _compare(
    answer: str, references: tuple[ParsedGold, ...], tolerance: float | None, budget: Budget
) -> Finding:
    obstacle = None
    for gold in references:
        if (wanted := gold_letters(gold.text)) and (chosen := letters(answer)):
            if chosen == wanted:
                return Outcome.CORRECT, "equals the gold"
            continue
        if gold.value is None:
            if same_wording(answer, gold):
                return Outcome.CORRECT, f"matches as text, though {gold.fault}"
            continue
        if answer == gold.text or (len(answer) <= MAX_LENGTH and compact(answer) == gold.compact):
            return Outcome.CORRECT, "equals the gold"
        try:
            comparer = Comparer(budget, tolerance)
            for reading in read_answer(answer, gold.value, budget):
                if comparer.same(reading, gold.value):
                    _refuse_anagram(answer, gold.text)
                    return Outcome.CORRECT, "equals the gold"
        except RecursionError:
            # The depth limit fits Python's stack, unless the caller has used most of it.
            obstacle = "cannot be compared with the gold: it is nested too deeply"
        except UndecidedError as error:
            obstacle = f"cannot be compared with the gold: {error}"
    if all(gold.fault and not gold_letters(gold.text) for gold in references):
        obstacle = f"cannot be checked, as {references[0].fault}"
    return (Outcome.UNDECIDED, obstacle) if obstacle else (Outcome.WRONG, "differs from the gold")
