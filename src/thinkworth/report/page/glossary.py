"""What the report's words mean, for a reader who has never used thinkworth."""

import re

from markupsafe import Markup, escape

from thinkworth.records import Policy, ThinkworthError
from thinkworth.report.text import printable
from thinkworth.strategies.drafts import Drafts
from thinkworth.strategies.early_exit import EarlyExit
from thinkworth.strategies.parse import parse_strategy
from thinkworth.strategies.votes import SureVote, Vote
from thinkworth.thinking.modes import EFFORTS

POLICIES = {
    Policy.AUTO: "Only the text after the thinking is scored. A reply that never stops thinking "
    "earns 0.",
    Policy.PREFILLED: "Only the text after the thinking is scored. A reply that does not mark the "
    "end of its thinking earns 0.",
    Policy.LENIENT: "The text after the thinking is scored, or all of it if the thinking never "
    "ends.",
    Policy.WHOLE: "All of a reply is scored, its thinking included.",
}
SOURCE_SCORING = "The replies have no text, so the verdicts that came with them are taken on trust."

TERMS = {
    "trace": "The thinking that a model writes before its answer.",
    "long mode": "The model thinks before it answers.",
    "short mode": "The model answers without thinking first.",
    "token cap": "The most tokens that a reply was allowed.",
    "cut": "The token cap ended the reply before the model did.",
    "unfinished": "The reply ended while the model was still thinking. It earns 0.",
    "no answer": "The scored text states no answer. It earns 0.",
    "undecided": "The grader could not tell whether the answer is right. It earns 0.",
    "trace only": "The right answer is in the thinking, and the reply earns 0. A tool that scores "
    "all of the text would credit it.",
    "missing samples": "Replies that were asked for and never arrived. They count in no rate.",
    "gold": "The benchmark's reference answer.",
    "source": "The file that the replies were imported from. Its verdicts are those of the tool "
    "that made it, and thinkworth grades the text anew.",
    "points": "Percentage points of accuracy.",
    "pooled": "All problems together, each weighed equally, so that a large task counts for more.",
    "95% interval": "How far a figure could move on other problems of the same kind.",
    "paired test": "It compares two runs problem by problem, and calls a gap real if its 95% "
    "interval leaves out 0.",
    "probe": "The trial answer that a model gives when it is stopped part of the way through its "
    "thinking.",
    "doubt": 'A place in a trace where the model writes a word such as "Wait".',
    "write-up": "The worked solution that a model writes after it has finished thinking.",
    "switcher": "A small model that reads a problem and decides whether to think.",
    "trial switcher": "A switcher that was trained for this page on the words of the problems. "
    "Each problem is routed by one that never saw it (ridge regression, 5-fold cross-validation).",
    "threshold": "The score above which a switcher sends a problem to long mode.",
    "oracle": "For each problem, the cheapest choice that loses nothing, picked with the gold in "
    "hand. It is a bound, and cannot be served.",
    "AUC-AC": "The area under a switcher's curve of accuracy against tokens, from never thinking "
    "to always thinking. It is the mean accuracy over that range of costs.",
    "nAUC-AC": "How much of that area lies above a choice made at random. 0 is no better than "
    "chance.",
    **{f"policy {policy}": meaning for policy, meaning in POLICIES.items()},
}

_MODES = {
    "long": TERMS["long mode"],
    "short": TERMS["short mode"],
    "concise": "The model is asked to think briefly.",
    "native": "The model decides for itself whether to think.",
    "switched": "A switcher decided, for each problem, whether to think.",
    **{effort: f"The model thinks with {effort} effort." for effort in EFFORTS},
}
_MARKED = re.compile(
    r"`([^`]+)`|(?<![\w/=+-])("
    + "|".join(map(re.escape, sorted(TERMS, key=len, reverse=True)))
    + r")(s?)(?![\w/=+-])"
)


def explained(text: str) -> Markup:
    """A sentence of ours, in which commands are code and terms bear their meaning."""
    text, parts, end = printable(text), [], 0
    for match in _MARKED.finditer(text):
        code, term, _ = match.groups()
        shown = (
            Markup("<code>{}</code>").format(code)
            if code
            else Markup('<abbr tabindex="0" data-tip="{}">{}</abbr>').format(TERMS[term], match[0])
        )
        parts += [escape(text[end : match.start()]), shown]
        end = match.end()
    return Markup("").join([*parts, escape(text[end:])])


def mode_meaning(mode: str) -> str | None:
    if budget := re.fullmatch(r"budget_(\d+)", mode):
        return f"The model thinks for at most {int(budget[1]):,} tokens, and then must answer."
    return _MODES.get(mode)


def strategy_meaning(name: str) -> str | None:
    if name == "switcher":
        return "Let a switcher decide, for each problem, whether to think"
    try:
        strategy = parse_strategy(name)
    except ThinkworthError:  # an imported mode may have any name
        return None
    match strategy:
        case Drafts(count=count):
            return f"Draw {count} short replies, and think only if they disagree"
        case Vote(count=count):
            return f"Take the majority of {count} replies"
        case SureVote(count=count, probability=sure):
            return f"Draw up to {count} replies, until the majority is {sure * 100:g}% sure to hold"
        case EarlyExit(confidence=sure, budget=budget, skip_write_up=skips):
            stops = [] if sure is None else [f"once a trial answer is over {sure * 100:.7g}% sure"]
            stops += [] if budget is None else [f"at {budget:,} tokens"]
            if not stops:
                return "Answer with the trace's own conclusion, and skip the write-up"
            return f"Stop thinking {' or '.join(stops)}" + ", and skip the write-up" * skips
    return None
