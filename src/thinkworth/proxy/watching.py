"""Examine watched requests after their replies have gone out, with a bound on that extra load."""

import asyncio
import random

from thinkworth.proxy.forwarding import Exchange
from thinkworth.proxy.learning import Outcome
from thinkworth.proxy.metrics import Metrics
from thinkworth.proxy.policy import Observation, Policy
from thinkworth.proxy.solving import Solver, log_failure

MAX_WATCHED = 64
"""While this many watched requests are open or wait to be examined, no other is watched."""


class Watcher:
    def __init__(self, metrics: Metrics, concurrency: int) -> None:
        self._metrics, self._examining = metrics, asyncio.Semaphore(concurrency)
        self._tasks: dict[asyncio.Task[None], None] = {}
        self._unexamined = 0

    def wants(self, policy: Policy) -> bool:
        """Draw whether to watch the next request. Nothing about that request may play a part."""
        return self._unexamined < MAX_WATCHED and random.random() < policy.watch_share

    def watch(self, policy: Policy, solver: Solver) -> asyncio.Event:
        """Begin to watch a request. The caller sets the event once it has ended, in any way."""
        ended, earlier = asyncio.Event(), next(reversed(self._tasks), None)
        self._unexamined += 1
        examining = asyncio.create_task(self._examine(policy, solver, ended))
        task = asyncio.create_task(_observe_in_turn(policy, examining, earlier))
        self._tasks[task] = None
        task.add_done_callback(self._tasks.pop)
        return ended

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()

    async def _examine(
        self, policy: Policy, solver: Solver, ended: asyncio.Event
    ) -> Observation | None:
        try:
            await ended.wait()
            if solver.result is None:  # The client got no answer that could have changed.
                return None
            served, extra = solver.backend.exchange, Exchange()
            solver.backend.exchange = extra
            try:
                async with self._examining:
                    return await policy.examine(solver, solver.result)
            except Exception as error:  # A user's own strategy or scorer may raise anything.
                log_failure("a watched request could not be examined", error)
                unknown = Outcome(changed=True, tokens=served.tokens)
                return Observation(dict.fromkeys(policy.names, unknown), served.tokens)
            finally:
                self._metrics.watched.inc()
                self._metrics.tokens.labels("holdout").inc(extra.tokens)
                policy.note_watching(served.tokens, extra.tokens)
        finally:
            self._unexamined -= 1


async def _observe_in_turn(
    policy: Policy, examining: asyncio.Task[Observation | None], earlier: asyncio.Task[None] | None
) -> None:
    """Count requests in the order in which they began.

    Short traces end first, and their answers change least, so in the order of their ends the first
    few hundred would flatter every strategy.
    """
    restarts = policy.restarts
    observation = await examining
    if earlier:
        await asyncio.wait([earlier])
    if observation and policy.restarts == restarts:
        policy.observe(observation)
