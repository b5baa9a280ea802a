"""A fast path for the commonest reply, which ends on a short box with nothing notable beside it."""

import re

from thinkworth.grading.extract import denials, hedges, operands, revisions
from thinkworth.grading.extract.cues import CLOSING, OPENING, cues, has_cue

_BOX = re.compile(r"\\boxed\{ ?((?:[^{}\\]++|\\[^{}]|\{(?:[^{}\\]++|\\[a-z]|\{\d++\})*+\})++)\}")
_CONTENT = re.compile(r"[\d+=-]|\\(?:frac|pi)")
"""A box that holds one of these is not a placeholder."""
_MAX_ENDING = 400
_SIGNS_BEFORE = (",", "and", "|", *denials.SIGNS, *operands.SIGNS_BEFORE)
_SIGNS_AFTER = (*",;，、|→0123456789", "to ", *operands.SIGNS_AFTER)
_CUES_BEFORE = denials.CUES | hedges.OR_CUES
_CUES_BEFORE_IS = denials.CUES_BEFORE_IS | hedges.OR_CUES
_QUALIFIERS = cues(
    "not t cannot no wrong incorrect false invalid mistaken mistake error scratch kidding back too",
    "trap distractor falsch faux incorrecto 错 不 ❌ ✗ ✘ alternatively be maybe perhaps possibly",
    "else possible plausible both also squared cubed factorial half plus minus",
)
_CUES_AFTER = _QUALIFIERS | hedges.OR_CUES | revisions.PHRASE_CUES


def plain_ending(text: str) -> str | None:
    """Return the answer that the full rules would find, or ``None`` if they have to be run."""
    at = text.rfind("\\boxed{", -_MAX_ENDING)
    if at < 0 or (box := _BOX.match(text, at)) is None:
        return None
    answer = box[1].rstrip()
    if not (answer.isdigit() or (_CONTENT.search(answer) and _is_whole(answer))):
        return None
    after = text[box.end() :].removesuffix("</answer>").lstrip(CLOSING)
    if after and (after.startswith(_SIGNS_AFTER) or "box" in after or "#" in after):
        return None
    if after and (has_cue(after, _CUES_AFTER) or revisions.may_restate(after)):
        return None
    before = text[at - denials.REACH if at > denials.REACH else 0 : at]
    if operands.is_argument(before):
        return None
    lead = before.rstrip(OPENING)
    if lead.endswith(":"):
        lead = lead[-20:]
    elif lead.endswith(_SIGNS_BEFORE):
        return None
    keywords = _CUES_BEFORE_IS if lead.endswith(" is") else _CUES_BEFORE
    if not lead.endswith((".", "<answer>")) and has_cue(lead, keywords):
        return None
    earlier = text.rfind("box", 0, at)
    if earlier < 0 or (at - earlier > hedges.REACH and "}" not in text[at - hedges.REACH : at]):
        return answer
    other = _BOX.match(text, earlier - 1)
    if other is None or "box" in other[1] or not _CONTENT.search(other[1]):
        return None
    repeated = other[1] == box[1] and "nswer" in text[other.end() : at]
    return answer if repeated or at - other.end() > hedges.REACH else None


def _is_whole(answer: str) -> bool:
    """Whether a box's content needs no more trimming, and holds no other box."""
    return not (answer[0].isspace() or answer[-1] == "\\" or "box" in answer)
