"""Where a trace is probed, with what words, and what a probe's output says.

The cue and the confidence are DEER's (arXiv:2504.15895).
"""

import math
import re
from collections.abc import Iterator, Sequence
from statistics import fmean

from thinkworth.thinking.stop_points import Spacing

__all__ = ["Spacing"]

CUE = "\n**Final Answer**\n\\boxed"
DOUBT_TOKENS, BUDGET_TOKENS = 20, 32
"""The most that a probe of each kind may generate."""

_DOUBT = re.compile(r"\bwait(?=\W)", re.IGNORECASE)
LONGEST_DOUBT = len("wait") + 1


class Doubts:
    """Finds the doubts to probe in a trace, whole or as it grows."""

    def __init__(self, spacing: Spacing) -> None:
        self._spacing, self._left = spacing, spacing.most
        self._from = 0

    def scan(self, text: str, end: int) -> Iterator[int]:
        """The offsets of those before ``end`` that have not been given yet."""
        while self._left and (match := _DOUBT.search(text, self._from, end)):
            self._left -= 1
            self._from = max(match.end(), match.start() + self._spacing.gap)
            yield match.start()
        self._from = max(self._from, end - LONGEST_DOUBT)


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
