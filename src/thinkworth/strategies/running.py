"""A strategy in a run. The whole replies that it draws are stored under their own modes."""

import asyncio
from collections.abc import Sequence

from msgspec.structs import asdict, replace

from thinkworth.backends.continuation import Show
from thinkworth.backends.prober import Prober
from thinkworth.backends.protocol import Generator, Request
from thinkworth.records import Key, Probe, Reply
from thinkworth.runs.plan import PlannedSample
from thinkworth.runs.probes import Probed, read_probes
from thinkworth.runs.sampler import Sampler
from thinkworth.strategies.early_exit import EarlyExit
from thinkworth.strategies.live import LiveAsk, Taken, check_capabilities
from thinkworth.strategies.named import Named
from thinkworth.thinking.probing import Spacing


class RunSolver:
    sampler: Sampler
    prober: Prober
    probed: dict[Key, Probed]
    room: asyncio.Semaphore
    """A vote asks for many replies at once, and the run's concurrency holds for them too."""

    def __init__(self, named: Named, spacing: Spacing) -> None:
        self._strategy, self._spacing = named.strategy, spacing
        self.name, self.identity = named.row_name, dict(named.identity)
        if isinstance(named.strategy, EarlyExit) and named.strategy.confidence is not None:
            self.identity["spacing"] = {name: asdict(spacing)[name] for name in ("gap", "most")}

    def begin(self, sampler: Sampler, concurrency: int) -> None:
        check_capabilities(self._strategy, sampler.capabilities)
        self.sampler, self.prober = sampler, Prober(sampler.capabilities, self._spacing)
        self.probed, self.room = read_probes(sampler.folder), asyncio.Semaphore(concurrency)

    async def solve(self, backend: Generator, wanted: PlannedSample) -> Reply:
        samples = _RunSamples(self, backend, wanted)
        ask = LiveAsk(wanted.problem.text, samples, backend, self.prober, None)
        solved = await ask.solve(self._strategy, wanted.key.sample)
        return replace(solved.reply, mode=self.name, sample=wanted.key.sample)


class _RunSamples:
    def __init__(self, solver: RunSolver, backend: Generator, wanted: PlannedSample) -> None:
        self._solver, self._sampler = solver, solver.sampler
        self._backend, self._wanted = backend, wanted

    def request(self, mode: str, number: int) -> Request:
        key, problem, spec = self._part(mode, number)
        return self._sampler.request(key, problem.text, spec.max_tokens)

    def held(self, mode: str, number: int) -> tuple[Reply, Sequence[Probe]] | None:
        key = self._part(mode, number).key
        if not (graded := self._sampler.held(key)):
            return None
        return self._sampler.read(graded), self._solver.probed.get(key, Probed()).probes

    async def take(self, mode: str, number: int, show: Show | None) -> Taken:
        part = self._part(mode, number)
        if graded := self._sampler.held(part.key):
            return Taken(self._sampler.read(graded), graded.verdict(part.spec.policy).answer, False)
        async with self._solver.room:
            reply = await self._sampler.make(self._backend, part)
        return Taken(reply, self._sampler.store(reply, part).verdict(part.spec.policy).answer, True)

    def _part(self, mode: str, number: int) -> PlannedSample:
        return self._wanted._replace(key=self._wanted.key._replace(mode=mode, sample=number))
