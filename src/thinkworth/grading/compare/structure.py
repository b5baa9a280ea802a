"""Compare expressions without evaluating them, which is all that a power tower allows.

An expression becomes a sum of terms, each a fraction times powers of primes and of opaque parts.
If the terms of ``a - b`` cancel, the two are equal. If they do not, nothing follows.
"""

import math
from collections import Counter
from collections.abc import Hashable
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

from thinkworth.grading import expressions as ex
from thinkworth.grading.compare import exact
from thinkworth.grading.expressions import Apply, Expr
from thinkworth.grading.limits import MAX_BITS, Budget

_PRIMES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47)
_MAX_PRODUCT_TERMS = 16
_SMALL = 512
"""A number of up to this many bits is multiplied out, and a larger one is kept as powers."""


class _Term(NamedTuple):
    coefficient: Fraction
    powers: dict[Hashable, Fraction]
    """Exponents by base. An ``int`` base is that number; any other is opaque."""


def provably_equal(a: Expr, b: Expr, budget: Budget) -> bool:
    try:
        return not _terms(ex.subtract(a, b), budget)
    except ArithmeticError:
        return False


def provably_unequal(a: Expr, b: Expr, budget: Budget) -> bool:
    """Whether one constant dwarfs the other, or they differ by a term that is not zero."""
    with suppress(ArithmeticError):
        terms = _terms(ex.subtract(a, b), budget)
        if len(terms) == 1 and all(isinstance(base, int) for base in terms[0].powers):
            return True
    for small, large in ((a, b), (b, a)):
        with suppress(ArithmeticError):
            size = exact.bits(exact.evaluate(small, {}, budget))
            return _min_bits(large, budget) > size
    # Powers of one base, and factorials, grow with their argument.
    match a, b:
        case Apply("^", (Fraction() as base, x)), Apply("^", (other, y)) if (
            base == other and base > 1
        ):
            return provably_unequal(x, y, budget)
        case Apply("!", (x,)), Apply("!", (y,)):
            return provably_unequal(x, y, budget)
    return False


def _min_bits(expr: Expr, budget: Budget) -> int:
    """Return an n, capped, with ``expr >= 2**n``. It is negative if ``expr`` may be below 1."""
    with suppress(ArithmeticError):
        value = exact.evaluate(expr, {}, budget)
        return int(value).bit_length() - 1 if value >= 1 else -1
    if not isinstance(expr, Apply):
        return -1
    minimums = [_min_bits(arg, budget) for arg in expr.args]
    if min(minimums) < 0:
        return -1
    match expr.op, expr.args:
        case "+" | "*", _:
            return max(minimums)
        case "^", _:
            return min(minimums[0] << min(minimums[1], 32), 2 * MAX_BITS)
        case "!", _:
            return min((1 << min(minimums[0], 32)) - 1, 2 * MAX_BITS)
        case "binom", _ if minimums[0] > minimums[1] + 1 and minimums[1] < MAX_BITS // 2:
            return min(1 << min(minimums[1], 32), 2 * MAX_BITS)
    return -1


def _terms(expr: Expr, budget: Budget) -> list[_Term]:
    budget.spend(6)
    if isinstance(expr, Fraction):
        return [_Term(expr, {})] if expr else []
    if not isinstance(expr, Apply):
        return [_Term(ex.ONE, {expr: ex.ONE})]
    args = [_terms(arg, budget) for arg in expr.args]
    if expr.op == "+":
        return _collect_like_terms([term for terms in args for term in terms], budget)
    if expr.op == "*":
        return _product(args, budget)
    if expr.op == "^" and expr.args[1] == 2:
        return _product([args[0], args[0]], budget)
    if expr.op == "^":
        return [_power(args[0], args[1], budget)]
    if expr.op == "binom":
        # Either order of the two parts is the same binomial.
        rest = _terms(ex.subtract(*expr.args), budget)
        return [_Term(ex.ONE, {("binom", frozenset(map(_key, (args[1], rest)))): ex.ONE})]
    if expr.op == "!" and (n := _number(args[0], budget)) and MAX_BITS < n < 2**64 and n == int(n):
        # Huge factorials that are close share the factorial of a number just below them. The
        # offset keeps a round number in the same block as its neighbours on both sides.
        base = n - (n - 19) % 64
        steps = math.prod(range(int(base) + 1, int(n) + 1))
        return [_Term(Fraction(steps), {("!", base): ex.ONE})]
    return [_opaque(expr.op, args)]


def _product(factors: list[list[_Term]], budget: Budget) -> list[_Term]:
    product = [_Term(ex.ONE, {})]
    for terms in factors:
        if len(product) * len(terms) > _MAX_PRODUCT_TERMS:
            terms = [_opaque("+", [terms])]
        product = _collect_like_terms(
            [_times(p, t, budget) for p in product for t in terms], budget
        )
    return product


def _power(base: list[_Term], exponent: list[_Term], budget: Budget) -> _Term:
    if not base:
        raise ArithmeticError
    term = base[0] if len(base) == 1 else _opaque("+", [base])
    whole = _number(exponent, budget)
    if term.coefficient > 0 and all(isinstance(part, int) for part in term.powers):
        # Only a positive number lets any exponent be shared among its factors.
        powers: dict[Hashable, Fraction] = {}
        for part in exponent if whole is None else [_Term(whole, {})]:
            for prime, count in _factorise(term, budget).items():
                key = (prime, frozenset(part.powers.items())) if part.powers else prime
                powers[key] = powers.get(key, ex.ZERO) + count * part.coefficient
        return _multiply_out(_Term(ex.ONE, powers), budget)
    if whole is None or whole.denominator != 1:
        return _opaque("^", [base, exponent])
    coefficient = exact.raise_to(term.coefficient, whole, budget)
    return _Term(coefficient, {part: count * whole for part, count in term.powers.items() if whole})


def _number(terms: list[_Term], budget: Budget) -> Fraction | None:
    """Return the sum of terms that hold no powers, or ``None`` if any does."""
    budget.spend(len(terms))
    if any(term.powers for term in terms):
        return None
    return sum((term.coefficient for term in terms), ex.ZERO)


def _factorise(term: _Term, budget: Budget) -> dict[Hashable, Fraction]:
    if exact.bits(term.coefficient) > 2 * _SMALL:
        raise ArithmeticError
    counts: Counter[int] = Counter()
    for n, sign in ((term.coefficient.numerator, 1), (term.coefficient.denominator, -1)):
        budget.spend(5 + n.bit_length())
        for prime in _PRIMES:
            while n % prime == 0:
                n //= prime
                counts[prime] += sign
        if n > 1:
            counts[n] += sign
    return {base: term.powers.get(base, ex.ZERO) + counts[base] for base in counts} | {
        base: count for base, count in term.powers.items() if base not in counts
    }


def _times(a: _Term, b: _Term, budget: Budget) -> _Term:
    budget.spend(5 + 3 * (len(a.powers) + len(b.powers)))
    powers = a.powers | {base: a.powers.get(base, 0) + n for base, n in b.powers.items()}
    coefficient = exact.evaluate(ex.multiply(a.coefficient, b.coefficient), {}, budget)
    return _Term(coefficient, {base: n for base, n in powers.items() if n})


def _multiply_out(term: _Term, budget: Budget, limit: int = _SMALL) -> _Term:
    """Multiply out the small whole powers of numbers in a term."""
    result = _Term(term.coefficient, {})
    for base, n in term.powers.items():
        if isinstance(base, int) and n.denominator == 1 and abs(n) * base.bit_length() <= limit:
            result = _times(result, _Term(Fraction(base) ** n.numerator, {}), budget)
        elif n:
            result.powers[base] = n
    return result


def _collect_like_terms(terms: list[_Term], budget: Budget) -> list[_Term]:
    """Add together the terms whose ratio is a small fraction."""
    kept: list[_Term] = []
    for term in terms:
        for index, other in enumerate(kept):
            inverse = _Term(ex.ONE, {base: -n for base, n in other.powers.items()})
            ratio = _multiply_out(_times(term, inverse, budget), budget, 8 * _SMALL)
            if not ratio.powers:
                total = exact.evaluate(ex.add(other.coefficient, ratio.coefficient), {}, budget)
                kept[index] = _Term(total, other.powers)
                break
        else:
            kept.append(term)
    return [term for term in kept if term.coefficient]


def _opaque(op: str, args: list[list[_Term]]) -> _Term:
    return _Term(ex.ONE, {(op, *map(_key, args)): ex.ONE})


def _key(terms: list[_Term]) -> Hashable:
    return frozenset((term.coefficient, frozenset(term.powers.items())) for term in terms)
