"""Find an answer that follows a phrase such as "The answer is"."""

import re
from collections.abc import Iterator

from thinkworth.grading.extract.boxes import Mention
from thinkworth.grading.extract.clauses import is_statement, main_clause
from thinkworth.grading.extract.numbers import FORMULA, FREE_NUMBER, with_money
from thinkworth.grading.extract.statements import MAX_SENTENCE, QUALIFIER, value_in
from thinkworth.grading.letters import letters
from thinkworth.grading.limits import MAX_BOXES, MAX_LENGTH
from thinkworth.grading.vocabulary import word_set
from thinkworth.grading.words import ANSWER_NOUNS, ANSWER_VERBS, any_of

_CUES = ("answer", "Ans", "ANSWER", "####")
_RARE_CUES = ("inal result", "inal Result", *ANSWER_NOUNS, *map(str.title, ANSWER_NOUNS))
_WORKING_REACH, _MIN_WORKING, _MIN_NUMBERS = 600, 80, 4
"""A solution goes on if the next 600 characters are at least 80 long and hold 4 numbers."""
_GUESSES = word_set("likely probably maybe perhaps")
_EXPLANATION = r"(?i)\b(?:explanation|reasoning|justification|verification|check|proof|note)\b"
_RARE_REACH = 600
"""The many rarer phrases are looked for only in this many characters at the end."""
# Most replies need none of these patterns, so they are left to `re` to compile on first use.
_PHRASE = rf"""(?ix)
    answers?(?:\*\*|__)?
    (?: (?:\ (?:to|for)\ [\w\ ]{{1,30}}?|\ choice|\ option)?
        (?:,\ (?:therefore|then),)?
        \ (?P<verb>is|are|equals|comes(?:\ out)?\ to|(?:would|should|must|will)\ be)\b
        | \ ?[:：=>\]→⇒] | \ [-–—](?=\ ) | \ \([\w\ ]{{1,30}}\)\**:
        | (?:(?<=final\ answer)|(?<=final\ answer\*\*)|(?<=\#\ answer)|(?<=\*\*answer\*\*)
            |(?<=\nanswer)|(?<=^answer))(?=\**\ {{0,2}}\r?\n) )
    | (?<![a-z])ans[.:] | (?<=f)inal\ result\**(?:\ is\b|:) | 答[：:]
    | (?:{any_of(ANSWER_NOUNS)})(?:\ (?:final|correct)[ea]?)?\**\ ?
        (?:(?P<foreign_verb>{any_of(ANSWER_VERBS)})|[:：】\]=]|(?=\n))
    | \#{{4}} (?=\s{{0,2}}\**\\?\$?[-+.]?(?:\\\(|\d|\\[dt]?frac|\\sqrt))
    | \#{{4}} (?=\ ?(?:\\[a-z]++|(?![a-z]{{3}}|\#)[\ -~]){{1,80}}+\s*$)
"""
_DENIAL = r"(?:\bdoubt|(?:not|n't) (?:think|believe|sure|say)|\bwhether|\b[Ii]f)(?: that)? the $"
_EXAMPLE = r"""(?:example|e\.g\.|such as)[,:]? ['"`“‘]\Z"""
_COMMENT = (
    r"(?:indeed )?(?:correct|right|consistent|reasonable|helpful|useful|clear|as follows)\b(?! ?:)"
)
_REMARK = (
    r"(?:an? (?:\w+ )?(?:integer|number|fraction|decimal)|rounded|expressed|given|written|unique"
    r"|in(?! fact)|exact|expected|verified|confirmed|valid)\b[^\d$\\]*$"
)
_VALUE_FIRST = (
    r"(?:^|[.\n] ?|\b(?:[Ss]o|[Tt]hus|[Hh]ence|[Tt]herefore|get|gives),? )\**"
    rf"(?P<value>{FREE_NUMBER}|{FORMULA}|\(?[A-J]\)?)\** (?:is|as) (?:the|our|my) "
    r"(?:final |correct |right )?$"
)
_DECORATION = r"(?:[\s*:：✅👉…]|\.\.\.|\\q?quad|\\[ ,;]|[-•>] (?=\**[A-Z($]|\*\*)|Rs\.|US(?=\$))*+"
_HEADING = r"(?i)(?:final )?answer\**:"
_FIRST_STEP = r"Step ?1\b|First\b.* [a-z]|1[.)] .* 2[.)] "
_ITEM = r"(?:[-*•] +|\**\(?\d\d?[.)]\** +|(?=[A-Za-z][\w ]{0,20} = [^=\n]+$))(.+)"
_LIST = rf"(?m)\**\s*+(?:{_ITEM}(?:\n\s*+{_ITEM})+|^1[.)] +\S.*)"
_PLACEHOLDER = (
    r"(?i)[\[<{($]+[a-z_ ]*(?:letter|answer|option|choice|number|value)\b(?! ?=)|tags?\b|</"
    r"|(?-i:LETTER\b|\W?A[/|]B[/|]C[/|]D)"
)
_QUOTED = r"""[a-z][:,]? ['"`“‘](?:\w+ ){0,2}$"""
_OTHER_CASE = r"(?i)\b(?:if|otherwise|else)\b[^.\n]*\d"
_DISPLAY = r"(?s)\s*+(?:\$\$(.+?)\$\$|\\\[(.+?)\\\])"
_LEAD_IN = r"[A-Za-z][^\n]{5,300}?(?::|\b(?:is|are))\** *\n\s*(?=\$\$|\\\[)"
_ENVIRONMENT = r"(?s)\\begin\{(\w+)\}.{1,2000}?\\end\{\1\}"
_SENTENCE_END = (
    r"\.(?<![ap]\.m\.)(?<!Mr\.)(?<!Mrs\.)(?<!Ms\.)(?<!sq\.)(?=[\s*]|[A-Z][a-z]|$)"
    r"|(?<=!) [A-Z]|[\n。；【]|．(?!\d)|です|[啦呀哦！]|입니다|</|<\||\[/| (?<=\.m\. )[A-Z]"
    r"|,? Confidence:| ?[✔🎉🎯😊🙂👍]"
)


def phrases(text: str) -> Iterator[Mention]:
    """Yield what follows each answer phrase near the end of a text, last first."""
    floor = max(len(text) - MAX_LENGTH, 0)
    at = limit = len(text)
    ending = text[-_RARE_REACH:]
    # A search for one character is many times quicker, and rules some cues out.
    cues = [cue for cue in _CUES if cue[-3] in text and text.rfind(cue, floor) >= 0]
    cues += [cue for cue in _RARE_CUES if cue[0] in ending and cue in ending]
    for _ in range(MAX_BOXES):
        at = max((text.rfind(cue, floor, at) for cue in cues), default=-1)
        if at < 0:
            return
        phrase = re.compile(_PHRASE).match(text, at)
        before = text[max(at - 30, 0) : at]
        if phrase and (before.endswith("/") or re.search(f"{_DENIAL}|{_EXAMPLE}", before)):
            continue
        if phrase and re.search(_QUOTED, before):
            quoted = re.split("['\"`”’]", text[phrase.end() : phrase.end() + 60])[0]
            if not (re.search(r"\d", quoted) or letters(quoted)):
                continue  # The reply quotes the format that it was asked for.
        if mention := _statement(text, phrase, limit) if phrase else _value_first(text, at):
            yield mention
            limit = mention.start


def _value_first(text: str, at: int) -> Mention | None:
    """Read "So 12 is the answer.", but only at the end, since traces say this in passing."""
    end = at + len("answer")
    if text[end : end + 1] not in ("", ".", "!") or len(text) - end > _MIN_WORKING:
        return None
    match = re.compile(_VALUE_FIRST).search(text, max(at - 80, 0), at)
    return Mention(match.start("value"), end, with_money(match["value"])) if match else None


def is_passing(text: str, phrase: Mention) -> bool:
    """Whether the solution goes on after a phrase that is followed by words, and not by a value."""
    rest = text[phrase.end : phrase.end + _WORKING_REACH]
    if len(rest) < _MIN_WORKING or len(re.findall(r"\d+", rest)) < _MIN_NUMBERS:
        return False
    said, before = text[phrase.start : phrase.end], text[max(phrase.start - 12, 0) : phrase.start]
    if re.search(r"(?i)final \W*$", before) or re.search(_EXPLANATION, rest):
        return False
    # "The number of wrong answers is" and "the rough answer:" belong to the working.
    is_described = re.search(r"(?i)\b(?!the|my|our|correct)[a-z]+ $", before)
    if re.match(r"answers(?: is|\**:)", said) or (is_described and said.startswith("answer:")):
        return True
    words = re.findall(r"(?<![\\\w])[A-Za-z]{2,}", said)
    return len(words) > 4 or not re.search(r"\d", said) or not _GUESSES.isdisjoint(words)


def _statement(text: str, phrase: re.Match[str], limit: int) -> Mention | None:
    """Read the answer that follows a phrase, up to the next phrase at ``limit``."""
    rest = text[phrase.end() : limit]
    decoration = re.match(_DECORATION, rest)
    body = rest[decoration.end() :] if decoration else rest
    start = limit - len(body)
    if not body or any(re.match(empty, body) for empty in (_COMMENT, _HEADING, _PLACEHOLDER)):
        return None
    if phrase[0] == "####" and _is_heading(text, phrase.end()):
        return None
    if listed := re.match(_LIST, rest):
        items = re.findall(rf"(?m)^\**\s*{_ITEM}", listed[0])
        is_worked = any(is_statement(i) or len(re.findall(FREE_NUMBER, i)) > 1 for i in items)
        if is_worked or ("=" not in listed[0] and re.search(r"\d", rest[listed.end() :])):
            return None  # These are the steps of a solution.
        return Mention(phrase.start(), phrase.end() + listed.end(), "; ".join(items))
    lead = re.match(_LEAD_IN, body)
    if lead and re.search(QUALIFIER, lead[0][-30:].rstrip(" \n:") + " "):
        lead = None
    display = _displays(body, lead.end() if lead else 0)
    # After a sentence, a formula that more working follows is only a first step.
    if display and not (lead and re.search(r"\d|\$", body[display.end :])):
        return Mention(phrase.start(), start + display.end, display.text)
    if environment := re.match(_ENVIRONMENT, body):
        return Mention(phrase.start(), start + environment.end(), environment[0])
    stop = re.search(_SENTENCE_END, body)
    sentence = body[: stop.start()] if stop else body
    if len(sentence) > MAX_SENTENCE:
        return Mention(phrase.start(), start + len(sentence), sentence)
    if not stop and limit < len(text):
        # The words that lead up to the next phrase are no part of this answer.
        sentence = re.sub(r"[A-Za-z ,;*]+$", "", sentence)
    if re.match(r"(?i)\W*if\b", sentence) and re.search(_OTHER_CASE, body[len(sentence) :][:200]):
        return Mention(phrase.start(), limit, body)
    verb = phrase["verb"] or phrase["foreign_verb"]
    if re.match(_REMARK, sentence) if verb else _opens_working(sentence, body):
        return None
    clause = main_clause(sentence, declared=bool(verb))
    end = start + sentence.find(clause) + len(clause)
    # The markup that opens the answer was stripped with the phrase's own.
    bold = "**" if clause.count("**") % 2 else ""
    # "The answer is" leads straight to a value, but "Answer:" may lead to a whole sentence.
    answer = clause if verb or letters(clause) else value_in(bold + clause)
    return Mention(phrase.start(), end, with_money(_strip_closers(answer)))


def _is_heading(text: str, at: int) -> bool:
    """Whether a line that opens with "####" is a Markdown heading, and not GSM8K's result line."""
    line, _, below = text[at:].strip().partition("\n")
    if re.match(r"\**\d[\d.]*(?:[.)、] +|[.、](?=[^\W\d]))\**[^\s\d]", line):
        return True
    if not re.search(r"\d", below):
        return False
    if re.findall(FREE_NUMBER, text[max(at - 60, 0) : at])[-1:] == [line.partition(" ")[0]]:
        return False  # It repeats the result of the working.
    number = re.fullmatch(r"\W*(\d[\d,]*)(?:[./]\d+)?[%*$ \r]*", line)
    if number is None or "=" in below.partition("\n")[0]:
        return True
    return len(number[1]) < 3 and f"#### {int(number[1].strip(',')) - 1}\n" in text[:at]


def _strip_closers(answer: str) -> str:
    """Remove the closing half of the bold, bracket or quote that opened before the phrase."""
    answer = re.sub(r"(?<! )\*\* ", " ", answer).strip(" *_\t\r")
    if answer.endswith(".)") and answer.count("(") < answer.count(")"):
        return answer[:-2]
    return re.sub(r"^([-\d./]+)'$", r"\1", answer) if answer.endswith("'") else answer


def _displays(text: str, start: int) -> Mention | None:
    """Read the displayed formula at ``start``, with any of its kind that are stacked below it."""
    formulas: list[str] = []
    end = start
    while len(formulas) < MAX_BOXES and (display := re.compile(_DISPLAY).match(text, end)):
        formula = (display[1] or display[2]).strip()
        if formulas and ("=" in formula) != ("=" in formulas[0]):
            break
        formulas.append(formula)
        end = display.end()
    return Mention(start, end, ", ".join(formulas)) if formulas else None


def _opens_working(sentence: str, body: str) -> bool:
    """Whether an "Answer:" heads a whole solution, of which the sentence is only the first."""
    if re.match(_FIRST_STEP, body) or re.fullmatch(r"\D{60,}", sentence):
        return True
    rest = body[len(sentence) :]
    if re.search(_EXPLANATION, rest[:30]):
        return False
    is_followed = re.search(r"\d", sentence) and re.search(r"\d", rest.partition("\n\n")[0])
    goes_on = is_followed or len(re.findall(r"\d+", rest)) > 1
    return bool(goes_on) and "**" not in sentence and is_statement(sentence)
