"""Detect a box that is only one operand of the answer, as in each of these:

The answer is $\\boxed{9} + 1$.
Fib(\\boxed{9})
\\boxed{9} or more.

In an equation, such as $22 = 11 \\cdot \\boxed{2}$, a box fills a blank and is the whole answer. A
box before "million" is too, since a problem may ask how many millions.
"""

import re

from thinkworth.grading.extract.boxes import Mention
from thinkworth.grading.extract.cues import CLOSING, OPENING

SIGNS_BEFORE = ("-", "+", "{", "/", "^", "times", "cdot", "minus", "negative")
SIGNS_AFTER = ("-", "+", "^", "/", "!", "times", "cdot", "sqrt", "pi")
_REACH = 60
_PART = (
    r"(?:[A-Za-z]++(?=\}?(?:\\left)?\()|\\(?!text\{ |box|q?quad)[A-Za-z]++|\\[ ,;]"
    r"|\b(?:[a-z]|minus|negative)\b|\.(?=\d)|[\d +/^_(){}×-])*+"
)
_BEFORE = rf"(?:(?:\$|\\[(\[])\s*|\bis[\s*:]+|:[\s*]+|<answer>|\A|(?<!=)\n)(?P<head>{_PART})\Z"
_END = r"(?=\.?\s*(?:\$|\\[)\]])|\**(?:\.(?!\d)|</| *\n|\s*\Z))"
_AFTER = rf"{_PART}(?<!-)(?:!(?=\.?\$|\\[)\]]))?{_END}"
_WORDS_AFTER = (
    r"(?:\$|\\\))?(?: |\\text\{ ?)+(or (?:more|less|fewer|greater|higher|lower|so)"
    rf"|squared|cubed|factorial|and a half|(?:plus|minus) \d+)\}}?{_END}"
)
_OPERATION = r"[\w+/^×!-]"
_LAYOUT = r"^[-+] |\\(?:left|right|displaystyle|text[a-z]*|math[a-z]+|[Ll]arge|[A-Za-z]+arrow)\b"


def whole_formula(text: str, box: Mention) -> Mention | None:
    before, after = text[max(box.start - _REACH, 0) : box.start], text[box.end : box.end + _REACH]
    if after.strip(CLOSING) and (words := re.match(_WORDS_AFTER, after)):
        return Mention(box.start, box.end + words.end(), rf"{{{box.text}}} \text{{ {words[1]}}}")
    is_signed = is_argument(before) or before.rstrip(OPENING).endswith(SIGNS_BEFORE)
    if not (is_signed or after.lstrip(" \\").startswith(SIGNS_AFTER)):
        return None
    # Where the window cuts the text, "=" keeps its edge from passing for the start of a formula.
    leading = re.search(_BEFORE, f"={before}" if box.start > _REACH else before)
    following = re.match(_AFTER, after)
    if leading is None or following is None:
        return None
    head, tail = leading["head"], following[0]
    if not re.search(_OPERATION, re.sub(_LAYOUT, "", f"{head}(){tail}")):
        return None
    formula = f"{head.removeprefix('- ')}{{{box.text}}}{tail}"
    return Mention(box.start - len(head), box.end + len(tail), formula)


def is_argument(before: str) -> bool:
    """Whether a text ends on the bracket of a function, and not on that of a formula or aside."""
    return before.endswith("(") and not before.endswith(("\\(", " (", "\n("))
