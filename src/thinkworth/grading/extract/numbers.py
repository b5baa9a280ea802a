"""Patterns for the numbers and formulas in running text."""

# Not \w, since Chinese puts no space before a number.
_WORD = "[0-9A-Za-z_Α-ω]"

NUMBER = (
    rf"(?:(?<!{_WORD})(?<![)}}\]])[-−负])?(?:\\?\$(?!\\)|[€£])?"
    r"(?:(?:\d{1,9} ?)?\\[dt]?frac\{\d{1,40}\}\{\d{1,40}\}|(?:\d{1,9} )?\d{1,40}(?:/|分之)\d{1,40}"
    r"|\d\d?(?::\d\d){1,2}|\.\d+"
    r"|(?:\d{1,3}(?:(?:,|,\\!|\{,\}|\\,)\d{3}){1,20}(?!\d)|(?>\d+))(?:\.\d+)?)"
    r"(?: ?\\?%| (?:thousand|million|billion)\b| ?[万亿])?"
)
"""A number, with its sign, currency and scale."""

FREE_NUMBER = (
    rf"(?=[-−负\\$€£.\d])(?<!{_WORD})(?<![\^√.])(?<![\^_]\{{)(?<!sqrt[{{(])(?<!根号)(?>{NUMBER})"
    r"(?![\^√π²³½]| ?\\(?:pi|sqrt))"
)
"""A number that is no part of a name, a power or a root."""

FORMULA = r"\$\$?(?!\d[\d.,]*\** [a-z]{2})[^$]+\$|\\\(.+?\\\)"
"""Inline maths. The dollar signs of "$5 for a hat and $6" are money."""


def with_money(answer: str) -> str:
    """Escape a lone dollar sign as money, or drop one that closes a formula begun earlier."""
    if answer.count("$") != 1 or r"\$" in answer:
        return answer
    return answer[:-1].rstrip() if answer.endswith("$") else answer.replace("$", r"\$")
