"""The grader's limits, and the errors that it raises when it cannot decide.

The limits are on work and never on time, so a verdict does not depend on load or platform.
"""

MAX_LENGTH = 20_000
"""The most characters in an answer, and how far back an unboxed one is looked for."""
MAX_TOKENS = 1_500
MAX_DEPTH = 40
"""How deeply brackets may nest. Those of a function, fraction or exponent count twice or more."""
MAX_BOXES = 64
"""How many boxes or answer phrases are looked at, counting back from the end."""
MAX_BITS = 70_000
"""The largest exact number, which leaves room for any integer of ``MAX_LENGTH`` digits."""
MAX_PRECISION = 12_000
"""The highest precision, in bits, at which an irrational number is evaluated."""
MAX_STEPS = 40_000
"""The work of one verdict. Operations are weighted so that a step is about a microsecond."""


class UndecidedError(Exception):
    """The grader cannot tell. The message completes a verdict's reason."""


class UnreadableError(UndecidedError):
    """The text is not a value that the parser knows."""


class TooLargeError(ArithmeticError):
    """A number would be over ``MAX_BITS`` or ``MAX_PRECISION``."""


class UndefinedError(ArithmeticError):
    """An expression has no value at the point where it was evaluated."""


class Budget:
    """Counts down the steps of work that one verdict may still take."""

    __slots__ = ("left",)

    def __init__(self) -> None:
        self.left = MAX_STEPS

    def spend(self, steps: int) -> None:
        self.left -= steps
        if self.left < 0:
            raise UndecidedError("it takes too much work")
