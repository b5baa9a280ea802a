"""Connect the learning rule to traffic: probe watched traces, and serve what has passed."""

import logging
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from thinkworth.backends.probing import ProbedTrace
from thinkworth.backends.protocol import checkpoint_change
from thinkworth.proxy.deployment import Deployment
from thinkworth.proxy.learn_folder import LearnRecord, is_learn_folder, read_record
from thinkworth.proxy.learning import Learner, Outcome, Tally
from thinkworth.proxy.metrics import Metrics
from thinkworth.proxy.policy import Observation, Policy
from thinkworth.proxy.solving import Solver
from thinkworth.records import Mode, ThinkworthError, option
from thinkworth.scorers.protocol import Scorer
from thinkworth.strategies.builtin.early_exit import THRESHOLDS, EarlyExit
from thinkworth.strategies.goal import DEFAULT_CHANGED, DEFAULT_CONFIDENCE
from thinkworth.strategies.live_context import LiveResult
from thinkworth.strategies.load import LONG, LoadedStrategy
from thinkworth.strategies.protocol import Strategy
from thinkworth.thinking.trace import split
from thinkworth.tuning.losses import states_answer
from thinkworth.tuning.replay import replay_trace
from thinkworth.tuning.samples import Sample

log = logging.getLogger(__name__)

WATCHING = EarlyExit(loop=True)
"""How a request is served until a candidate has passed, and whenever it is watched."""
LADDER = [EarlyExit(confidence=threshold, loop=True) for threshold in THRESHOLDS]
MIN_WATCH_SHARE = 0.03

_SEED_WEIGHT = 10_000
"""A seed's tuned saving counts for as much as this many watched tokens."""


class LearningPolicy(Policy):
    def __init__(self, deployment: Deployment, metrics: Metrics, record: LearnRecord) -> None:
        super().__init__(deployment, metrics)
        self.record, self.baseline = record, WATCHING
        self._strategies: dict[str, Strategy] = {str(strategy): strategy for strategy in LADDER}
        self._strategies[_seed_name(deployment.loaded)] = deployment.loaded.served
        _apply_settings(record, deployment)
        self._write_ups = self._write_up_tokens = 0

    @property
    def strategy(self) -> Strategy:
        return self._strategies.get(self.record.learner.in_use or "", WATCHING)

    @property
    def names(self) -> list[str]:
        return [tally.strategy for tally in self.record.learner.candidates]

    @property
    def restarts(self) -> int:
        return self.record.learner.restarts

    @property
    def watch_share(self) -> float:
        return self.record.learner.watch_share(self.deployment.holdout or MIN_WATCH_SHARE)

    @property
    def saved_tokens(self) -> float:
        return self.record.totals.saved_tokens

    def note_reply(self, strategy: Strategy, tokens: int, solver: Solver | None) -> None:
        if not (solver and (result := solver.result)):
            return
        learner, totals, before = self.record.learner, self.record.totals, self.strategy
        totals.requests += 1
        totals.tokens += tokens
        totals.stopped += result.stopped_at is not None
        # The seed comes first, since a rung with its settings may have no evidence yet.
        for tally in reversed(learner.candidates):
            if self._strategies.get(tally.strategy) == strategy and tally.saving < 1:
                comparable = tokens - result.overshoot_tokens
                totals.saved_tokens += comparable / (1 - tally.saving) - tokens
                break
        learner.note_reply(overruled=_overrules_its_probe(result, solver.prober.scorer))
        self._log_change(before)

    def note_watching(self, reply_tokens: int, extra_tokens: int) -> None:
        totals = self.record.totals
        totals.requests += 1
        totals.watched += 1
        totals.tokens += reply_tokens + extra_tokens
        totals.watching_tokens += extra_tokens
        totals.saved_tokens -= extra_tokens
        self.record.learner.note_reply(overruled=False)

    def note_weights(self, checkpoints: list[dict[str, str]]) -> None:
        record = self.record
        changed = record.checkpoints and checkpoints and checkpoints != record.checkpoints
        if record.learner.seed and not self.deployment.same_weights:
            tuned_on = self.deployment.settings.checkpoint
            changed = changed or any(checkpoint_change(tuned_on, one) for one in checkpoints)
        if changed:
            _restart(record, "the weights have changed")
        record.checkpoints = checkpoints or record.checkpoints

    async def examine(self, solver: Solver, baseline: LiveResult) -> Observation:
        """Probe the whole trace, and replay every candidate on it as ``tune`` would."""
        reply, tokens = baseline.reply, baseline.reply.tokens or 0
        if baseline.stopped_at:  # It looped, so it had no answer that a candidate could change.
            return Observation(dict.fromkeys(self.names, Outcome(False, tokens)), tokens)
        strategies = {name: one for name, one in self._strategies.items() if name in self.names}
        stops = [strategy.requires.stops for strategy in strategies.values()]
        trace = ProbedTrace(solver.prober, solver.backend, solver.request(Mode.LONG, 0), reply)
        for point in await trace.points(
            transitions=True,
            budgets=sorted({one.budget for one in stops if one and one.budget}),
            loop=False,
            end=baseline.answer is None,
        ):
            if (await trace.probe(point)).failed:
                self._metrics.fallbacks.labels("probe_failed").inc()
                break  # Every candidate that gets this far counts as having changed the answer.
        thinking = trace.transcript.tokens_before(trace.transcript.final_start)
        if not reply.cut:
            self._write_ups += 1
            self._write_up_tokens += tokens - thinking
        sample = Sample(
            key=reply.key,
            read=lambda: reply,
            answer=baseline.answer,
            tokens=tokens,
            thinking=thinking,
            cut=bool(reply.cut),
            probes=trace.probes,
        )
        usual_write_up = self._write_up_tokens / max(1, self._write_ups)
        return await observation_of(sample, strategies, solver.prober.scorer, usual_write_up)

    def observe(self, observation: Observation) -> None:
        learner, before = self.record.learner, self.strategy
        served = observation.outcomes.get(learner.in_use or "")
        if served:
            self._metrics.record_holdout(served, observation.baseline_tokens)
        restarts = learner.restarts
        learner.observe(*observation)
        if learner.restarts > restarts:
            _log_restart(self.record, "the traffic has changed")
        self._log_change(before)

    def _log_change(self, before: Strategy) -> None:
        if self.strategy != before:
            watched = self.record.learner.ladder[0].watched
            log.info("now serving %s, after %d watched requests", self.strategy, watched)


async def observation_of(
    sample: Sample, strategies: Mapping[str, Strategy], scorer: Scorer, usual_write_up: float
) -> Observation:
    replayed = await replay_trace(list(strategies.values()), "", sample, scorer, usual_write_up)
    outcomes = {
        # A change that is unknown is NaN, and counts as one.
        name: Outcome(outcome.changed != 0, outcome.tokens)
        for name, outcome in zip(strategies, replayed, strict=True)
    }
    return Observation(outcomes, round(sample.tokens))


def open_record(folder: Path, deployment: Deployment) -> LearnRecord:
    """Return the folder's record, or a new one."""
    model, tuned = deployment.settings.model, deployment.loaded.record
    if not is_learn_folder(folder):
        goal = (tuned.goal.max_changed if tuned else None) or DEFAULT_CHANGED
        ladder = [Tally(str(strategy)) for strategy in LADDER]
        learner = Learner(max_changed=min(goal, 0.5), confidence=DEFAULT_CONFIDENCE, ladder=ladder)
        return LearnRecord(model=model, conditions=_conditions(deployment), learner=learner)
    record = read_record(folder)
    if record.model != model and not deployment.same_weights:
        raise ThinkworthError(
            f"{folder} has learned about {record.model}, not {model}: name a new folder or, if it "
            f"is the same model, pass {option('same_weights', True)}"
        )
    return record


def _apply_settings(record: LearnRecord, deployment: Deployment) -> None:
    learner, conditions = record.learner, _conditions(deployment)
    names = list(map(str, LADDER))
    if record.conditions != conditions or [tally.strategy for tally in learner.ladder] != names:
        _restart(record, "the scorer, the sampling or the probes have changed")
        learner.ladder, record.conditions = [Tally(name) for name in names], conditions
    if learn := deployment.learn:
        learner.max_changed = learn.max_changed or learner.max_changed
        if learn.confidence and learn.confidence != learner.confidence:
            learner.set_confidence(learn.confidence)
    _seed(record, deployment.loaded)
    learner.choose()


def _conditions(deployment: Deployment) -> dict[str, Any]:
    settings = deployment.settings
    long = settings.modes.get(Mode.LONG)
    conditions = {
        "scorer": deployment.scorer.name,
        "cue": settings.cue,
        "spacing": settings.spacing,
        "sampling": long.sampling if long else None,
    }
    return {name: msgspec.to_builtins(value) for name, value in conditions.items()}


def _seed_name(loaded: LoadedStrategy) -> str:
    return f"{loaded.served} (tuned)"


def _seed(record: LearnRecord, loaded: LoadedStrategy) -> None:
    """Start from a tuned strategy, if its promise covers the goal and it has not failed here."""
    learner, name = record.learner, _seed_name(loaded)
    if record.seeded_with == name and loaded.record:
        return
    learner.seed = None
    if not loaded.record:
        return
    figures, stops = loaded.record.figures, loaded.served.requires.stops
    is_early_exit = stops and not stops.close and loaded.baseline == LONG
    changed = figures.get("changed")
    if not is_early_exit or (math.inf if changed is None else changed) > learner.max_changed:
        log.warning(
            "%s is not an early exit with the usual reply that was shown to change at most %g%% "
            "of the answers, so learning takes only its settings, and starts by watching",
            *(loaded.name, learner.max_changed * 100),
        )
        return
    tokens = (1 - figures["saved"]) * _SEED_WEIGHT
    learner.seed = Tally(name, tokens=tokens, baseline_tokens=_SEED_WEIGHT)
    record.seeded_with = name


def _restart(record: LearnRecord, reason: str) -> None:
    record.learner.restart()
    _log_restart(record, reason)


def _log_restart(record: LearnRecord, reason: str) -> None:
    log.warning("%s, so learning starts again (restart %d)", reason, record.learner.restarts)


def _overrules_its_probe(result: LiveResult, scorer: Scorer) -> bool:
    """Whether the write-up after a stop gave another answer than the probe had."""
    if not (result.probe and result.probe.answer) or result.reply.cut:
        return False
    if result.answer:
        return not scorer.same(result.answer, result.probe.answer)
    return not states_answer(split(result.reply).final, result.probe.answer)
