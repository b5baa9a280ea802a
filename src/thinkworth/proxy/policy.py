"""Which strategy to serve, how many requests to watch, and what the watched ones show."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from thinkworth.proxy.deployment import Deployment
from thinkworth.proxy.learning import Outcome, Tally
from thinkworth.proxy.metrics import Metrics
from thinkworth.proxy.solving import Solver
from thinkworth.strategies.live_context import LiveResult
from thinkworth.strategies.protocol import Strategy


class Observation(NamedTuple):
    """What each of some strategies would have made of a watched request, by their names."""

    outcomes: Mapping[str, Outcome]
    baseline_tokens: int


class Policy:
    """Serves one strategy, and holds a fixed share of the requests out to compare it with."""

    def __init__(self, deployment: Deployment, metrics: Metrics) -> None:
        self.deployment, self._metrics = deployment, metrics
        self.baseline = deployment.loaded.baseline
        self._held_out = Tally(str(deployment.loaded.served))
        self._generated = self._comparable = self._watching = 0

    @property
    def strategy(self) -> Strategy:
        return self.deployment.loaded.served

    @property
    def names(self) -> list[str]:
        """The names of the strategies that a watched request is examined for."""
        return [self._held_out.strategy]

    @property
    def restarts(self) -> int:
        """How often the evidence has been discarded."""
        return 0

    @property
    def watch_share(self) -> float:
        return self.deployment.holdout or 0

    @property
    def saved_tokens(self) -> float:
        """What a stopped trace would have cost is never seen, so it is inferred."""
        record = self.deployment.loaded.record
        saving = record.figures.get("saved") if record else None
        if self._held_out.watched:
            saving = self._held_out.saving
        if saving is None or saving >= 1:
            return math.nan
        return float(self._comparable / (1 - saving) - self._generated - self._watching)

    def note_reply(self, strategy: Strategy, tokens: int, solver: Solver | None) -> None:
        """Count a reply by the strategy. There is no solver if it was passed through."""
        stops, record = strategy.requires.stops, self.deployment.loaded.record
        # Tuning counted a bare answer, so it says nothing of what a worked reply has saved.
        if record and stops and stops.close and solver and not solver.chat.asks_for_a_box:
            return
        self._generated += tokens
        self._comparable += tokens
        if solver and solver.result:
            self._comparable -= solver.result.overshoot_tokens

    def note_watching(self, reply_tokens: int, extra_tokens: int) -> None:
        self._watching += extra_tokens

    def note_weights(self, checkpoints: list[dict[str, str]]) -> None:
        """A fixed strategy has no evidence that other weights would outdate."""

    async def examine(self, solver: Solver, baseline: LiveResult) -> Observation:
        """Apply the strategy to the replies that a watched request has drawn."""
        own = await solver.solve(self.strategy, lambda field, text: None)
        if own.failed_probes:
            self._metrics.fallbacks.labels("probe_failed").inc(own.failed_probes)
        if own.answer and baseline.answer:
            is_same = solver.prober.scorer.same(own.answer, baseline.answer)
        else:
            is_same = own.reply.text == baseline.reply.text
        changed = own.failed_probes > 0 or not is_same
        outcome = Outcome(changed, own.tokens or 0)
        return Observation({self._held_out.strategy: outcome}, baseline.tokens or 0)

    def observe(self, observation: Observation) -> None:
        outcome = observation.outcomes[self._held_out.strategy]
        self._held_out.add(outcome, observation.baseline_tokens)
        self._metrics.record_holdout(outcome, observation.baseline_tokens)
