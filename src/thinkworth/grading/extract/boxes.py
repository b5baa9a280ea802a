"""Find the boxes in a text, from its end backwards."""

import re
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from thinkworth.grading.limits import MAX_BOXES, MAX_LENGTH, MAX_TOKENS

_OPENING = re.compile(r"(?:boxed|\\fbox|\\framebox)\s{0,8}(?:\{([^{}\\]{0,60})\}|(\{))")
_BRACELESS = re.compile(r"boxed ?(-?\d{1,60}(?:\.\d{1,60})?|[A-Za-z]\b|\\[^$\n]{1,200}(?=\$))")
_BRACE = re.compile(r"\\[\\{}]|[{}]")
_PLACEHOLDER = re.compile(
    r"(?:\s|\\[,;! ]|\\q?quad|~|\\text\{|[<\[{}\]>]|your|final|answer|here){0,30}", re.IGNORECASE
)
_BLANK = re.compile(r"(?:[\s?.…_]|\\[lc]?dots|\\text\{\?+\}){1,30}")
_ANNOUNCED = re.compile(r"(?:answer is|answer:|=)[\s*:$\\(\[]*$", re.IGNORECASE)


class Mention(Struct, frozen=True, gc=False):
    """An answer as written, and the stretch of the reply that gives it."""

    start: int
    end: int
    text: str | None
    """It is ``None`` for a box that is left empty, never closes or is over the limits."""


def boxes(text: str) -> Iterator[Mention]:
    """Yield the boxes of a text, last first, but not an echo of the prompt's ``\\boxed{}``."""
    end, floor = len(text), 0
    for _ in range(MAX_BOXES):
        at = _last_command(text, floor, end)
        if at < 0:
            return
        end, floor = at, max(at - MAX_LENGTH, floor)
        box = _box_at(text, at)
        if box is None:
            continue
        if box.text is None or not _PLACEHOLDER.fullmatch(box.text):
            yield replace(box, text=None) if _BLANK.fullmatch(box.text or "") else box
        elif _ANNOUNCED.search(text[max(box.start - 24, 0) : box.start]):
            yield replace(box, text=None)


def _last_command(text: str, floor: int, end: int) -> int:
    at = text.rfind("box", floor, end)
    if at < 0 or text.startswith("ed", at + 3):
        return at
    return max(text.rfind(name, floor, at + 3) for name in ("boxed", "\\fbox", "\\framebox"))


def _box_at(text: str, at: int) -> Mention | None:
    start = at - (text[at - 1 : at] == "\\")
    if start == at and text[at] == "b" and text[at - 1 : at].isalpha():
        return None  # It is the end of another word.
    opening = _OPENING.match(text, at)
    if opening is None:
        bare = _BRACELESS.match(text, at) if start < at else None
        return Mention(start, bare.end(), bare[1].strip()) if bare else None
    if opening[2] is None:
        return Mention(start, opening.end(), opening[1].strip())
    depth = 1
    for count, brace in enumerate(_BRACE.finditer(text, opening.end(), at + MAX_LENGTH + 8)):
        depth += (brace[0] == "{") - (brace[0] == "}")
        if depth == 0:
            return Mention(start, brace.end(), _strip_space(text[opening.end() : brace.start()]))
        if count > MAX_TOKENS:
            break
    return Mention(start, len(text), None)


def _strip_space(content: str) -> str:
    """Strip the space at both ends, including a LaTeX control space."""
    kept = content.strip()
    if kept.endswith("\\"):
        return re.sub(r"(?<!\\)(?:\\\s+){0,20}\\$", "", kept).rstrip()
    return kept
