"""Which answer a text gives: its last box, else its last answer phrase, else its last number."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from thinkworth.grading import hedges
from thinkworth.grading.boxes import Mention, boxes
from thinkworth.grading.limits import MAX_LENGTH
from thinkworth.grading.phrases import last_number, phrases


class Found(NamedTuple):
    answer: str | None
    """``None`` if the last box holds nothing to grade."""
    rule: str
    """Where the answer came from, as the subject of a verdict's reason."""


def extract(text: str, *, allow_last_number: bool) -> Found | None:
    for rule, mentions in (("the last box", boxes), ("the last answer phrase", phrases)):
        found = mentions(text)
        if last := next(found, None):
            return _offered(text, last, found, rule)
    number = last_number(text) if allow_last_number else None
    # A number before an empty box is working that never reached an answer.
    if number is None or text.find("boxed", number.end) >= 0:
        return None
    return _offered(text, number, iter(()), "the last number")


def _offered(text: str, last: Mention, earlier: Iterator[Mention], rule: str) -> Found:
    """The last answer, together with any others that are listed or hedged with it."""
    if last.text is None:
        return Found(None, rule)
    mentions, joints = [last], []
    for mention in earlier:
        joint = hedges.joint(text, mention, mentions[-1])
        if joint is None or mention.text is None or last.end - mention.start > MAX_LENGTH:
            break
        mentions.append(mention)
        joints.append(joint)
    answer = last.text
    if joints:
        written = [f"{hedges.label(text, mention)}{mention.text}" for mention in mentions]
        answer = "".join(reversed([written[0], *chain(*zip(joints, written[1:], strict=True))]))
    if rival := hedges.rival(text, mentions[-1], last):
        return Found(f"{answer} or {rival}", f"{rule}, with the value offered beside it,")
    return Found(answer, f"{rule}, with the answers offered beside it," if joints else rule)
