"""Interpret an equals sign, which may name a value, take a step or make an equation."""

from fractions import Fraction
from itertools import combinations

from thinkworth.grading import expressions as ex
from thinkworth.grading.compare.expressions import equal, order, proportional, within
from thinkworth.grading.compare.regions import FLIPPED
from thinkworth.grading.expressions import Apply, Expr, Symbol
from thinkworth.grading.limits import Budget
from thinkworth.grading.values import Bracketed, Collection, Joint, Quantity, Ratio, Relation, Value

_MAX_PLACES = 20
_COORDINATES = frozenset("xy")
_MAX_MULTIPLIERS = 3
_ALPHABETICAL = ("xyz", "abcdef", "pqr", "uvw")
"""Runs of variables whose order in a tuple is understood, however an answer lists them."""


def is_equality(value: Value) -> bool:
    return isinstance(value, Relation) and {"=", "≈"}.issuperset(value.signs)


def amount(value: Value) -> Expr | None:
    """Return the expression in a value, without its unit."""
    bare = value.amount if isinstance(value, Quantity) else value
    return bare if isinstance(bare, Expr) else None


def final_values(chain: Relation, budget: Budget) -> list[Value]:
    """Return the result of ``x = 3 \\cdot 4 = 12``, or both sides of ``\\sqrt2 \\approx 1.41``."""
    *_, before, last = chain.operands
    if is_constant(before) and isinstance(last, Expr) and not is_constant(last):
        if isinstance(last, Apply) and last.op == "+":
            return []
        return [before]
    if is_constant(before) and is_constant(last):
        if is_rounding(last, before, budget, places=0 if chain.signs[-1] == "≈" else 2):
            return [last, before]
        return [before] if chain.signs[-1] == "≈" else [last]
    # x^2 - 5x + 6 = 0 is a condition on x, and does not give the value 0.
    if len(chain.operands) == 2 and isinstance(before, Apply) and before.op == "+":
        unsolved = last == ex.ZERO or any(isinstance(term, Fraction) for term in before.args)
        if unsolved and ex.variables(before):
            return []
    return [last]


def conclusion(steps: Collection) -> Relation | None:
    """Return the last step of ``x = 2, y = 8, x + y = 10``, if it builds on the others."""
    chains = [step for step in steps.items if isinstance(step, Relation) and is_equality(step)]
    if steps.joint is not Joint.COMMA or len(chains) < len(steps.items):
        return None
    *given, last = chains
    known = {name for step in given for name in _variables(step.operands[0])}
    first, *worked = last.operands
    used = {name for operand in worked for name in _variables(operand)}
    if not isinstance(first, Symbol) and all(first != step.operands[0] for step in given):
        used |= _variables(first)
    solved = len(worked) > 1 or any(isinstance(step.operands[0], Symbol) for step in given)
    return last if solved and known & used and is_constant(worked[-1]) else None


def _variables(value: Value) -> frozenset[Symbol]:
    return ex.variables(value) if isinstance(value, Expr) else frozenset()


def is_rounding(rounded: Value, precise: Value, budget: Budget, *, places: int) -> bool:
    """Whether ``rounded`` is ``precise`` cut or rounded to at least that many decimal places."""
    decimal, number = amount(rounded), amount(precise)
    if not isinstance(decimal, Fraction) or number is None:
        return False
    if is_percent(rounded) and not is_percent(precise):
        decimal /= 100
    written = _places(decimal)
    if written is None or written < places:
        return False
    if places and isinstance(number, Fraction) and (_places(number) or _MAX_PLACES) <= 3:
        return False  # 0.125 or 0.12 may as well be two guesses.
    error = Fraction(1, 10**written) * (Fraction(99, 100) if written else ex.HALF)
    return within(decimal, number, error, budget)


def is_named(chain: Relation) -> bool:
    """Whether a chain gives a value to a name, so that the value alone is as good an answer."""
    name, *_, last = chain.operands
    if isinstance(name, Bracketed) or is_constant(name):
        return True
    match name:
        case Symbol() | Apply("call", _):
            return True
        case Ratio(parts):
            return all(map(ex.variables, parts)) and isinstance(last, Ratio | Fraction)
        case Apply():
            return is_constant(last) and _names_quantity(name, last)
    return False


def _names_quantity(name: Apply, value: Value) -> bool:
    """Whether a formula names a quantity, as ``|PQ|`` does, and is not one side of an equation."""
    match name:
        case Apply("sin" | "cos" | "tan" | "cot", (Symbol(angle),)):
            return angle not in _COORDINATES
        case Apply("abs", (Symbol("z"),)):
            return True
        case Apply("*", (Symbol(top), Apply("^", (Symbol(bottom), ex.MINUS_ONE)))):
            return _COORDINATES.isdisjoint((top, bottom))
    # Points, areas, angles and vectors are written in capitals or under a sign.
    names = {symbol.name for symbol in ex.variables(name)}
    figures = all(n[0].isupper() or n.startswith(("∠", "△", "vec ", "bar ")) for n in names)
    equation = name.op == "+" and (value == ex.ZERO or names <= {"X", "Y", "Z"})
    # Contests ask for m + n, whereas x + y = 5 is a line.
    asked = (
        name.op == "+"
        and _COORDINATES.isdisjoint(names)
        and all(isinstance(term, Symbol) for term in name.args)
    )
    return (figures or asked) and not equation


def same_name(a: Relation, b: Relation) -> bool:
    """Whether two chains start from one name. The length |PQ| is also written PQ."""
    one, other = a.operands[0], b.operands[0]
    for bare, barred in ((one, other), (other, one)):
        if isinstance(bare, Apply) and barred == Apply("abs", (bare,)):
            return _names_quantity(bare, ex.ONE)
    return one == other


def assignments(value: Value) -> dict[Expr, Value] | None:
    """Return the values of ``x = 1, y = 2`` or ``(x, y) = (1, 2)`` by name, in a tuple's order."""
    match value:
        case Relation((Bracketed(_, names), Bracketed(_, items)), ("=",)):
            pairs = list(zip(names, items, strict=False)) if len(names) == len(items) else []
        case Relation((*chained, last), _) if is_equality(value):
            pairs = [(name, last) for name in chained]
        case Collection(items, Joint.COMMA | Joint.AND):
            chains = [item for item in items if isinstance(item, Relation) and is_equality(item)]
            pairs = [(chain.operands[0], chain.operands[-1]) for chain in chains]
            if len(chains) < len(items):
                return None
        case _:
            return None
    named: dict[Expr, Value] = {n: v for n, v in pairs if isinstance(n, Symbol | Apply)}
    if len(named) < max(len(pairs), 2) or not all(is_named(Relation(p, ("=",))) for p in pairs):
        return None
    letters = {name.name: name for name in named if isinstance(name, Symbol)}
    in_order = len(letters) == len(named) and any(set(letters) <= set(s) for s in _ALPHABETICAL)
    if in_order and isinstance(value, Collection):
        return {letters[letter]: named[letters[letter]] for letter in sorted(letters)}
    return named


def solutions(value: Value) -> Value:
    """Group ``x = 1, y = 2 or x = 3, y = 4`` into two solutions. Other values are unchanged."""
    if not isinstance(value, Collection):
        return value
    items = value.items
    names = [item.operands[0] for item in items if isinstance(item, Relation) and is_equality(item)]
    size = len(set(names))
    if not 1 < size < len(items) or names != names[:size] * (len(items) // size):
        return value
    groups = (Collection(items[at : at + size], Joint.AND) for at in range(0, len(items), size))
    return Collection(tuple(groups), Joint.OR)


def same_relation(a: Relation, b: Relation, budget: Budget) -> bool:
    """Whether two equations, or two inequalities, differ only by a constant factor."""
    sides = [amount(chain.operands[end]) for chain in (a, b) for end in (0, -1)]
    left_a, right_a, left_b, right_b = sides
    if left_a is None or right_a is None or left_b is None or right_b is None:
        return False
    first, second = ex.subtract(left_a, right_a), ex.subtract(left_b, right_b)
    match left_a, left_b:
        case Apply("call", (f, *ours)), Apply("call", (g, *theirs)) if f == g:
            # f(t) = t + 1 defines the same function as f(x) = x + 1.
            renamed = {x: y for x, y in zip(ours, theirs, strict=False) if isinstance(x, Symbol)}
            fresh = not (ex.variables(first) - set(renamed)) & set(theirs)
            if fresh and all(isinstance(y, Symbol) for y in theirs):
                first = ex.substitute(first, renamed)
    if is_equality(a) and is_equality(b):
        if left_a == left_b:
            return equal(first, second, budget)
        if proportional(first, second, budget):
            return True
        scaled = (
            (one, other)
            for one in with_denominators_cleared(first)
            for other in with_denominators_cleared(second)
        )
        return any(proportional(*pair, budget) for pair in scaled if pair != (first, second))
    if len(a.signs) > 1 or len(b.signs) > 1 or not {*a.signs, *b.signs} <= set(FLIPPED):
        return False
    if not proportional(first, second, budget):
        return False
    same_direction = order(ex.multiply(first, second), ex.ZERO, budget) > 0
    return a.signs[0] == (b.signs[0] if same_direction else FLIPPED[b.signs[0]])


def with_denominators_cleared(gap: Expr) -> list[Expr]:
    """Return ``gap``, and its products with its own denominators and inverse exponentials.

    These are never zero where ``gap`` is defined. Any other factor would add solutions.
    """
    factors: dict[Expr, None] = {}
    for node in ex.walk(gap):
        match node:
            case Apply("^", (base, Fraction() as exponent)) if exponent < 0 and ex.variables(base):
                factors[ex.power(base, -exponent)] = None
            case Apply("^", (base, exponent)) if ex.variables(exponent) and _is_positive(base):
                factors[ex.power(base, ex.negate(exponent))] = None
    some = list(factors)[:_MAX_MULTIPLIERS]
    subsets = (subset for size in range(len(some) + 1) for subset in combinations(some, size))
    return [ex.multiply(gap, *subset) for subset in subsets]


def _is_positive(base: Expr) -> bool:
    return base == ex.E or (isinstance(base, Fraction) and base > 0)


def is_constant(value: Value) -> bool:
    expr = amount(value)
    return expr is not None and not any(
        isinstance(node, Symbol) and node not in ex.CONSTANTS for node in ex.walk(expr)
    )


def is_variable(value: Value) -> bool:
    """Whether a value is the ``x`` or ``|x|`` that an inequality is about."""
    match value:
        case Symbol() | Apply("abs", (Symbol(),)):
            return not is_constant(value)
    return False


def is_percent(value: Value) -> bool:
    return isinstance(value, Quantity) and value.unit[:1] == ("%",)


def _places(value: Fraction) -> int | None:
    """Return the number of decimal places of a fraction, or ``None`` if it has many."""
    return next((n for n in range(_MAX_PLACES) if 10**n % value.denominator == 0), None)
