"""Reduce named functions to the few that the evaluators know."""

from collections.abc import Callable
from fractions import Fraction

from thinkworth.grading.expressions import (
    MINUS_ONE,
    ONE,
    Apply,
    E,
    Expr,
    Symbol,
    add,
    divide,
    power,
    subtract,
)
from thinkworth.grading.limits import UnreadableError
from thinkworth.grading.values import Bracketed, Collection, Value
from thinkworth.grading.vocabulary import word_set

ANGLE_FUNCTIONS = word_set("sin cos tan cot sec csc")
_VARIADIC = word_set("min max gcd lcm")
_TWO = Fraction(2)

# Going through exp shows the evaluator how large the terms are that tanh(1000) hides.
_DEFINITIONS: dict[str, Callable[[Expr], Expr]] = {
    "exp": lambda x: power(E, x),
    "cbrt": lambda x: power(x, Fraction(1, 3)),
    "factorial": lambda x: Apply("!", (x,)),
    "det": lambda x: Apply("call", (Symbol("det"), x)),
    "sec": lambda x: divide(ONE, Apply("cos", (x,))),
    "csc": lambda x: divide(ONE, Apply("sin", (x,))),
    "arccot": lambda x: Apply("arctan", (divide(ONE, x),)),
    "arcsec": lambda x: Apply("arccos", (divide(ONE, x),)),
    "arccsc": lambda x: Apply("arcsin", (divide(ONE, x),)),
    "tanh": lambda x: subtract(ONE, divide(_TWO, add(power(power(E, x), _TWO), ONE))),
}


def apply_function(name: str, operand: Value, base: Expr | None, exponent: Expr | None) -> Expr:
    """Build ``\\name_base^exponent(operand)``. A logarithm with no base is to base 10."""
    if exponent == MINUS_ONE:
        if name not in ANGLE_FUNCTIONS:
            raise UnreadableError(f"the inverse of {name} is unknown")
        name, exponent = f"arc{name}", None
    args = arguments(operand)
    if not args or (len(args) != (2 if name == "comb" else 1) and name not in _VARIADIC):
        raise UnreadableError(f"{name} has the wrong number of arguments")
    if name == "log":
        value = divide(Apply("ln", args), Apply("ln", (Fraction(10) if base is None else base,)))
    elif name in _DEFINITIONS:
        value = _DEFINITIONS[name](args[0])
    else:
        value = Apply("binom" if name == "comb" else name, args)
    return value if exponent is None else power(value, exponent)


def arguments(operand: Value) -> tuple[Expr, ...]:
    """Return the expressions between a function's brackets."""
    items = operand.items if isinstance(operand, Bracketed | Collection) else (operand,)
    args = tuple(item for item in items if isinstance(item, Expr))
    if len(args) != len(items):
        raise UnreadableError("a function is applied to something that is not a number")
    return args
