"""Generate the samples that a run wants and does not hold."""

import asyncio
import logging
from collections.abc import Callable, Iterator
from pathlib import Path

from thinkworth.backends.connection import Connection
from thinkworth.backends.pool import Pool, StickySession
from thinkworth.backends.protocol import HaltError, SampleError, ServerCapabilities
from thinkworth.records import Graded, Key, ThinkworthError
from thinkworth.runs import extend
from thinkworth.runs.plan import Plan, PlannedSample
from thinkworth.runs.probing import Probing
from thinkworth.runs.progress import ModeCheck, Progress
from thinkworth.runs.sampler import Sampler
from thinkworth.runs.sent import SentLog
from thinkworth.runs.writer import Writer, writing

log = logging.getLogger(__name__)

Watcher = Callable[[Progress], None]


async def generate(plan: Plan, connection: Connection, out: Path, watch: Watcher) -> bool:
    """Fill the run folder, and return whether it now holds all that the plan wants."""
    with writing(out) as writer:
        extend.add_tasks(writer, plan)
        async with connection.pool() as pool:
            try:
                filler = _Filler(writer, plan, connection, pool, await pool.open())
                return await filler.fill(watch)
            except HaltError as error:
                log.error("stopped: %s", error)
            except OSError as error:
                log.error("stopped: cannot write to %s: %s", out, error.strerror or error)
    return False


class _Filler:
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
        modes = plan.settings(capabilities, writer.manifest.generation)
        extend.add_generation(
            writer, plan.generation(capabilities, modes), same_weights=connection.same_weights
        )
        self._sampler = sampler = Sampler(writer, plan, capabilities, modes)
        self._chains = [tuple(plan.rows)] if plan.solver else sampler.chains(plan.modes)
        self._probing = plan.spacing and Probing(writer, sampler, plan.spacing)
        if plan.solver:
            plan.solver.begin(sampler, self._concurrency)
        self._sent = SentLog(
            writer,
            capabilities,
            modes,
            lambda mode: sampler.request(Key("", "", "", mode, 0), "{problem}", 1),
        )
        self._progress, self._check = Progress(total=0), ModeCheck(capabilities.family, modes)
        self._failed_in_a_row = 0

    async def fill(self, watch: Watcher) -> bool:
        progress = self._progress
        await self._prepare()
        self._writer.save()
        log.info(
            "family %s; %d of %d samples stored",
            self._capabilities.family.name,
            progress.stored,
            progress.total,
        )
        if self._probing:
            everything = (wanted for chain in self._plan.wanted(self._chains) for wanted in chain)
            due = [*filter(self._probing.is_due, everything)]
            progress.unprobed = len(due)
            self._probing.announce(due)
        watch(progress)
        chains = self._plan.wanted(self._chains)
        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(min(self._concurrency, progress.total)):
                    group.create_task(self._work(chains, watch))
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        self._check.finish()
        if progress.reused_tokens or self._probing:
            log.info(
                "generated %d tokens, and reused %d of stored traces",
                progress.new_tokens,
                progress.reused_tokens,
            )
        return progress.stored == progress.total and not progress.unprobed

    async def _prepare(self) -> None:
        """Count what is stored, and refuse what cannot be done before anything is changed."""
        sampler = self._sampler
        longest: dict[
            int, PlannedSample
        ] = {}  # for each cap, the problem that is least likely to fit
        for chain in self._plan.wanted(self._chains):
            for wanted in chain:
                self._progress.total += 1
                if graded := sampler.held(wanted.key):
                    self._progress.count(graded, wanted.spec.policy)
                    continue
                if wanted.key in sampler.stored and not self._capabilities.continues:
                    raise ThinkworthError(
                        "this server cannot continue the replies that the lower cap cut, and new "
                        "ones would bias the sample: use another --out"
                    )
                known = longest.setdefault(wanted.spec.max_tokens, wanted)
                if len(wanted.problem.text) > len(known.problem.text):
                    longest[wanted.spec.max_tokens] = wanted
        lane = StickySession(self._pool)
        for cap, wanted in longest.items():
            key = wanted.key._replace(mode=self._plan.modes[0])
            await lane.describe(sampler.request(key, wanted.problem.text, cap))
        await self._sent.check(lane)

    async def _work(self, chains: Iterator[list[PlannedSample]], watch: Watcher) -> None:
        for chain in chains:
            lane = StickySession(self._pool)
            for wanted in chain:
                graded = self._sampler.held(wanted.key)
                probes = self._probing and self._probing.is_due(wanted)
                if graded and not probes:
                    continue
                try:
                    graded = graded or await self._add(lane, wanted)
                    if self._probing and probes:
                        tokens = await self._probing.probe(lane, wanted, graded)
                        self._progress.new_tokens += tokens
                        self._progress.unprobed -= 1
                except SampleError as error:
                    self._note_failure(wanted, error)
                watch(self._progress)

    async def _add(self, lane: StickySession, wanted: PlannedSample) -> Graded:
        solver = self._plan.solver
        reply = await (solver.solve if solver else self._sampler.make)(lane, wanted)
        for mode in self._plan.modes if solver else [reply.mode]:
            await self._sent.note(lane, mode, self._pool.refused)
        graded = self._sampler.store(reply, wanted)
        self._failed_in_a_row = 0
        self._progress.count(graded, wanted.spec.policy)
        self._progress.new_tokens += (reply.tokens or 0) - reply.reused_tokens
        self._progress.reused_tokens += reply.reused_tokens
        if not solver:
            self._check.count(graded)
        return graded

    def _note_failure(self, wanted: PlannedSample, error: SampleError) -> None:
        if self._sampler.held(wanted.key):
            log.warning("a trace is left without all its probes: %s", error)
        else:
            self._writer.note_failure(wanted.key, str(error))
            self._progress.failed += 1
        self._failed_in_a_row += error.exhausted
        if self._failed_in_a_row > max(16, self._concurrency):
            raise HaltError(f"every request fails: {error}") from None
