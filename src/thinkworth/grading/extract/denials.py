"""Detect a reply that denies or takes back the value that it writes.

The answer is not \\boxed{42}.
\\boxed{42} is wrong.
"""

import re

from thinkworth.grading.extract.boxes import Mention
from thinkworth.grading.extract.cues import CLOSING, OPENING, cues, has_cue
from thinkworth.grading.words import NOT_WORDS, any_of

REACH = 64
_LAYOUT_BEFORE = r"(?:[ $*_~{}]|\\[(\[ ,;]|\\text\{|\s*(?:\$\$|\\\[)\s*)*+"
_LAYOUT_AFTER = r"(?:[\s$*_~}]|\\[)\] ,;]|\\text\{)*+"
_NOT = r"(?:\bnot|n['’]t|\bnever|\bcannot|\bno longer)\**"
_THE_ANSWER = r"(?:the |my )?(?:\w+ )?(?:answer|result|value)"
_IT_IS = rf"(?:it|{_THE_ANSWER})(?: is|'s| was| would be| equals)"
_BAD_ANSWER = r"(?:(?:wrong|incorrect) (?:answer|result|guess)|common (?:mistake|error))"
_LEADS = (
    rf"{_NOT}(?: (?:be|equal|to|\w+ly|get|give|say|answer|write|choose|use|option|\$?\w ?=))*",
    r"\b(?:rather than|instead of|(?:any|every)thing (?:but|except)|other than|nor|rule out)",
    r"\breject|(?:^|[.!\n] ?|please )(?:ignore|disregard|discard|forget)",
    r"\bunlikely to be|≠|\\neq?|(?<!\S)!=",  # 5!=120 is a factorial.
    r"answer (?:is|must be) at (?:least|most)|answer differs from",
    r"(?:answer|\bit) (?:is|must be) (?:above|below|twice|half(?: of)?"
    r"|(?:\w+ ){1,3}than|(?:far|different|distinct) from)",
    rf"\bif {_THE_ANSWER} were",
    r"~~\$?(?=\Z)|\\(?:[bx]?cancel|sout)\{",
    rf"(?:\bdoubt|{_NOT} (?:think|believe|true|the case|claim|say)|\bno way|\bfalse that"
    rf"|(?:wrong|incorrect|mistake) to \w+)(?: that)?(?: {_IT_IS})?",
    rf"\b{_BAD_ANSWER}(?: is| was| would be)|\b(?:wrong|incorrect) \w+ would be",
    r"\banswer is any \w+ (?:but|except)|\b(?:we|I) (?:can )?(?:eliminate|dismiss)",
    any_of(NOT_WORDS),
)
_BEFORE = rf"(?i)(?<![a-z](?=[a-mo-z]))(?:{'|'.join(_LEADS)}){_LAYOUT_BEFORE}$"
_NOT_IT = r"(?:is|was|can|could) ?(?:not|n['’]t)(?: be)? (?:the|my|our) (?:\w+ )?(?:answer|result)"
_IS_WRONG = (
    r"(?:(?:is|are|was|would be|['’]s|seems|must be) (?:\w+ly )?"
    r"(?:(?:an?|the) (?:\w+,? ){0,2}(?=wrong|incorrect))?"
    r"(?:wrong|incorrect|false|invalid|mistaken|an? (?:\w+ )?(?:mistake|error|trap|distractor)"
    r"|not (?:right|correct|it)\b|(?:too \w+|not a solution)(?=[.,;!]|$))"
    r"|(?:is|was|can)(?:n?['’]t|not)(?: be)? (?:right|correct|it)\b"
    r"|does(?: not|n['’]t) (?:work|satisfy the equation))"
)
_THAT = (
    r"(?:[,.;!—–(-]*+\s*+(?:(?:but|however|wait|no|hmm|oops|actually|sorry)\W{1,3}){0,3}"
    r"(?:that|this|which|(?<=but )(?:it|they))(?: answer| result| value)? ?)?"
)
_INTERJECTION = (
    r"\? No\b|\((?:wrong|incorrect|not really|no|not)!?\)|[❌✗✘]"
    r"|[,.;—–(-]*\s*(?:scratch that|just kidding|I take that back)"
    r"|[,.;—–-]+\s*(?:wrong|incorrect)(?:[.!]|$)"
    r"|，?(?:是错|不对|不正确|错误)|(?:ist|est|es) (?:falsch|faux|incorrect)"
)
_AFTER = rf"(?i){_LAYOUT_AFTER}(?:{_INTERJECTION}|{_THAT}(?:{_NOT_IT}|(?P<is_wrong>{_IS_WRONG})))"
_BAD_LABEL = (
    rf"(?i)(?:{_BAD_ANSWER}|\b(?:it|answer) (?:is not|isn't|can(?:no|')t be)"
    r"|(?:^|[.\n])\W*(?:wrong|incorrect))\**:$"
)
SIGNS = ("!=", "~~")
CUES = cues(
    "not t never cannot no than instead but nor rule reject ne neq ≠ least most above below far",
    "doubt false wrong incorrect mistake error except ignore disregard discard forget unlikely",
    "eliminate dismiss twice half from were cancel bcancel xcancel sout",
    *(word.split()[0] for word in NOT_WORDS),
)
"""``_BEFORE`` is slow, and cannot match without one of these words or signs."""
CUES_BEFORE_IS = cues(
    "doubt think believe true case claim say way false wrong incorrect mistake error"
)
"""Few denials can end in "is", which is the commonest word before a box."""


def is_denied(text: str, mention: Mention) -> bool:
    return _is_denied_before(text, mention.start) or _is_denied_after(text, mention)


def _is_denied_before(text: str, at: int) -> bool:
    before = text[max(at - REACH, 0) : at]
    lead = before.rstrip(OPENING)
    if lead.endswith((".", ",", "<answer>")):
        return False
    if lead.endswith(":"):  # "Those that do not: 5" denies nothing.
        return has_cue(lead[-20:], CUES) and bool(re.search(_BAD_LABEL, lead))
    keywords = CUES_BEFORE_IS if lead.endswith(" is") else CUES
    may_deny = lead.endswith(SIGNS) or has_cue(before, keywords)
    return may_deny and bool(re.search(_BEFORE, before))


def _is_denied_after(text: str, mention: Mention) -> bool:
    after = text[mention.end : mention.end + REACH]
    denial = re.match(_AFTER, after) if after.strip(CLOSING) else None
    # "Statement C is false" answers a question that asks for the false one.
    if denial and denial["is_wrong"]:
        return not re.fullmatch(r"(?:\\text\w*|\W)*[A-J]\W*", mention.text or "")
    return denial is not None
