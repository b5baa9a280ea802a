"""Repair the damage that data sets have done to their golds. Answers are never repaired."""

import re

from thinkworth.grading import vocabulary as known

_COMMANDS = frozenset(
    command
    for command in (
        *known.SYMBOLS,
        *known.LETTERS,
        *known.LAYOUT,
        *known.TEXT_STYLES,
        *known.MATH_STYLES,
        *(f"\\{name}" for name in known.FUNCTIONS),
    )
    if command[0] == "\\"
)
# Commands that the parser does not know, and that only look like a known one and some letters.
_LOOKALIKES = (
    r"\\(?:int|inf|neg|next|left.*|right.*|[bB]ig.*|[lg][eg]q?sim|less.*|gets|gtr.*|simeq|lnot|item"
    r"|models|dots[a-z]|circ.*|over.*|under.*|text.*|bar.*|pmb|cups|lim.*|begin|binom|phantom|not|color|mathbb|lor|land|vee|wedge)"
)
_MAX_GLUED = 4
_OPERATORS = {"Fraction": "/", "Rational": "/", "power": "^", "pow": "^"}
_ARRAY = r"\b(?:np|numpy)\.array\(\[([^\[\]]+)\]\)"
_PYTHON_CALL = rf"\b(?:[a-z]+\.)?({'|'.join(_OPERATORS)})\(([^(),]+),([^(),]+)\)"


def repair_gold(gold: str) -> str:
    # Some sets lost the last brace of a gold when they cut it out of a solution.
    if gold.count("{") - gold.count("}") == 1:
        gold += "}"
    if "(" in gold:
        gold = re.sub(_PYTHON_CALL, _as_operator, re.sub(_ARRAY, r"(\1)", gold))
    # Others took out its spaces.
    return re.sub(r"\\[A-Za-z]{3,20}", _restore_spaces, gold) if "\\" in gold else gold


def _as_operator(call: re.Match[str]) -> str:
    return f"(({call[2]}){_OPERATORS[call[1]]}({call[3]}))"


def _restore_spaces(match: re.Match[str]) -> str:
    """Put back the spaces in ``\\pirh``, giving ``\\pi r h``."""
    run = match[0]
    if run in _COMMANDS or re.fullmatch(_LOOKALIKES, run):
        return run
    for length in range(len(run) - 1, max(len(run) - _MAX_GLUED - 1, 2), -1):
        if run[:length] in _COMMANDS:
            return " ".join([run[:length], *run[length:]])
    return run
