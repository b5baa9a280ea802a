"""Find the option of a multiple-choice problem whose value a reply gives."""

from string import ascii_uppercase

from thinkworth.grading.compare.answers import same_value
from thinkworth.grading.limits import Budget

_MAX_EXTRA_LENGTH = 100
"""An answer that is longer than every option by more characters than this is none of them."""


def options_with_value(answer: str, options: tuple[str, ...]) -> list[str]:
    """Return the letters of the options that the answer spells, or else of those that it equals."""
    if len(answer) > max(map(len, options)) + _MAX_EXTRA_LENGTH:
        return []
    lettered = dict(zip(ascii_uppercase, options, strict=False))
    if spelled := [letter for letter, text in lettered.items() if text.strip() == answer]:
        return spelled
    budget = Budget()
    return [letter for letter, text in lettered.items() if same_value(answer, text, budget)]
