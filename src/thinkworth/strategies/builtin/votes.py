"""The majority of long replies. Equal values vote together, and a reply with no answer abstains."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from math import comb
from typing import Self

from thinkworth.records import Mode
from thinkworth.strategies.protocol import (
    Candidate,
    Ladder,
    Requirements,
    RunFacts,
    Strategy,
    StrategyContext,
)
from thinkworth.strategies.spelling import fraction, value_of, whole_number

_COUNTS = (96, 64, 48, 32, 24, 16, 12, 8, 6, 4, 3)
_PROBABILITIES = (0.999, 0.995, 0.99, 0.98, 0.97, 0.95, 0.93, 0.9, 0.85, 0.8, 0.7)
_PROBABILITIES_SHOWN = (0.99, 0.95, 0.9, 0.8)


class Vote(Strategy, frozen=True):
    name = "vote"
    spelling = "vote=N"

    count: int

    async def __call__(self, context: StrategyContext) -> Candidate:
        return _winner(context, await context.replies(Mode.LONG.value, self.count))

    def __str__(self) -> str:
        return f"vote={self.count}"

    @property
    def description(self) -> str:
        return f"Take the majority of {self.count} replies."

    @property
    def requires(self) -> Requirements:
        return Requirements({Mode.LONG.value: self.count}, answers=True)

    @classmethod
    def parse(cls, text: str) -> Self | None:
        count = value_of(cls.name, text)
        return None if count is None else cls(whole_number(count, 1))

    @classmethod
    def ladders(cls, run: RunFacts) -> list[Ladder]:
        if run.votes < 2:
            return []
        counts = [run.votes, *(count for count in _COUNTS if count < run.votes)]
        return [Ladder(cls.name, [cls(count) for count in counts])]


class SureVote(Strategy, frozen=True):
    """Adaptive consistency (Aggarwal et al. 2023): stop once the leader is likely to stay so."""

    name = "sure_vote"
    spelling = "sure_vote=N:P"

    count: int
    probability: float

    async def __call__(self, context: StrategyContext) -> Candidate:
        replies: list[Candidate] = []
        votes: Counter[int | None] = Counter()
        while left := self.count - len(replies):
            runner_up, leader = [0, 0, *sorted(votes.values())][-2:]
            needed = _votes_needed(leader, runner_up, self.probability, left)
            if not needed:
                break
            # Fewer replies could not settle the vote, so these are asked for together.
            more = await context.replies(Mode.LONG.value, needed)
            votes.update(context.group(reply.answer) for reply in more)
            del votes[None]
            replies += more
        return _winner(context, replies)

    def __str__(self) -> str:
        return f"sure_vote={self.count}:{self.probability!r}"

    @property
    def description(self) -> str:
        return (
            f"Draw up to {self.count} replies, until the majority is "
            f"{self.probability * 100:g}% sure to hold."
        )

    @property
    def requires(self) -> Requirements:
        return Requirements({Mode.LONG.value: self.count}, answers=True)

    @classmethod
    def parse(cls, text: str) -> Self | None:
        if (settings := value_of(cls.name, text)) is None:
            return None
        count, _, probability = settings.partition(":")
        return cls(whole_number(count, 1), fraction(probability, "P"))

    @classmethod
    def ladders(cls, run: RunFacts) -> list[Ladder]:
        if run.votes < 3:
            return []
        rungs = [cls(run.votes, probability) for probability in _PROBABILITIES]
        shown = [cls(run.votes, probability) for probability in _PROBABILITIES_SHOWN]
        return [Ladder(cls.name, rungs, shown=shown)]


@cache
def _votes_needed(leader: int, runner_up: int, probability: float, left: int) -> int:
    """Return the fewest further votes that could settle it, or all that are left."""
    for more in range(0 if leader else 1, left):
        if _chance_of_lead(leader + more, runner_up) >= probability:
            return more
    return left


def _chance_of_lead(leader: int, runner_up: int) -> float:
    """Return P(p > 1/2) under Beta(leader + 1, runner_up + 1)."""
    trials = leader + runner_up + 1
    return 1 - sum(comb(trials, k) for k in range(runner_up + 1)) / (1 << trials)


def _winner(context: StrategyContext, replies: Sequence[Candidate]) -> Candidate:
    groups = [context.group(reply.answer) for reply in replies]
    votes = Counter(groups)
    votes[None] = 0
    top = max(votes.values())
    leaders = [replies[groups.index(group)] for group, count in votes.items() if top == count > 0]
    return context.any_of(leaders or replies[:1])
