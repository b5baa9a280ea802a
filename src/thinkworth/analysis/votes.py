"""The score of a majority vote, in which answers that are the same vote together."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from thinkworth.records import Verdict
from thinkworth.scorers.maths import MATHS
from thinkworth.scorers.protocol import Scorer


def majority(verdicts: Sequence[Verdict], scorer: Scorer = MATHS) -> float:
    """Return the score of the commonest answer, or the mean score of those that tie.

    A reply with no answer has no vote.
    """
    votes = [(verdict.answer, verdict.score) for verdict in verdicts if verdict.answer is not None]
    if len({score for _, score in votes}) <= 1:  # It does not matter which answer wins.
        return votes[0][1] if votes else 0.0
    groups: defaultdict[int, list[float]] = defaultdict(list)
    for number, (_, score) in zip(scorer.group([a for a, _ in votes]), votes, strict=True):
        groups[number].append(score)
    largest = max(map(len, groups.values()))
    return fmean(fmean(scores) for scores in groups.values() if len(scores) == largest)
