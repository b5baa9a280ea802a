"""Which strategy to serve, how many requests to watch, and what has been saved."""

import math

from thinkworth.proxy.deployment import LADDER, RUN_TO_END, Deployment
from thinkworth.proxy.learn_folder import LearnRecord, Totals
from thinkworth.proxy.learning import Observation, Tally
from thinkworth.records import Mode
from thinkworth.scorers.protocol import Scorer
from thinkworth.strategies.live_context import LiveResult
from thinkworth.strategies.load import LONG
from thinkworth.strategies.protocol import Strategy
from thinkworth.thinking.trace import split
from thinkworth.tuning.losses import states_answer

MIN_WATCH_SHARE = 0.03


class ServingPolicy:
    """With a record it serves what has been learned, and otherwise one fixed strategy."""

    def __init__(self, deployment: Deployment, record: LearnRecord | None) -> None:
        self.deployment = deployment
        self.learner = record.learner if record else None
        self.totals = record.totals if record else Totals()
        self._fixed = deployment.first_tally()
        self._strategies = LADDER | {self._fixed.strategy: deployment.loaded.served}

        baseline, requires = deployment.loaded.baseline, deployment.loaded.served.requires
        stops = requires.stops if requires.samples == {Mode.LONG: 1} else None
        self.stops_one_trace = bool(record or (stops and baseline == LONG))
        """Whether a watched request's own trace can show what the strategy would have done."""
        self.baseline = LONG if record else baseline

    @property
    def current(self) -> Tally | None:
        return self.learner.current if self.learner else self._fixed

    @property
    def strategy(self) -> Strategy:
        return self._strategies.get(self.current.strategy if self.current else "", RUN_TO_END)

    @property
    def candidates(self) -> dict[str, Strategy]:
        names = {
            one.strategy for one in (self.learner.candidates if self.learner else [self._fixed])
        }
        return {name: strategy for name, strategy in self._strategies.items() if name in names}

    @property
    def watch_share(self) -> float:
        holdout = self.deployment.holdout
        return (
            self.learner.watch_share(holdout or MIN_WATCH_SHARE) if self.learner else holdout or 0
        )

    @property
    def saved_tokens(self) -> float:
        has_an_estimate = self.learner or self._fixed.baseline_tokens
        return self.totals.saved_tokens if has_an_estimate else math.nan

    def note_reply(self, tally: Tally | None, tokens: int, result: LiveResult | None) -> None:
        """Count a reply by a strategy. There is no result if it was passed through."""
        self.totals.requests += 1
        self.totals.tokens += tokens
        self.totals.stopped += bool(result and result.stopped_at)
        if tally and tally.tokens:
            # What a stopped trace would have cost is never seen. It is inferred from the saving on
            # watched requests, which have no overshoot.
            comparable = tokens - (result.overshoot_tokens if result else 0)
            self.totals.saved_tokens += comparable / (1 - tally.saving) - tokens
        if self.learner and result:
            self.learner.note_reply(overruled=_overrules_its_probe(result, self.deployment.scorer))

    def note_watched(self, reply_tokens: int, extra_tokens: int) -> None:
        self.totals.requests += 1
        self.totals.watched += 1
        self.totals.tokens += reply_tokens + extra_tokens
        self.totals.watching_tokens += extra_tokens
        self.totals.saved_tokens -= extra_tokens
        if self.learner:
            self.learner.note_reply(overruled=False)

    def observe(self, observation: Observation) -> None:
        (self.learner or self._fixed).observe(observation)


def _overrules_its_probe(result: LiveResult, scorer: Scorer) -> bool:
    """Whether the write-up after a stop gave another answer than the probe had."""
    if not (result.probe and result.probe.answer) or result.reply.cut:
        return False
    if result.answer == result.probe.answer:
        return False
    if result.answer:
        return not scorer.same(result.answer, result.probe.answer)
    return not states_answer(split(result.reply).final, result.probe.answer)
