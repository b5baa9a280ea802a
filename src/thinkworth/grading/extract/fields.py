"""Find the answer field of a JSON object. Models often write invalid JSON, so it is not parsed."""

import re

from thinkworth.grading.extract import hedges
from thinkworth.grading.extract.boxes import Mention

_FIELD = r"""(?ix) (?:(?P<quote>["'])|\{\s{0,9})
    (?: (?:(?:final|correct)[_\ ]?)?(?:answer|答案|(?P<result>result(?!"\s?:\s?\{)))
      | (?P<rival>(?:alt(?:ernat(?:e|ive))?|(?:an)?other|second|backup|possible)[_\ ]?answers?
        | answer[_\ ]?2 | alternatives?) )
    (?(quote)(?P=quote)) \s{0,9}:\s{0,9} (?:\{\s{0,9}"value"\s?:\s?)?
    (?: "(?P<double>(?:[^"\\]|\\.){0,2000}+)" | '(?P<single>[^'\n]{0,2000}+)'
      | \[(?P<items>(?:[^\[\]]|\[[^\[\]]{0,200}+\]){0,2000}+)\]
      | (?P<bare>(?:[^\n,{}"/]|/(?!/)|,(?=\ ?[-\d])|\{[^{}\n]{0,60}\}){1,200}+) )
    (?=\s{0,40}(?:[,}]|//|$|```))"""
_KEY_ENDS = ('wer"', 'WER"', "wer'", "{answer", '答案"', "答案'")
# LaTeX is often left unescaped, so \frac and \neq are no escapes here.
_ESCAPE = r'\\(["\\/])|\\u([0-9a-fA-F]{4})|\\n(?![a-z])'


def answer_field(text: str) -> Mention | None:
    """Find the last ``"answer": ...`` of a text. The mention runs to the end of its object."""
    # A tool also returns a "result", so that is the answer only where it ends the reply.
    ends_in_result = text[-20:].rstrip("` \n").endswith("}") and "sult" in text
    if not (ends_in_result or any(end[-1] in text and end in text for end in _KEY_ENDS)):
        return None
    every = list(re.finditer(_FIELD, text))
    fields = [field for field in every if not (field["result"] or field["rival"])]
    if ends_in_result and not fields:
        fields = [field for field in every[-1:] if field["result"]]
    if not fields:
        return None
    field, value = fields[-1], _value(fields[-1])
    if value and len(fields) > 1 and (rival := _value(fields[-2])):
        gap = text[fields[-2].end() : field.start()]
        wordless = not re.search(r"\w", gap.replace("json", ""))
        if len(gap) < hedges.REACH and (wordless or hedges.offers(gap)) and rival != value:
            value = rival + hedges.OFFERED + value
    for other in every[-3:]:
        if value and other["rival"] and (rival := _value(other)) and rival != value:
            value += hedges.OFFERED + rival
    return Mention(field.start(), max(text.rfind("}"), field.end()), value)


def _value(field: re.Match[str]) -> str | None:
    value = field[field.lastgroup or 0].strip()
    if field["items"] is not None:
        value = value.replace('"', "")
    value = re.sub(_ESCAPE, lambda m: m[1] or (chr(int(m[2], 16)) if m[2] else " "), value)
    return None if value in ("null", "None") else value
