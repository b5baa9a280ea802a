"""One reply, in the mode that a switcher picks from the problem's text."""

import asyncio
import math
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from msgspec.structs import replace

from thinkworth.errors import ThinkworthError
from thinkworth.records import Mode
from thinkworth.strategies.protocol import (
    Candidate,
    Ladder,
    Requirements,
    Route,
    RunFacts,
    Strategy,
    StrategyContext,
)

if TYPE_CHECKING:
    from thinkworth.switcher.fitting import Fit
    from thinkworth.switcher.switcher import Switcher

SUBFOLDER = "switcher"
"""Where a tuned folder keeps its switcher."""


class Switched(Strategy, frozen=True):
    name = "switcher"
    spelling = "a folder from train"

    switcher: "Switcher"
    threshold: float
    score: Callable[[str], float]
    """This is ``switcher.score``, except that tuning gives validation problems held-out scores."""

    async def __call__(self, context: StrategyContext) -> Candidate:
        if self.routes_slowly:
            route = await asyncio.to_thread(self.route, context.problem)
        else:
            route = self.route(context.problem)
        return await context.reply(route.mode, final=True)

    def __str__(self) -> str:
        return self.name

    @property
    def description(self) -> str:
        return "Let a switcher decide, from each problem's text, whether to think."

    @property
    def requires(self) -> Requirements:
        return Requirements({mode.value: 1 for mode in Mode}, problem_text=True)

    def route(self, problem: str) -> Route:
        score = self.score(problem)
        return Route("long" if score >= self.threshold else "short", score)

    @property
    def routes_slowly(self) -> bool:
        return self.switcher.uses_a_model

    def with_threshold(self, threshold: float) -> Self:
        if math.isnan(threshold):
            raise ThinkworthError("the threshold must be a number")
        return replace(self, threshold=threshold)

    @property
    def identity(self) -> dict[str, Any]:
        return {"digest": self.switcher.digest, "threshold": self.threshold}

    def settings(self) -> dict[str, Any]:
        return {"threshold": self.threshold}

    def save_fitted_part(self, folder: Path) -> None:
        self.switcher.threshold = self.threshold
        self.switcher.save(folder / SUBFOLDER)

    @classmethod
    def restore(cls, settings: dict[str, Any], folder: Path) -> Self:
        from thinkworth.switcher.switcher import Switcher

        return cls.of(Switcher.load(folder / SUBFOLDER))

    @classmethod
    def of(cls, switcher: "Switcher") -> Self:
        return cls(switcher, switcher.threshold, switcher.score)

    @classmethod
    def ladders(cls, run: RunFacts) -> list[Ladder]:
        from thinkworth.switcher import fitting

        if run.pairs is None or not fitting.has_enough(run.pairs):
            return []
        fit = fitting.fit(run.pairs)
        return [cls.ladder(fit, cache(fit.switcher.score))]

    @classmethod
    def ladder(cls, fit: "Fit", score_others: Callable[[str], float]) -> Ladder:
        """Raise the threshold, from a few problems in short mode to all of them.

        The validation problems keep the scores that they got while they were held out.
        """
        held_out = dict(zip(fit.validation.text, fit.scores.tolist(), strict=True))

        def score(problem: str) -> float:
            return held_out[problem] if problem in held_out else score_others(problem)

        return Ladder(cls.name, [cls(fit.switcher, value, score) for value in fit.thresholds()])
