"""How sure a model is of a probe's answer, as DEER measures it (arXiv:2504.15895)."""

import math
from collections.abc import Sequence
from statistics import fmean


def confidence(
    logprobs: Sequence[float], closed: bool, *, closes_when_sure: bool, lead_tokens: int = 1
) -> float:
    """Return the mean probability of a probe's tokens, less those that only open the answer.

    For a family that closes its trace when it is sure, the mean is geometric, and a probe that
    did not close the trace has no confidence at all.
    """
    rest = [min(0.0, logprob) for logprob in logprobs[lead_tokens:]]
    if not rest or (closes_when_sure and not closed):
        return 0.0
    return math.exp(fmean(rest)) if closes_when_sure else fmean(map(math.exp, rest))
