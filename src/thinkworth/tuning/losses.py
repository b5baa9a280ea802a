"""What a strategy's reply loses against the baseline's. What is unknown counts against it."""

import math
import re
from typing import NamedTuple

from thinkworth.records import ProbeKind
from thinkworth.thinking.trace import split
from thinkworth.tuning.samples import Case, Sample


class Loss(NamedTuple):
    changed: float
    """1 if the answer is another than the baseline's, 0 if not, and NaN if either is not stored."""
    penalty: float
    """What may have been lost besides the difference of the two scores."""


def loss_of(case: Case, own: Sample, baseline: Sample, *, uncertain: bool, waited: bool) -> Loss:
    """Compare two replies to one problem.

    ``uncertain`` says that a failed probe hides what the strategy would have done. ``waited`` says
    that the strategy paid for the baseline's reply to its end, as a vote does.
    """
    ended_sooner = baseline.cut and not (waited or own.cut)
    if ended_sooner and baseline.original.loop:
        # It would never have finished, so nothing is lost. But a rescue may not pay for losses.
        return Loss(0, max(0, own.score - baseline.score))
    penalty = 1 - baseline.score if ended_sooner else 0
    if uncertain:
        return Loss(1, penalty + own.score)
    if own.original is baseline.original and own.stop == baseline.stop:
        return Loss(0, 0)
    if not (own.answer_is_known and baseline.answer_is_known):
        return Loss(math.nan, penalty)
    if own.cut and baseline.cut:
        return Loss(0, 0)
    return Loss(float(not case.same(own.answer, _reference_answer(baseline, own))), penalty)


def _reference_answer(baseline: Sample, own: Sample) -> str | None:
    """Return the answer that the baseline's reply gives, or can be taken to give."""
    if baseline.answer or not baseline.probes:
        return baseline.answer
    last = baseline.probes[-1]
    if last.failed or not last.answer:
        return None
    if baseline.cut:
        # A confident stop is compared with the last answer that the trace was made to give. A
        # budget is not, and nor is that last probe: each would in effect be compared with itself.
        stop = own.stop if own.original is baseline else None
        return (
            last.answer if stop and stop.point == "transition" and stop.tokens < last.at else None
        )
    # The scorer reads no answer in a reply such as "Paris is the capital". A probe at the end of
    # the trace stands in, if the reply says what that probe says.
    if last.kind is ProbeKind.END and states_answer(split(baseline.read()).final, last.answer):
        return last.answer
    return None


def states_answer(text: str, answer: str) -> bool:
    """Say whether a text has an answer among its words, whatever else it says."""
    words = re.sub(r"\\text\w*\{(.*)\}", r"\1", answer).strip()
    return bool(words and re.search(rf"(?<!\w){re.escape(words)}(?!\w)", text, re.IGNORECASE))
