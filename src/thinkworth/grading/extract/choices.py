"""Find the option that a reply chooses without calling it the answer."""

import re
from collections.abc import Callable, Iterator

from thinkworth.grading.extract.boxes import Mention
from thinkworth.grading.extract.statements import MAX_SENTENCE, QUALIFIER, TRIAL, last_sentence
from thinkworth.grading.letters import letters
from thinkworth.grading.limits import MAX_BOXES
from thinkworth.grading.words import SUBORDINATORS, VERBS

_STATEMENT = r"""(?x)
    (?i:(?:correct|right|best|final|matching|closest)\ (?:option|choice|statement)s?
        (?:\*\*)?(?:\ is|\ are|:)
      | (?:choose|select|pick|matches|corresponds\ to|is)\ \**(?:option|choice)
      | (?:\bI|\bwe)(?:'d|\ would|\ will)?\ (?:choose|select|pick|go\ with) | [故应所以题此]选择?
      | 正确的?选项[是为] | 选项(?=[A-J](?:正确|符合题意))
      | (?:matches|corresponds\ to)(?=\ \**\([A-J]\)) )
    (?=[\s*:：$\\(（]{0,12}(?:text[a-z]{0,2}\{\(?|(?i:option)\ )?[A-J](?![A-Za-z']))
    | (?:(?i:option|choice)|(?:So|Thus|Hence|Therefore),?)
      (?=\ \**\(?[A-J]\)?\**\ is\ (?:the\ )?(?:correct|right|best|answer)\b)
    | \((?i:option|choice)(?=\ [A-J]\)\W{0,4}\Z)"""
_TAIL = r"(?: is (?:the )?(?:correct|right|best|answer)\b|,? (?:as|since|because) ).*"
_UNSTATED = r"(?i)\b(?:if|not|whether|might|could|maybe|perhaps|or|suppose)\b[^.\n]*$|n't [^.\n]*$"
_OPTION_LINE = r"(?m)^[^\w\n]{0,6}([A-J])\**(?:[).:]|$)"
_LEADS_TO_OPTION = (
    r"(?:\b(?:is|are|be|equals|to|option|choice)\b:?|[=-]>|[→⇒⟹∴:：是为]"
    r"|\\(?:Rightarrow|implies)) ?|\b(?P<word>[a-z]{2,})(?<!like) (?=\**\([A-J]\))"
)
_ASKED_DENIAL = r"\b(?:that|which) (?:is not|does not|cannot)\b"
_BARE_LETTER = r"\W*[A-J]\W*"
_MAX_LINKS = 6
_ANOTHER_OPTION = r"\b[B-H]\b|\bA\W*$|\(A\)"


def stated_choices(text: str) -> Iterator[Mention]:
    """Yield the options that statements such as "I choose B" give, last first."""
    for match in list(re.finditer(_STATEMENT, text))[: -MAX_BOXES - 1 : -1]:
        if re.search(_UNSTATED, text[max(match.start() - 60, 0) : match.start()]):
            continue
        following = text[match.end() : match.end() + 200].lstrip(" \n*:：")
        clause = re.split(r"\n|[.。](?:\s|$)", following)[0]
        named = re.sub(_TAIL, "", clause)
        yield Mention(match.start(), match.end() + len(clause), named.strip(" *:："))


def closing_option(text: str, is_option: Callable[[str], object] = letters) -> Mention | None:
    """Find the one option that the last line gives, alone or at the end of a statement."""
    text = text.rstrip()
    above, _, line = text.rpartition("\n")
    if (said := _option_in(line, is_option)) is None:
        return None
    # The last line of a list of options is no choice, but a bare letter below that list is.
    previous, chosen = above.rstrip().rpartition("\n")[2], is_option(said)
    rivals = re.findall(_OPTION_LINE, above[-MAX_SENTENCE:]) if said == line else []
    if (earlier := _option_in(previous, is_option)) and (earlier == previous) == (said == line):
        rivals.append(is_option(earlier))
    follows_list = re.fullmatch(_BARE_LETTER, line) and not re.fullmatch(_BARE_LETTER, previous)
    if not follows_list and any(rival != chosen for rival in rivals):
        return None
    return Mention(len(text) - len(said), len(text), said.strip(" *."))


def _option_in(line: str, is_option: Callable[[str], object]) -> str | None:
    """Return a line that is an option, or the option that ends it."""
    if len(line) > MAX_SENTENCE:
        return None
    if is_option(line):
        return line
    for link in list(re.finditer(_LEADS_TO_OPTION, line))[-_MAX_LINKS:]:
        lead = re.sub(_ASKED_DENIAL, "", last_sentence(line[: link.end()]))
        # "It takes (C)" and "it is a square (C)" choose, but "this contradicts (C)" does not.
        word = link["word"] or "is"
        if word in SUBORDINATORS or not (word in VERBS or " is " in lead):
            continue
        rest = line[link.end() :]
        if is_option(rest) and not re.search(f"(?i:{QUALIFIER}|{TRIAL})|{_ANOTHER_OPTION}", lead):
            return rest
    return None


def first_option(text: str) -> Mention | None:
    """Find an option on the first line, if the explanation below names no other."""
    line, _, rest = text.lstrip().partition("\n")
    chosen = letters(line)
    if not chosen or set(re.findall(r"\b[B-H]\b|\bA(?=[).:]| is)", rest)) - set(chosen):
        return None
    start = len(text) - len(text.lstrip())
    return Mention(start, start + len(line), line.strip(" *"))
