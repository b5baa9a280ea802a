"""Find the option of a multiple-choice problem whose value a reply gives."""

from string import ascii_uppercase

from thinkworth.grading.verdict import same_answer


def options_with_value(answer: str, options: tuple[str, ...]) -> list[str]:
    """Return the letters of the options that the answer spells, or else of those that it equals."""
    lettered = dict(zip(ascii_uppercase, options, strict=False))
    spelled = [letter for letter, text in lettered.items() if text.strip() == answer]
    return spelled or [letter for letter, text in lettered.items() if same_answer(answer, text)]
