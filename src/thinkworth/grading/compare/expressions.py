"""Compare two expressions: exactly if possible, then to high precision, then by their form."""

from contextlib import suppress
from fractions import Fraction
from itertools import chain

from thinkworth.grading import expressions as ex
from thinkworth.grading.compare import exact, structure
from thinkworth.grading.compare.exact import InexactError, Valuation
from thinkworth.grading.compare.rough import far_apart
from thinkworth.grading.compare.sampling import points, typical
from thinkworth.grading.expressions import Expr, Symbol
from thinkworth.grading.limits import Budget, TooLargeError, UndecidedError, UndefinedError

_MIN_POINTS = 3
_MAX_REARRANGED = 250
"""Up to this many nodes, collecting like terms is cheaper than evaluating them."""
_NO_VALUE = "it is undefined, or too large to evaluate"


def equal(a: Expr, b: Expr, budget: Budget) -> bool:
    """Whether the two agree wherever both are defined."""
    budget.spend(2)
    if type(a) is type(b):
        if a == b:
            return True
        if not isinstance(a, Symbol | ex.Apply):
            return False
    both = ex.add(a, b)
    nodes = list(ex.walk(both))
    budget.spend(5 * len(nodes))
    symbols = {node for node in nodes if isinstance(node, Symbol)}
    if ex.INFINITY in symbols:
        return False
    if symbols <= ex.CONSTANTS or not ex.variables(both):
        return _equal_constants(a, b, budget)
    return _equal_formulas(a, b, budget, short=len(nodes) <= _MAX_REARRANGED)


def order(a: Expr, b: Expr, budget: Budget) -> int:
    """Return -1, 0 or 1 as ``a`` is below, at or above ``b``. Formulas are tried at one point."""
    low = ex.negate(ex.INFINITY)
    if a in (low, ex.INFINITY) or b in (low, ex.INFINITY):
        return 0 if a == b else -1 if a == low or b == ex.INFINITY else 1
    both = ex.add(a, b)
    budget.spend(sum(5 for _ in ex.walk(both)))
    first = typical(both)
    for point in chain([first], points(both, budget) if first else []):
        with suppress(UndefinedError, TooLargeError):
            return _compare(a, b, point, budget)
    raise UndecidedError(_NO_VALUE)


def within(a: Expr, b: Expr, error: Fraction, budget: Budget) -> bool:
    """Whether two constants are no more than ``error`` apart."""
    gap = ex.Apply("abs", (ex.subtract(a, b),))
    if ex.variables(gap) or ex.INFINITY in ex.walk(gap):
        return False
    return order(gap, error, budget) <= 0


def proportional(a: Expr, b: Expr, budget: Budget) -> bool:
    """Whether ``a`` is ``b`` times a constant, and neither is always zero."""
    names = ex.variables(a)
    if not names or names != ex.variables(b):
        return False
    if equal(a, ex.ZERO, budget) or equal(b, ex.ZERO, budget):
        return False
    # a/b is constant just when a(x) b(y) = a(y) b(x) for independent x and y.
    copies: dict[Symbol, Expr] = {name: Symbol(f"{name.name} copy") for name in names}
    other_a, other_b = ex.substitute(a, copies), ex.substitute(b, copies)
    return equal(ex.multiply(a, other_b), ex.multiply(other_a, b), budget)


def _equal_constants(a: Expr, b: Expr, budget: Budget) -> bool:
    if far_apart(a, b):
        return False
    try:
        return exact.evaluate(a, {}, budget) == exact.evaluate(b, {}, budget)
    except TooLargeError:
        if structure.provably_equal(a, b, budget):
            return True
        if structure.provably_unequal(a, b, budget):
            return False
    except (InexactError, UndefinedError):
        pass
    with suppress(UndefinedError, TooLargeError):
        return _compare_inexactly(a, b, {}, budget) == 0
    if structure.provably_equal(a, b, budget):
        return True
    raise UndecidedError(_NO_VALUE)


def _equal_formulas(a: Expr, b: Expr, budget: Budget, *, short: bool) -> bool:
    agreed = 0
    for index, point in enumerate(points(ex.add(a, b), budget)):
        with suppress(UndefinedError, TooLargeError):
            if _compare(a, b, point, budget):
                return False
            agreed += 1
        # One point settles most wrong answers, and a formula that is only rearranged needs no more.
        if index == 0 and short and structure.provably_equal(a, b, budget):
            return True
    if agreed < _MIN_POINTS:
        raise UndecidedError(_NO_VALUE)
    return True


def _compare(a: Expr, b: Expr, point: Valuation, budget: Budget) -> int:
    try:
        left, right = exact.evaluate(a, point, budget), exact.evaluate(b, point, budget)
    except (InexactError, TooLargeError):
        return _compare_inexactly(a, b, point, budget)
    return 0 if left == right else -1 if left < right else 1


def _compare_inexactly(a: Expr, b: Expr, point: Valuation, budget: Budget) -> int:
    # Most answers never get here, and so never pay for importing mpmath.
    from thinkworth.grading.compare import numeric

    return numeric.compare(a, b, point, budget)
