"""Find an answer that has no box and no phrase: a bare reply, a last line or a last number."""

import re

from thinkworth.grading.extract.boxes import Mention
from thinkworth.grading.extract.numbers import FREE_NUMBER, with_money
from thinkworth.grading.extract.statements import MAX_SENTENCE, TRIAL, last_sentence, value_in
from thinkworth.grading.limits import MAX_LENGTH
from thinkworth.grading.vocabulary import FUNCTIONS, NUMBER_WORDS, SPELLED_SYMBOLS, word_set
from thinkworth.grading.words import CJK, is_english

_OTHER_SCRIPTS = rf"(?:(?!\d)[\u0400-\u1dbf{CJK}])+"
_NOTATION = r"\\(?:begin|end|text[a-z]*|mathrm|mbox) ?\{[^{}]*\}|\\[A-Za-z]+"
_WORD = rf"(?<![\d^_])[A-Za-z]{{3,}}|\b(?:[Ii][stf]|[Ss]o|[Ww]e|[Hh]e|[Nn]o)\b|{_OTHER_SCRIPTS}"
_ONE_FORMULA = r"(?s)\$\$[^$]+\$\$|\$[^$]+\$|\\\[(?:(?!\\\]).)+\\\]|\\begin\{.+\\end\{\w+\}"
_SPELLED_MATHS = frozenset((*FUNCTIONS, *SPELLED_SYMBOLS))
_VERDICTS = word_set("yes no true false")
_MAX_WORDS = 3
_NUMBERING = r"(?:^|\n)[#* ]*(?:[Ss]tep )?$"


def bare_value(text: str, *, words: bool) -> str | None:
    """Return the whole text if it is only a value. With ``words``, a few words count as one."""
    value = text.strip()
    if not value or len(value) > MAX_SENTENCE or "boxed" in value or "#" in value:
        return None
    if "\n" in value and not re.fullmatch(_ONE_FORMULA, value):
        return None
    if value.rstrip(".").lower() in NUMBER_WORDS:
        return value
    first = re.match(r"\W*(\w*)([,.!]?)", value)
    if words and first and first[1].lower() in _VERDICTS and first[2]:
        return value.rstrip("!")
    maths = re.sub(_NOTATION, "x", value)
    prose = [w for w in re.finditer(_WORD, maths) if w[0] not in _SPELLED_MATHS]
    if not prose:
        return with_money(value) if re.search(r"\w", maths) else None
    if len(prose) > _MAX_WORDS or is_english(w[0].lower() for w in prose if w[0] != "per"):
        return None
    # A unit or a noun may follow a number, but words before it make a sentence.
    before, after = maths[: prose[0].start()], maths[prose[0].end() :]
    is_count = re.search(r"\d", before) and not re.search(r"\d", after)
    return with_money(value) if words or is_count else None


def last_line(text: str) -> Mention | None:
    """Find a value that ends the reply, in bold or as a paragraph of its own."""
    text = text.rstrip()
    above, _, line = text.rpartition("\n")
    if len(line) > MAX_SENTENCE or "boxed" in line:
        return None
    previous = above.rstrip().rpartition("\n")[2]
    start = len(text) - len(line)
    if re.match(r"\s*(?:[-+•#|]|\* |\d+[.)] )", line) or bare_value(previous, words=False):
        return None  # It is one item among others.
    alone = not above.rpartition("\n")[2].strip() and (line.count("**") == 2 or line[-1:] != ".")
    if alone and "=" not in line and (value := bare_value(line, words=False)):
        whole = re.fullmatch(rf"{FREE_NUMBER}|\*\*.+\*\*\.?|\$.+\$|\\\(.+\\\)|[A-J]", line.strip())
        return Mention(start, len(text), value.strip(" *.")) if whole else None
    sentence = last_sentence(line)
    bold = re.fullmatch(r"([^*]+)\*\*([^*]+)\*\*[^*]*[.。]", sentence)
    if bold is None or re.search(f"(?i){TRIAL}", bold[1]):
        return None
    start = len(text) - len(sentence)
    value = bare_value(bold[2], words=False) and value_in(sentence)
    if not value or value == sentence:
        return None
    return Mention(start + bold.start(2), start + bold.end(2), with_money(value.rstrip(".")))


def last_number(text: str) -> Mention | None:
    """Find the last number that does not merely number a step or a heading."""
    for reach in (200, MAX_LENGTH):
        floor = max(len(text) - reach, 0)
        for match in reversed(list(re.compile(FREE_NUMBER).finditer(text, floor))):
            if floor and match.start() <= floor + 100:
                break  # The floor may have cut this number in two, so try the longer reach.
            before = text[max(match.start() - 12, 0) : match.start()]
            if not (re.search(_NUMBERING, before) and re.match(r"[.):] +\S", text[match.end() :])):
                return Mention(match.start(), match.end(), with_money(match[0]))
            if not re.search(r"[\w.!。*]\s*$", text[-20:]):
                return None  # The step that this number heads breaks off before its result.
    return None
