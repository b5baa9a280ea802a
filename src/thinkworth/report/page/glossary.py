"""What the page's words mean, for a reader who has never used thinkworth."""

import re

from markupsafe import Markup, escape

from thinkworth.report.meanings import MEANINGS
from thinkworth.report.text import printable

TERMS = {
    "trace": "The thinking that a model writes before its answer.",
    "long mode": "The model thinks before it answers.",
    "short mode": "The model answers without thinking first.",
    "token cap": "The most tokens that a reply was allowed.",
    "cut": MEANINGS["truncated"],
    "unfinished": MEANINGS["unfinished"],
    "undecided": "The scorer could not tell whether the answer is right. It earns 0.",
    "trace only": MEANINGS["trace_only"],
    "missing samples": MEANINGS["missing"],
    "gold": "The benchmark's reference answer.",
    "judge": "A model that is asked whether an answer is right, where the rules cannot decide.",
    "source": "The file that the replies were imported from. Its verdicts are those of the tool "
    "that made it, and thinkworth grades the text anew.",
    "points": "Percentage points of accuracy.",
    "pooled": "All problems together, each weighed equally, so that a large task counts for more.",
    "average of tasks": "The mean of the tasks' figures, so that a small task counts as much as a "
    "large one. Papers usually give this.",
    "95% interval": MEANINGS["ci95"],
    "paired test": "It compares two runs problem by problem, and calls a gap real if its 95% "
    "interval leaves out 0.",
    "cross-validated": "Each problem was measured with a choice that was made on the other "
    "problems, so the figure is what new problems can expect.",
    "probe": "The answer that a model gives when it is asked for one part of the way through its "
    "thinking.",
    "switcher": "A small model that reads a problem and decides whether to think.",
    "oracle": "For each problem, the cheapest choice that loses nothing, picked with the gold in "
    "hand. It is a bound, and cannot be served.",
}

_CODE_OR_TERM = re.compile(
    r"`(?P<code>[^`]+)`|(?<![\w/=+-])(?P<term>"
    + "|".join(map(re.escape, sorted(TERMS, key=len, reverse=True)))
    + r")s?(?![\w/=+-])"
)


def explained(text: str) -> Markup:
    """Return a sentence as HTML, with commands as code and with each term's meaning at hand."""
    text, parts, end = printable(text), [], 0
    for match in _CODE_OR_TERM.finditer(text):
        if match["code"]:
            marked = Markup("<code>{}</code>").format(match["code"])
        else:
            term = Markup('<abbr tabindex="0" data-tip="{}">{}</abbr>')
            marked = term.format(TERMS[match["term"]], match[0])
        parts += [escape(text[end : match.start()]), marked]
        end = match.end()
    return Markup("").join([*parts, escape(text[end:])])
