"""Decide whether what a reply says after its box is another answer, or the same one reworded."""

from thinkworth.grading import expressions as ex
from thinkworth.grading import units
from thinkworth.grading.compare import relations
from thinkworth.grading.compare.values import Comparer
from thinkworth.grading.letters import letters
from thinkworth.grading.limits import Budget, UndecidedError
from thinkworth.grading.parse.reading import read_answer
from thinkworth.grading.values import Collection, Joint, Quantity, Relation, Value, Word


def contradicts(later: str, boxed: str) -> bool:
    """Whether two answers clash. They do not if one is unreadable or of another kind."""
    ours, theirs = letters(later), letters(boxed)
    if ours or theirs:
        return bool(ours and theirs) and ours != theirs
    budget = Budget()
    try:
        old = next(read_answer(boxed, ex.ZERO, budget))
        new = next(read_answer(later, old, budget))
        comparer = Comparer(budget)
        if comparer.same(new, old) or comparer.same(old, new):
            return False
        if isinstance(new, Collection) and new.joint is Joint.OR:
            return True
        old, new = _result(old), _result(new)
        if isinstance(old, Quantity) and isinstance(new, Quantity) and units.conflict(old, new):
            return False  # It is the same answer in another unit.
        if relations.is_constant(old) and relations.is_constant(new):
            return not (_rounds(new, old, budget) or _rounds(old, new, budget))
    except (UndecidedError, RecursionError):
        return False
    if isinstance(old, Word) and isinstance(new, Word):
        return " " not in old.text + new.text
    formulas = isinstance(old, ex.Apply) and isinstance(new, ex.Apply)
    return type(old) is type(new) and (formulas or not isinstance(old, ex.Expr))


def _result(value: Value) -> Value:
    named = isinstance(value, Relation) and relations.is_equality(value)
    return value.operands[-1] if named and isinstance(value, Relation) else value


def _rounds(rounded: Value, precise: Value, budget: Budget) -> bool:
    return relations.is_rounding(rounded, precise, budget, places=1)
