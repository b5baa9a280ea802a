"""Find the option that a reply chooses without calling it the answer."""

import re
from collections.abc import Callable, Iterator

from thinkworth.grading.extract.boxes import Mention
from thinkworth.grading.extract.statements import MAX_SENTENCE, QUALIFIER, TRIAL, last_sentence
from thinkworth.grading.letters import letters
from thinkworth.grading.limits import MAX_BOXES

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
    r"(?:\b(?:is|are|be|to|option|choice)\b:?|[=-]>|[→⇒⟹∴:：是为]|\\(?:Rightarrow|implies)) ?"
    r"|(?<=[a-z]{2} )(?<!So )(?<!Thus )(?<!Hence )(?<!like )(?=\**\([A-J]\))"
)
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
    if len(line) > MAX_SENTENCE:
        return None
    if chosen := is_option(line):
        previous = above.rstrip().rpartition("\n")[2]
        is_bare = len(re.findall(r"\w", line)) == 1
        # A labelled line may be the last of a list. A bare letter may follow a list.
        rivals = set(re.findall(_OPTION_LINE, above[-MAX_SENTENCE:])) - {str(chosen)}
        in_list = rivals and (not is_bare or re.fullmatch(r"\W*[A-J]\W*", previous))
        is_listed = in_list or (previous and not letters(line) and is_option(previous))
        return None if is_listed else Mention(len(above), len(text), line.strip(" *"))
    for link in list(re.finditer(_LEADS_TO_OPTION, line))[-_MAX_LINKS:]:
        lead, rest = last_sentence(line[: link.start()]), line[link.end() :]
        if is_option(rest) and not re.search(f"(?i:{QUALIFIER}|{TRIAL})|{_ANOTHER_OPTION}", lead):
            return Mention(len(text) - len(rest), len(text), rest.strip(" *."))
    return None


def first_option(text: str) -> Mention | None:
    """Find an option on the first line, if the explanation below names no other."""
    line, _, rest = text.lstrip().partition("\n")
    chosen = letters(line)
    if not chosen or set(re.findall(r"\b[B-H]\b|\bA(?=[).:]| is)", rest)) - set(chosen):
        return None
    start = len(text) - len(text.lstrip())
    return Mention(start, start + len(line), line.strip(" *"))
