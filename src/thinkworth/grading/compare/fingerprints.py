"""Compute keys that equal answers share, so that a vote need not compare every pair.

A shared key proves nothing: it only says which answers are worth comparing.
"""

import zlib
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import suppress
from fractions import Fraction

from thinkworth.grading import expressions as ex
from thinkworth.grading import values as v
from thinkworth.grading.compare import exact, relations
from thinkworth.grading.expressions import Apply, Expr, Symbol
from thinkworth.grading.letters import letters
from thinkworth.grading.limits import Budget, UndecidedError
from thinkworth.grading.parse.reading import read_answer, read_gold, spelling
from thinkworth.grading.values import Value

_BITS = 160
# Rounding splits equal values that lie on a boundary, so round numbers are moved off them.
_SKEW = Fraction(1_000_003, 999_983)
_NO_VALUE = "no value"
_COUNTERS = {name: Fraction(n) for n, name in enumerate("jkKdqpmMNn", start=3)}
"""Factorials and identities between floors need whole numbers, and binomials need k below n."""


def fingerprints(answer: str) -> list[Hashable]:
    """Return the keys of an answer. Two equal answers have at least one in common."""
    reference = read_gold(answer, multiple=False)
    keys: list[Hashable] = [tuple(spelling(reference.tokens))] if reference.tokens else []
    keys.append((answer.upper(),))  # It may be the bare digits of a numeral in another base.
    if chosen := letters(answer):
        keys.append((chosen,))
    readings = [] if reference.value is None else [reference.value]
    budget = Budget()
    with suppress(UndecidedError, RecursionError):
        # What its commas mean depends on the answer that it is compared with.
        readings += read_answer(answer, ex.ZERO, budget)
        if "," in answer:
            readings += read_answer(answer, v.Collection((), v.Joint.COMMA), budget)
    for value in dict.fromkeys(readings):
        keys.append(value)
        try:
            keys += _keys(value, budget)
        except (UndecidedError, RecursionError):
            keys.append(_NO_VALUE)
    return list(dict.fromkeys(keys))


def _keys(value: Value, budget: Budget) -> Iterator[Hashable]:
    leaves = [_size(leaf, budget) for leaf in _leaves(value)]
    yield tuple(leaves)
    yield frozenset(leaves)
    if len(leaves) > 2:  # An end at which two intervals meet is no end of their union.
        yield frozenset(leaf for leaf, count in Counter(leaves).items() if count == 1) or None
    for other in _other_forms(value, budget):
        yield from _keys(other, budget)
    if isinstance(value, v.Relation):
        yield from _equation_keys(value, budget)


def _leaves(value: Value) -> Iterator[Expr | str]:
    """Yield the numbers, formulas and words in a value, but not the names that it gives them."""
    match value:
        case v.Relation((*_, last), signs) if signs == ("∈",) or relations.is_equality(value):
            yield from _leaves(last)
        case v.Relation((low, _, high), _):
            yield from (*_leaves(low), *_leaves(high))
        case v.Relation(operands, _):
            for part in operands:
                if not relations.is_variable(part):
                    yield from _leaves(part)
        case v.Bracketed(_, parts) | v.Collection(parts, _) | v.SetOperation(_, parts):
            for part in parts:
                yield from _leaves(part)
        case v.Quantity(inner, _, _) | v.Conditional(inner, _):
            yield from _leaves(inner)
        case v.Matrix(rows):
            yield from (cell for row in rows for cell in row)
        case v.Ratio(parts):
            yield from (ex.divide(part, parts[-1]) for part in parts[:-1])
        case v.Clock((hour, minute, *_), _):
            yield f"{hour % 12}:{minute}"
        case v.Numeral(digits, _):
            decimal = not digits.strip("-.0123456789") and len(digits) < 600
            yield Fraction(digits) if decimal else digits
        case v.Choice(letter, _):
            yield Symbol(letter)
        case v.Word(text):
            yield text.replace(" ", "")
        case Fraction() | Symbol() | Apply() if value not in (ex.INFINITY, ex.negate(ex.INFINITY)):
            yield value


def _other_forms(value: Value, budget: Budget) -> Iterator[Value]:
    """Yield the other values that this one may equal, such as 0.25 for 25%."""
    match value:
        case v.Quantity(amount, _, _) if relations.is_percent(value):
            yield ex.divide(amount, Fraction(100))
        case v.Choice(_, inner) if inner is not None:
            yield inner
        case v.Clock(parts, None):
            yield v.Ratio(tuple(map(Fraction, parts)))
        case v.Relation((Apply("call", (_, Symbol() as name)), Fraction() | Apply() as body), _):
            yield from (body, ex.substitute(body, {name: Symbol("x")}))
        case v.Relation() if relations.is_equality(value):
            yield from relations.final_values(value, budget)
        case v.Collection((precise, *_), v.Joint.OR):
            yield precise
        case v.Collection() if last := relations.conclusion(value):
            yield last
        case Apply("*", factors) if all(isinstance(factor, Symbol) for factor in factors):
            yield v.Word("".join(f.name for f in factors if isinstance(f, Symbol)).lower())


def _equation_keys(chain: v.Relation, budget: Budget) -> Iterator[Hashable]:
    """Key an equation by the ratio of left minus right at two points, which scaling keeps."""
    left, right = (relations.amount(chain.operands[end]) for end in (0, -1))
    if left is None or right is None or not ex.variables(gap := ex.subtract(left, right)):
        return
    moved: dict[Symbol, Expr] = {name: Symbol(f"{name.name} moved") for name in ex.variables(gap)}
    for form in relations.with_denominators_cleared(gap):
        yield "equation", _size(ex.divide(form, ex.substitute(form, moved)), budget)


def _size(leaf: Expr | str, budget: Budget) -> Hashable:
    """Return the leading bits of a leaf's absolute value, at a fixed point if it has variables."""
    if isinstance(leaf, str):
        return leaf
    point = {name: _coordinate(name) for name in ex.variables(leaf)}
    try:
        size = abs(exact.evaluate(leaf, point, budget))
    except ArithmeticError:
        from thinkworth.grading.compare import numeric

        try:
            size = numeric.size(leaf, point, budget)
        except ArithmeticError:
            return _NO_VALUE
    top, bottom = (size * _SKEW).as_integer_ratio()
    scaled = (top << bottom.bit_length() + _BITS) // bottom
    length = scaled.bit_length()
    return (length - bottom.bit_length(), scaled >> length - _BITS) if top else 0


def _coordinate(name: Symbol) -> Fraction:
    seed = zlib.crc32(name.name.encode(errors="replace"))
    return _COUNTERS.get(name.name) or Fraction(seed % 907 + 99, 1009)
