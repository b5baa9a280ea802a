"""Generate the samples that a run wants and does not hold."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from thinkworth.backends.connection import Connection
from thinkworth.backends.pool import Pool, StickySession
from thinkworth.backends.prober import Prober
from thinkworth.backends.protocol import HaltError, SampleError, ServerCapabilities
from thinkworth.errors import ThinkworthError, option
from thinkworth.records import Graded, Key, Mode, Problem
from thinkworth.runs import extend
from thinkworth.runs.plan import Plan, PlannedSample
from thinkworth.runs.probes import read_probes
from thinkworth.runs.probing import Probing
from thinkworth.runs.progress import ModeCheck, Progress
from thinkworth.runs.sampler import Sampler
from thinkworth.runs.sent import SentLog
from thinkworth.runs.writer import Writer, writing

if TYPE_CHECKING:
    from thinkworth.runs.strategy_runner import StrategyRunner

log = logging.getLogger(__name__)

Watcher = Callable[[Progress], None]

_EASY_PROBLEM = Problem("", "What is 17 + 26?", None)
_MIN_FAILURES_TO_HALT = 16


async def generate(plan: Plan, connection: Connection, out: Path, watch: Watcher) -> bool:
    """Fill the run folder, and return whether it now holds all that the plan wants."""
    with writing(out, plan.scorer) as writer:
        extend.add_tasks(writer, plan)
        async with connection.pool() as pool:
            try:
                job = _Job(writer, plan, connection, pool, await pool.open())
                return await job.run(watch)
            except HaltError as error:
                log.error("stopped: %s", error)
            except OSError as error:
                log.error("stopped: cannot write to %s: %s", out, error.strerror or error)
    return False


class _Job:
    def __init__(
        self,
        writer: Writer,
        plan: Plan,
        connection: Connection,
        pool: Pool,
        capabilities: ServerCapabilities,
    ) -> None:
        self._writer, self._plan, self._pool, self._capabilities = writer, plan, pool, capabilities
        self._concurrency = connection.concurrency or capabilities.capacity
        same_weights = connection.same_weights
        offered = plan.offered_modes(capabilities, writer.manifest.generation)
        self._modes = plan.settings(offered, capabilities.checkpoint, same_weights=same_weights)
        generation = plan.generation(capabilities, self._modes)
        extend.add_generation(writer, generation, same_weights=same_weights)

        self._sampler = sampler = Sampler(writer, plan, capabilities, self._modes)
        self._prober = prober = Prober(capabilities, plan.spacing, plan.scorer)
        probed = read_probes(writer.path) if plan.probes or plan.strategy_row else {}
        self._probing = Probing(writer, sampler, prober, probed) if plan.probes else None
        self._chains = sampler.chains(plan.mode_rows)
        self._runner: StrategyRunner | None = None
        if plan.strategy and plan.strategy_row:
            from thinkworth.runs import strategy_runner

            self._runner = strategy_runner.StrategyRunner(
                plan.strategy.strategy, writer, sampler, prober, probed, self._concurrency
            )
            # The strategy goes first, so that it finds no reply to reuse and its seconds are real.
            self._chains = [(plan.strategy_row, *(row for chain in self._chains for row in chain))]
        self._sent = SentLog(writer, sampler, self._modes)
        self._progress = Progress(total=0)
        self._mode_check = ModeCheck(capabilities.family, self._modes)
        self._missing: set[Key] = set()
        self._locks: defaultdict[tuple[str, str], asyncio.Lock] = defaultdict(asyncio.Lock)
        self._failed_in_a_row = 0

    async def run(self, watch: Watcher) -> bool:
        progress = self._progress
        await self._prepare()
        watch(progress)
        chains = self._plan.samples(self._chains)
        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(min(self._concurrency, progress.total)):
                    group.create_task(self._work(chains, watch))
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        self._log_totals()
        return progress.stored == progress.total and not progress.unprobed

    async def _prepare(self) -> None:
        """Count what is stored, and refuse what cannot be done before the folder is changed."""
        progress = self._progress
        missing = self._count_stored()
        if self._runner and self._plan.mode_rows:
            self._missing = {sample.key for sample in missing}
        unprobed = [*filter(self._probing.is_due, self._samples())] if self._probing else []
        progress.unprobed = len(unprobed)
        await self._check_requests(missing)
        try:
            await self._check_server(missing, probes=bool(unprobed))
        except SampleError as error:
            raise HaltError(f"the server did not continue a trace: {error}") from None
        self._writer.save()
        family = self._capabilities.family.name
        log.info("family %s; %d of %d samples stored", family, progress.stored, progress.total)
        if self._probing:
            self._probing.announce(unprobed)

    def _samples(self) -> Iterator[PlannedSample]:
        return (sample for chain in self._plan.samples(self._chains) for sample in chain)

    def _count_stored(self) -> list[PlannedSample]:
        """Count the stored samples in the progress, and return the others."""
        missing = []
        for sample in self._samples():
            self._progress.total += 1
            if graded := self._sampler.held(sample.key):
                self._progress.count(graded, sample.problem, sample.spec.policy)
            else:
                missing.append(sample)
        return missing

    async def _check_requests(self, missing: list[PlannedSample]) -> None:
        """Refuse a cap that does not fit the context, and modes that cannot be told apart."""
        longest: dict[int, PlannedSample] = {}
        for sample in missing:
            known = longest.setdefault(sample.spec.max_tokens, sample)
            if len(sample.problem.text) > len(known.problem.text):
                longest[sample.spec.max_tokens] = sample
        session, mode = StickySession(self._pool), self._plan.modes_asked[0]
        for cap, (key, problem, _) in longest.items():
            await session.describe(self._sampler.request(key._replace(mode=mode), problem, cap))
        await self._sent.check(session)

    async def _check_server(self, missing: list[PlannedSample], *, probes: bool) -> None:
        """Make sure that the server can continue and probe a trace, before one is paid for."""
        raises_cap = any(sample.key in self._sampler.stored for sample in missing)
        if raises_cap and not self._capabilities.continues:
            raise ThinkworthError(
                "this server cannot continue the replies that the lower cap cut, and new ones "
                f"would bias the sample: use another {option('out')}"
            )
        mode = Mode.LONG.value if Mode.LONG in self._modes else self._plan.modes_asked[0]
        request = self._sampler.request(Key("", "", "", mode, 0), _EASY_PROBLEM, 1)
        session = StickySession(self._pool)
        has_budget = any(mode.budget for mode in self._modes.values())
        if self._runner and not all(map(self._has_probed_trace, missing)):
            await self._runner.check_server(session, request)
        if probes or (self._capabilities.continues and (raises_cap or (missing and has_budget))):
            needs_confidence = probes and self._plan.spacing.max_probes != 0
            await self._prober.check(session, request, needs_confidence=needs_confidence)

    def _has_probed_trace(self, sample: PlannedSample) -> bool:
        """The server was checked when such a trace was probed."""
        long = sample.key._replace(mode=Mode.LONG.value)
        is_probed = self._writer.manifest.spacing is not None
        return is_probed and self._capabilities.continues and long in self._sampler.stored

    async def _work(self, chains: Iterator[list[PlannedSample]], watch: Watcher) -> None:
        shares_samples = self._runner and self._plan.mode_rows
        for chain in chains:
            if shares_samples:  # A strategy may draw a sample that another chain would generate.
                async with self._locks[chain[0].key.task, chain[0].key.problem]:
                    await self._fill_chain(chain, watch)
            else:
                await self._fill_chain(chain, watch)

    async def _fill_chain(self, chain: list[PlannedSample], watch: Watcher) -> None:
        session = StickySession(self._pool)
        for sample in chain:
            graded = self._sampler.held(sample.key)
            needs_probes = self._probing and self._probing.is_due(sample)
            if graded and sample.key in self._missing:  # The strategy has just drawn it.
                self._progress.count(graded, sample.problem, sample.spec.policy)
            if graded and not needs_probes:
                continue
            try:
                graded = graded or await self._add(session, sample)
                if self._probing and needs_probes:
                    await self._probing.probe(session, sample, graded, self._progress)
            except SampleError as error:
                self._note_failure(sample, error)
            watch(self._progress)

    async def _add(self, session: StickySession, sample: PlannedSample) -> Graded:
        progress = self._progress
        if self._runner and sample.key.mode == self._plan.strategy_row:
            reply = await self._runner.make(session, sample, progress)
            modes = list(self._runner.strategy.requires.samples)
        else:
            reply = await self._sampler.make(session, sample)
            modes = [reply.mode]
        for mode in modes:
            await self._sent.note(session, mode, self._pool.refused)
        graded = self._sampler.store(reply)
        self._failed_in_a_row = 0
        progress.count(graded, sample.problem, sample.spec.policy)
        progress.new_tokens += (reply.tokens or 0) - reply.reused_tokens
        progress.reused_tokens += reply.reused_tokens
        if reply.mode in self._modes:
            self._mode_check.count(graded)
        return graded

    def _note_failure(self, sample: PlannedSample, error: SampleError) -> None:
        if self._sampler.held(sample.key):
            log.warning("a trace is left without all its probes: %s", error)
        else:
            if sample.key in self._sampler.stored:  # A report names only why samples are missing.
                log.warning("a reply is left cut at the lower cap: %s", error)
            self._writer.note_failure(sample.key, str(error))
            self._progress.failed += 1
        self._failed_in_a_row += error.exhausted
        if self._failed_in_a_row > max(_MIN_FAILURES_TO_HALT, self._concurrency):
            raise HaltError(f"every request fails: {error}") from None

    def _log_totals(self) -> None:
        progress = self._progress
        self._mode_check.finish()
        if progress.reused_tokens or self._probing:
            log.info(
                "generated %d tokens, and reused %d of stored traces",
                progress.new_tokens,
                progress.reused_tokens,
            )
        if progress.failed_probes:
            log.warning(
                "%d probes failed, as they do past the context or without sound log-probabilities. "
                "Stored ones count against a strategy, and %s asks them again",
                progress.failed_probes,
                option("probes", True),
            )
