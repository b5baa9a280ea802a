"""Think only if short replies disagree (DART, arXiv:2606.23181)."""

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
from thinkworth.strategies.spelling import value_of, whole_number


class Drafts(Strategy, frozen=True):
    name = "drafts"
    spelling = "drafts=N"

    count: int

    async def __call__(self, context: StrategyContext) -> Candidate:
        first, *others = await context.replies(Mode.SHORT.value, self.count)
        if all(context.same(first.answer, other.answer) for other in others):
            return first
        return await context.reply(Mode.LONG.value, final=True)

    def __str__(self) -> str:
        return f"drafts={self.count}"

    @property
    def description(self) -> str:
        return f"Draw {self.count} short replies, and think only if they disagree."

    @property
    def requires(self) -> Requirements:
        return Requirements({Mode.SHORT.value: self.count, Mode.LONG.value: 1}, answers=True)

    @classmethod
    def parse(cls, text: str) -> Self | None:
        count = value_of(cls.name, text)
        return None if count is None else cls(whole_number(count, 2))

    @classmethod
    def ladders(cls, run: RunFacts) -> list[Ladder]:
        return [Ladder(cls.name, [cls(4), cls(3), cls(2)])]
