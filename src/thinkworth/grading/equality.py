"""Whether two expressions are equal: exactly if possible, then to high precision, then by form."""

from contextlib import suppress
from fractions import Fraction
from itertools import chain

from thinkworth.grading import exact, structure
from thinkworth.grading import expressions as ex
from thinkworth.grading.exact import InexactError, Point
from thinkworth.grading.expressions import Expr, Symbol
from thinkworth.grading.limits import Budget, TooLargeError, UndecidedError, UndefinedError
from thinkworth.grading.sampling import points, typical

_MIN_POINTS = 3


def equal(a: Expr, b: Expr, budget: Budget) -> bool:
    """Whether the two agree wherever both are defined."""
    budget.spend(2)
    if a == b:
        return True
    if isinstance(a, Fraction) and isinstance(b, Fraction):
        return False
    both = ex.add(a, b)
    if ex.INFINITY in ex.walk(both):
        return False
    agreed, too_large = 0, False
    for point in points(both, budget):
        try:
            if _compare(a, b, point, budget):
                return False
        except UndefinedError:
            continue
        except TooLargeError:
            too_large = True
            continue
        agreed += 1
        if not point:
            return True
    if agreed >= _MIN_POINTS or structure.provably_equal(a, b, budget):
        return True
    if not too_large:
        raise UndecidedError("it has no value to compare")
    if not ex.variables(both) and structure.provably_unequal(a, b, budget):
        return False
    raise UndecidedError("it is too large to compare")


def order(a: Expr, b: Expr, budget: Budget) -> int:
    """-1, 0 or 1 as ``a`` is below, at or above ``b``, at one point if they have variables."""
    low = ex.negate(ex.INFINITY)
    if a in (low, ex.INFINITY) or b in (low, ex.INFINITY):
        return 0 if a == b else -1 if a == low or b == ex.INFINITY else 1
    both = ex.add(a, b)
    for point in chain([typical(both)], points(both, budget)):
        with suppress(UndefinedError, TooLargeError):
            return _compare(a, b, point, budget)
    raise UndecidedError("it has no value to compare")


def within(a: Expr, b: Expr, error: Fraction, budget: Budget) -> bool:
    """Whether two constants are no more than ``error`` apart."""
    gap = ex.Apply("abs", (ex.subtract(a, b),))
    if ex.variables(gap) or ex.INFINITY in ex.walk(gap):
        return False
    return order(gap, error, budget) <= 0


def proportional(a: Expr, b: Expr, budget: Budget) -> bool:
    """Whether ``a`` is ``b`` times a constant, and neither is always zero."""
    names = ex.variables(a)
    if names != ex.variables(b) or equal(a, ex.ZERO, budget) or equal(b, ex.ZERO, budget):
        return False
    if not names or equal(a, b, budget) or equal(a, ex.negate(b), budget):
        return bool(names) or equal(a, b, budget)
    # a/b is constant just when a(x) b(y) = a(y) b(x) for independent x and y.
    copies: dict[Symbol, Expr] = {name: Symbol(f"{name.name} copy") for name in names}
    other_a, other_b = ex.substitute(a, copies), ex.substitute(b, copies)
    return equal(ex.multiply(a, other_b), ex.multiply(other_a, b), budget)


def _compare(a: Expr, b: Expr, point: Point, budget: Budget) -> int:
    try:
        left, right = exact.evaluate(a, point, budget), exact.evaluate(b, point, budget)
    except (InexactError, TooLargeError):
        # Most answers never get here, and so never pay for importing mpmath.
        from thinkworth.grading import numeric

        return numeric.compare(a, b, point, budget)
    return 0 if left == right else -1 if left < right else 1
