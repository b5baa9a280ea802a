"""Find the answer in a text. The kind of the gold guides the search, but never its value."""

import re
from collections.abc import Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from thinkworth.grading.extract import hedges
from thinkworth.grading.extract.boxes import Mention, boxes
from thinkworth.grading.extract.choices import closing_option, first_option, stated_choices
from thinkworth.grading.extract.conclusions import conclusion
from thinkworth.grading.extract.denials import is_denied
from thinkworth.grading.extract.fields import answer_field
from thinkworth.grading.extract.markup import without_markup
from thinkworth.grading.extract.operands import whole_formula
from thinkworth.grading.extract.phrases import is_passing, phrases
from thinkworth.grading.extract.revisions import Revision, revision
from thinkworth.grading.extract.unannounced import bare_value, last_line, last_number
from thinkworth.grading.letters import gold_letters, letters
from thinkworth.grading.limits import MAX_LENGTH
from thinkworth.records import Gold

BOX, _PHRASE = "the last box", "the last answer phrase"
_ANY_VALUE, _ANY_CHOICE = Gold(("0",)), Gold(("A",))
_NOT_JUST_A_NUMBER = r"=|[A-Za-z\u0400-\u1dbf]{2}"
_DECISIVE = r"(?i)(?:final|correct)[ _*]*$"
_ROUTINE = r"\b(?:the|my|final|also|and|i hope it is)\b|correct|(?:final_)?answer|\n\d\d?[.)] "
BESIDE = ", with what is offered beside it,"


class Extraction(Struct, frozen=True, gc=False):
    answer: str | None
    """It is ``None`` if the box or phrase holds nothing to grade."""
    rule: str
    """Where the answer came from, as the subject of a verdict's reason."""
    denied: bool = False
    passing: bool = False
    """Whether the solution goes on after this phrase, so that its ending is preferred."""
    revision: Revision | None = None
    """What the reply says after its last box, which matters if it has another value."""


def extract(text: str, gold: Gold = _ANY_VALUE, *, cut: bool = False) -> Extraction | None:
    if box := next(mentions := boxes(text), None):
        return _from_box(text, box, mentions, gold)
    text = without_markup(text)
    if box := next(mentions := boxes(text), None):  # GLM writes its box as two special tokens.
        return _from_box(text, box, mentions, gold)
    announced = _from_phrase(text, gold)
    if cut or (announced and not announced.passing):
        return announced
    return _from_ending(text, gold, after_phrase=announced is not None) or announced


def _from_box(text: str, box: Mention, earlier: Iterator[Mention], gold: Gold) -> Extraction:
    if not box.text:
        return Extraction(None, BOX)
    if wants_choice(gold) and not letters(box.text) and (choice := _choice_beside(text, box)):
        return choice
    later = revision(text, box)
    if is_denied(text, box):
        other = next(earlier, None)
        if other and other.text != box.text and hedges.contrasts(text[other.end : box.start]):
            return _join_offered(text, other, earlier, "the box before a denied one")
        if later:
            return Extraction(later.answer, "the answer after a denied box")
        after = _from_phrase(without_markup(text[box.end :]), gold)
        return after or Extraction(None, BOX, denied=True)
    extracted = _join_offered(text, whole_formula(text, box) or box, earlier, BOX)
    if later and later.settles and hedges.OFFERED in (extracted.answer or "").replace(box.text, ""):
        return Extraction(later.answer, "the answer after the last box")
    return replace(extracted, revision=later) if later else extracted


def _choice_beside(text: str, box: Mention) -> Extraction | None:
    """Find the option that a reply names, where its last box holds only that option's value."""
    if after := _stated_choice(text[box.end :]):
        return after
    if "=" not in (box.text or "") and re.search(r"(?<![\w\\])[A-J]\b", box.text or ""):
        return None  # It may hedge between options, or deny one.
    before = text[max(box.start - hedges.REACH, 0) : box.start]
    return None if hedges.withdraws(before) else _stated_choice(before)


def _stated_choice(text: str) -> Extraction | None:
    stated = _from_phrase(without_markup(text), _ANY_CHOICE)
    return stated if stated and letters(stated.answer or "") else None


def _from_phrase(text: str, gold: Gold) -> Extraction | None:
    """Find the answer in a JSON field, or after a phrase such as "The answer is"."""
    field, mentions = answer_field(text), phrases(text)
    if wants_choice(gold):
        field, mentions = field and _capitalised(field), map(_capitalised, mentions)
    phrase, rule = next(mentions, None), _PHRASE
    if field and (phrase is None or phrase.start < field.end):
        return Extraction(field.text, "the answer field")
    # Remarks on the other options often follow an answer, so a phrase with a letter comes first.
    if wants_choice(gold) and not (phrase and letters(phrase.text or "")):
        stated = stated_choices(text)
        for choice in (next(stated, None), closing_option(text)):
            if choice and (phrase is None or choice.start > phrase.start):
                phrase, mentions, rule = choice, stated, "the option stated"
                break
    if phrase is None:
        return None
    if is_denied(text, phrase):
        return Extraction(None, rule, denied=True)
    if gold.last_number and phrase.text:
        # In a word problem, "The answer is 12!" is an exclamation, and not a factorial.
        phrase = replace(phrase, text=phrase.text.rstrip("!"))
    extracted = _join_offered(text, phrase, mentions, rule)
    passing = rule == _PHRASE and not wants_choice(gold) and is_passing(text, phrase)
    return replace(extracted, passing=True) if passing else extracted


def _capitalised(choice: Mention) -> Mention:
    text = choice.text or ""
    return replace(choice, text=text.upper()) if re.fullmatch(r"\W*[a-j]\W*", text) else choice


def _from_ending(text: str, gold: Gold, *, after_phrase: bool) -> Extraction | None:
    """Find an answer with no box or phrase. After a phrase, a last number must end the text."""
    if wants_choice(gold) and (option := first_option(text)):
        return _join_offered(text, option, (), "the first line")
    needs_letter = wants_choice(gold) and not gold.options
    is_numeric = any(re.search(r"[\d^+]|\\(?!text|mbox)", answer) for answer in gold.answers)
    value = bare_value(text, words=not (is_numeric or needs_letter))
    if value and not (gold.last_number and re.search(_NOT_JUST_A_NUMBER, value)):
        return Extraction(value.rstrip("!") if gold.last_number else value, "the reply")
    mention, rule = last_line(text), "the last line"
    if mention and gold.last_number and re.search("[\u0400-\u1dbf]", mention.text or ""):
        mention = None  # The parser knows no words of these scripts.
    if mention is None and gold.options:
        from thinkworth.grading.compare.answers import options_with_value

        mention = closing_option(text, lambda said: options_with_value(said, gold.options))
    if mention is None and (not needs_letter or text.rstrip().endswith(("$$", "\\]"))):
        mention, rule = conclusion(text, last_number=gold.last_number), "the conclusion"
    if mention is None and gold.last_number:
        mention, rule = last_number(text), "the last number"
        if after_phrase and mention and "\n\n" in text[mention.end :].rstrip():
            return None
    # A number before an empty box is working that never reached an answer.
    if mention is None or text.find("\\boxed", mention.end) >= 0:
        return None
    if is_denied(text, mention):
        return Extraction(None, rule, denied=True)
    return _join_offered(text, mention, (), rule)


def wants_choice(gold: Gold) -> bool:
    return bool(gold.answers) and gold_letters(gold.answers[0]) is not None


def _join_offered(text: str, last: Mention, earlier: Iterable[Mention], rule: str) -> Extraction:
    """Join the last answer with any others that are listed or hedged with it."""
    if not last.text:
        return Extraction(None, rule)
    first, answer, boxed = last, last.text, rule != _PHRASE
    for mention in earlier:
        if mention.text == "" and not boxed:
            continue  # It only heads the next phrase, as in "Final Answer: The answer is 5".
        joint = hedges.joint(text, mention, first, boxed=boxed)
        if not boxed and joint in (None, hedges.LISTED):
            joint = hedges.OFFERED if _in_a_row(text, mention, first) else None
        is_far = last.end - mention.start > MAX_LENGTH
        if joint is None or not mention.text or is_far or is_denied(text, mention):
            break
        if boxed or (letters(mention.text) or mention.text) != (letters(answer) or answer):
            answer = f"{mention.text}{joint}{hedges.label(text, first)}{answer}"
        first = mention
    if first is not last:
        answer = hedges.label(text, first) + answer
    # An option's letter and its value are one answer, and not two.
    other = hedges.alternative(text, first, last)
    if other and bool(letters(other)) == bool(letters(last.text)):
        answer += hedges.OFFERED + other
    return Extraction(answer, rule if answer == last.text else rule + BESIDE)


def _in_a_row(text: str, earlier: Mention, later: Mention) -> bool:
    """Whether two phrases give rival values, with nothing between them to prefer the later."""
    gap, lead = text[earlier.end : later.start], text[max(earlier.start - 30, 0) : earlier.start]
    if re.search(_DECISIVE, gap) and not re.search(_DECISIVE, lead):
        return False
    # Words that also lead up to the earlier phrase do not set the later one apart.
    words = re.findall(r"\w+", re.sub(_ROUTINE, "", gap[: hedges.REACH].lower()))
    if len(gap) > hedges.REACH or not set(words) <= set(re.findall(r"\w+", lead.lower())):
        return False
    one, other = letters(earlier.text or ""), letters(later.text or "")
    if one or other:
        return bool(one and other)
    is_terse = len(text[earlier.start : earlier.end].split()) <= 5
    return is_terse and bare_value(earlier.text or "", words=True) is not None


def boxed_parts(text: str, count: int) -> str | None:
    """Join the last boxes into a list, where each of ``count`` parts has its own clause."""
    parts: list[Mention] = []
    for box in boxes(text):
        gap = text[box.end : parts[0].start] if parts else ""
        complete = len({part.text for part in parts}) >= count
        if len(gap) > hedges.REACH or (complete and re.search(r"(?i)\n\n|answer", gap)):
            break
        if not box.text or hedges.withdraws(gap) or is_denied(text, box):
            break
        parts.insert(0, box)
    if len(parts) < 2 or hedges.alternative(text, parts[0], parts[-1]):
        return None
    named = {part.text: f"{hedges.label(text, part)}{part.text}" for part in parts}
    return hedges.LISTED.join(named.values())
