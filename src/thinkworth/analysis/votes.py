"""The score of a majority vote, in which answers that are the same vote together."""

from collections import Counter
from collections.abc import Sequence

from thinkworth.records import Verdict
from thinkworth.scorers.maths import MATHS
from thinkworth.scorers.protocol import Scorer

group_answers = MATHS.group


def majority(verdicts: Sequence[Verdict], scorer: Scorer = MATHS) -> float:
    """No answer, no vote. A tie of t answers that holds the right one earns 1/t."""
    right = sum(verdict.correct for verdict in verdicts)
    wrong = [v.answer for v in verdicts if v.answer is not None and not v.correct]
    if right == 0 or right > len(wrong):
        return float(right > 0)
    sizes = Counter(scorer.group(wrong)).values()
    if max(sizes) > right:
        return 0.0
    return 1 / (1 + sum(size == right for size in sizes))


def agree(a: str | None, b: str | None) -> bool:
    return a is not None and b is not None and MATHS.same(a, b)
