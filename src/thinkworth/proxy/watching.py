"""Examine watched requests after their replies have gone out, with a bound on that extra load."""

import asyncio
import random
from collections.abc import Mapping

from thinkworth.backends.prober import ProbedTrace
from thinkworth.proxy.errors import log_failure
from thinkworth.proxy.learning import Observation, Outcome
from thinkworth.proxy.metrics import Exchange, Metrics
from thinkworth.proxy.policy import ServingPolicy
from thinkworth.proxy.solving import Solver
from thinkworth.records import Mode
from thinkworth.scorers.protocol import Scorer
from thinkworth.strategies.live_context import LiveResult
from thinkworth.strategies.protocol import Strategy
from thinkworth.tuning.replay import replay_trace
from thinkworth.tuning.samples import Sample

MAX_WATCHED = 64
"""While this many watched requests are open or wait to be examined, no other is watched."""


class Watcher:
    def __init__(self, metrics: Metrics, concurrency: int) -> None:
        self._metrics, self._examining = metrics, asyncio.Semaphore(concurrency)
        self._tasks: list[asyncio.Task[None]] = []
        self._unexamined = 0
        self._usual_write_up = 0.0
        """The tokens of recent write-ups, which stand in for those of a trace that was cut."""

    def wants(self, policy: ServingPolicy) -> bool:
        """Draw whether to watch the next request. Nothing about that request may play a part."""
        return self._unexamined < MAX_WATCHED and random.random() < policy.watch_share

    def watch(self, policy: ServingPolicy, solver: Solver) -> None:
        self._unexamined += 1
        examining = asyncio.create_task(self._examine(policy, solver))
        task = asyncio.create_task(self._observe_in_turn(policy, examining, self._tasks[-1:]))
        self._tasks.append(task)
        task.add_done_callback(self._tasks.remove)

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()

    async def _observe_in_turn(
        self,
        policy: ServingPolicy,
        examining: asyncio.Task[Observation | None],
        earlier: list[asyncio.Task[None]],
    ) -> None:
        """Count requests in the order in which they began.

        Short traces end first, and their answers change least, so in the order of their ends the
        first few hundred would flatter every strategy.
        """
        restarts = policy.learner and policy.learner.restarts
        observation = await examining
        await asyncio.gather(*earlier, return_exceptions=True)
        if observation and restarts == (policy.learner and policy.learner.restarts):
            if policy.current and (outcome := observation.outcomes.get(policy.current.strategy)):
                self._metrics.record_holdout(outcome, observation.baseline_tokens)
            policy.observe(observation)

    async def _examine(self, policy: ServingPolicy, solver: Solver) -> Observation | None:
        await solver.ended.wait()
        if not (baseline := solver.result):  # The client got no answer that could have changed.
            self._unexamined -= 1
            return None
        served, extra = solver.backend.exchange, Exchange()
        solver.backend.exchange = extra
        compare = self._probe if policy.stops_one_trace else _solve_again
        try:
            async with self._examining:
                return await compare(solver, baseline, policy.candidates)
        except Exception as error:  # A user's own strategy or scorer may raise anything.
            log_failure("a watched request could not be examined", error)
            return _alike(policy.candidates, served.tokens, changed=True)
        finally:
            self._unexamined -= 1
            self._metrics.watched.inc()
            self._metrics.tokens.labels("holdout").inc(extra.tokens)
            policy.note_watched(served.tokens, extra.tokens)

    async def _probe(
        self, solver: Solver, baseline: LiveResult, strategies: Mapping[str, Strategy]
    ) -> Observation:
        """Probe the whole trace, and replay each strategy on it as ``tune`` would."""
        reply, tokens = baseline.reply, baseline.reply.tokens or 0
        if baseline.stopped_at:  # It looped, so it had no answer of its own to change.
            return _alike(strategies, tokens, changed=False)
        stops = [one.requires.stops for one in strategies.values() if one.requires.stops]
        request = solver.samples.request(Mode.LONG, 0)
        trace = ProbedTrace(solver.prober, solver.backend, request, reply)
        for point in await trace.points(
            transitions=any(one.transitions for one in stops),
            budgets=sorted({one.budget for one in stops if one.budget}),
            loop=False,
            end=baseline.answer is None,
        ):
            if (await trace.probe(point)).failed:
                self._metrics.fallbacks.labels("probe_failed").inc()
                break  # Each strategy that gets this far counts as having changed the answer.
        thinking = trace.transcript.tokens_before(trace.transcript.final_start)
        if not reply.cut:
            weight = 0.1 if self._usual_write_up else 1
            self._usual_write_up += weight * (tokens - thinking - self._usual_write_up)
        sample = Sample(
            key=reply.key,
            read=lambda: reply,
            answer=baseline.answer,
            tokens=tokens,
            thinking=thinking,
            cut=bool(reply.cut),
            probes=trace.probes,
        )
        question, scorer = solver.chat.question, solver.prober.scorer
        return await replay(strategies, question, sample, scorer, self._usual_write_up)


async def replay(
    strategies: Mapping[str, Strategy],
    question: str,
    sample: Sample,
    scorer: Scorer,
    usual_write_up: float,
) -> Observation:
    replayed = await replay_trace([*strategies.values()], question, sample, scorer, usual_write_up)
    # A change that is unknown is NaN, and counts as one.
    outcomes = [Outcome(outcome.changed != 0, outcome.tokens) for outcome in replayed]
    return Observation(dict(zip(strategies, outcomes, strict=True)), sample.tokens)


async def _solve_again(
    solver: Solver, baseline: LiveResult, strategies: Mapping[str, Strategy]
) -> Observation:
    """Apply a strategy that draws whole replies. It takes those of the baseline first."""
    ((name, strategy),) = strategies.items()
    own = await solver.solve(strategy, show=lambda field, text: None)
    if own.answer and baseline.answer:
        is_same = solver.prober.scorer.same(own.answer, baseline.answer)
    else:
        is_same = own.reply.text == baseline.reply.text
    outcome = Outcome(own.failed_probes > 0 or not is_same, own.tokens or 0)
    return Observation({name: outcome}, baseline.tokens or 0)


def _alike(strategies: Mapping[str, Strategy], tokens: int, *, changed: bool) -> Observation:
    return Observation(dict.fromkeys(strategies, Outcome(changed, tokens)), tokens)
