"""Find the value in a solution's concluding sentence, such as this one:

Thus, the area of the triangle is $12$ square inches.
"""

import re

from thinkworth.grading.extract.boxes import Mention
from thinkworth.grading.extract.numbers import FORMULA, FREE_NUMBER, with_money
from thinkworth.grading.extract.statements import MAX_SENTENCE, QUALIFIER, last_sentence, value_in
from thinkworth.grading.words import CONCLUDING, any_of

_OPENER = rf"(?i)\W{{0,4}}(?:{any_of(CONCLUDING)})"
_UNFINISHED = (
    r"\b(?i:try|let|suppose|assume|check|step|case|but|wait|so far|consider|bound|guess|estimate"
    r"|candidate|we (?:still )?need to|could|first)\b|\d\W* is an? "
    r"|\bwe (?:add|subtract|multiply|divide|work|substitute)\b|[a-z]\d? [-+] [^=,]+= 0\.$"
)
_DISPLAY = r"(?s)(?:\\\[((?:(?!\\\[).)+)\\\]|\$\$([^$]+)\$\$)\.?\Z"
_STATED = rf"\b(?:is|are|equals) \**(?:{FORMULA}|{FREE_NUMBER})\**(?: [a-z]+){{0,3}}\.$"
_SOLUTION = rf"(?:[A-Za-z](?:_\w)? ?= ?)?{FREE_NUMBER}"
_BARE_LINE = rf"(?:\\\[|\$\$|\n)\s*{_SOLUTION}\s*(?:\\\]|\$\$)?\s*\Z"
_SOLVED = rf",? (?:we (?:get|have|find|obtain) )?({FORMULA}|[a-z] ?= ?[^=]{{1,30}})\.$"


def conclusion(text: str, *, last_number: bool) -> Mention | None:
    """Find the concluding value. On a ``last_number`` task it must be in bold or a formula."""
    text = text.rstrip().removesuffix("</answer>").rstrip()
    ending = text[-2 * MAX_SENTENCE :]
    if "boxed" in ending:
        return None
    if ending.endswith(("$$", "\\]", "$$.", "\\].")):
        return _closing_display(text, ending, last_number=last_number)
    line = ending.rpartition("\n")[2]
    sentence = last_sentence(line)
    working = ending.removesuffix(sentence)
    worked = re.search(r"\d", working) and sentence.rstrip("*").endswith((".", "。"))
    if not worked or len(sentence) > MAX_SENTENCE or re.search(_UNFINISHED, sentence):
        return None
    opener = re.match(_OPENER, sentence)
    if not (opener or (line.startswith("The ") and re.search(_STATED, line))):
        return None
    solved = opener and re.fullmatch(_SOLVED, sentence[opener.end() :])
    value = solved[1] if solved else value_in(sentence.rstrip(".。"))
    at = sentence.rfind(value.split(" ")[0])
    is_found = at >= 0 and value != sentence.rstrip(".。")
    is_set_off = re.match(r"\\\(|\$[^$ ]+\$", value) or f"**{value.split(' ')[0]}" in sentence
    if not is_found or (last_number and not is_set_off):
        return None
    start = len(text) - len(sentence) + at
    return Mention(start, min(start + len(value), len(text)), with_money(value))


def _closing_display(text: str, ending: str, *, last_number: bool) -> Mention | None:
    """Find a closing display that stands alone, completes a sentence or follows a conclusion."""
    display = re.search(_DISPLAY, ending)
    if display is None or not display.start():
        return None
    value, above = (display[1] or display[2]).strip(), ending[: display.start()]
    lead = last_sentence(above.rstrip())
    qualified = re.search(f"{QUALIFIER}|{_UNFINISHED}", f"{lead.rstrip(':')} ")
    led = re.match(_OPENER, lead) and not qualified
    # After another bare value it would be one of a list.
    listed = re.search(_BARE_LINE, above[-80:]) and f"= {value}" not in above[-80:]
    solved = re.fullmatch(rf"{_SOLUTION}\.?", value)
    finished = lead.endswith((".", "\\]", "$$")) and "=" not in value
    alone = above.endswith("\n\n") and (finished or (solved and not qualified))
    predicate = "=" not in value and re.search(r"\b(?:is|are)\**:?\**$", lead)
    if not (predicate or ((led or alone) and not (listed or last_number))):
        return None
    return Mention(len(text) - len(display[0]), len(text), value)
