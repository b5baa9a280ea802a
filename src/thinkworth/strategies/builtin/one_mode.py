"""One reply in a fixed mode."""

from collections import defaultdict

from thinkworth.strategies.protocol import (
    Candidate,
    Ladder,
    Requirements,
    RunFacts,
    Strategy,
    StrategyContext,
)
from thinkworth.thinking.modes import EFFORTS


class OneMode(Strategy, frozen=True):
    name = "mode"
    spelling = "a mode's name"

    mode: str

    async def __call__(self, context: StrategyContext) -> Candidate:
        return await context.reply(self.mode)

    def __str__(self) -> str:
        return self.mode

    @property
    def description(self) -> str:
        return f"Ask once, in {self.mode} mode."

    @property
    def requires(self) -> Requirements:
        return Requirements({self.mode: 1})

    @property
    def single_mode(self) -> str:
        return self.mode

    @classmethod
    def ladders(cls, run: RunFacts) -> list[Ladder]:
        """The effort levels make one ladder and the budgets another. Other modes stand alone."""
        groups: defaultdict[str, list[Strategy]] = defaultdict(list)
        for mode in run.modes:
            if mode in EFFORTS:
                groups["effort"].append(cls(mode))
            elif mode.startswith("budget_"):
                groups["budget_N"].append(cls(mode))
            else:
                groups[mode].append(cls(mode))
        # Every mode has a row of its own in ``replay``, so no curve repeats them.
        return [Ladder(name, rungs, shown=()) for name, rungs in groups.items()]
