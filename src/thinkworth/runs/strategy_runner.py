"""Run a strategy live. The whole replies that it draws are stored under their own modes."""

import asyncio
import time

from msgspec.structs import replace

from thinkworth.backends.growing_reply import Reader
from thinkworth.backends.prober import Prober
from thinkworth.backends.protocol import Generator, Request, ServerCapabilities
from thinkworth.records import Key, Probe, Reply, WriteUp
from thinkworth.runs.plan import PlannedSample
from thinkworth.runs.probes import ProbeLine, TraceProbes
from thinkworth.runs.progress import Progress
from thinkworth.runs.sampler import Sampler
from thinkworth.runs.writer import Writer
from thinkworth.scorers.protocol import Scorer
from thinkworth.scorers.replies import grade_reply
from thinkworth.strategies.held_trace import HeldReply
from thinkworth.strategies.live_context import LiveContext, Samples, check_server
from thinkworth.strategies.protocol import Strategy


class StrategyRunner:
    def __init__(
        self,
        strategy: Strategy,
        writer: Writer,
        sampler: Sampler,
        prober: Prober,
        probed: dict[Key, TraceProbes],
        concurrency: int,
    ) -> None:
        self.strategy, self.sampler = strategy, sampler
        self.open_requests = asyncio.Semaphore(concurrency)
        """A vote asks for many replies at once, and the run's concurrency holds for them too."""
        self._writer, self._prober, self._probed = writer, prober, probed

    async def check_server(self, backend: Generator, request: Request) -> None:
        await check_server(self.strategy, self._prober, backend, request)

    async def make(self, backend: Generator, sample: PlannedSample, progress: Progress) -> Reply:
        """Return the strategy's reply, with all that was spent on it as its own tokens."""
        start = time.monotonic()
        context = LiveContext(
            self.strategy,
            sample.problem.text,
            backend,
            self._prober,
            _RunSamples(self, sample),
            sample=sample.key.sample,
        )
        result = await context.solve()
        own, ledger = result.reply, context.ledger
        progress.failed_probes += result.failed_probes
        thinking_tokens = None
        if own.tokens and result.tokens and own.reasoning_tokens is not None:
            thinking_tokens = result.tokens - (own.tokens - own.reasoning_tokens)
        return replace(
            own,
            mode=sample.key.mode,
            sample=sample.key.sample,
            tokens=result.tokens,
            reasoning_tokens=thinking_tokens,
            prompt_tokens=ledger.prompt_tokens,
            cached_tokens=ledger.cached_tokens,
            seconds=round(time.monotonic() - start, 3),
            reused_tokens=ledger.reused_tokens,
            probe_tokens=result.probe_tokens,
            overshoot_tokens=result.overshoot_tokens,
        )

    def held(self, key: Key) -> HeldReply | None:
        if (graded := self.sampler.held(key)) is None:
            return None
        probed, stored_spacing = self._probed.get(key, TraceProbes()), self._writer.manifest.spacing
        # Probes of another spacing stand at other points, and may have been read in another way.
        settings = self._prober.spacing.transition_settings
        is_alike = stored_spacing and stored_spacing.transition_settings == settings

        def keep(new: Probe | WriteUp) -> None:
            if isinstance(new, WriteUp):
                self._writer.append_probes(ProbeLine(key, write_ups=[new]))
            elif is_alike:
                self._writer.append_probes(ProbeLine(key, [new]))

        probes = probed.probes if is_alike else []
        return HeldReply(self.sampler.read(graded), probes, probed.write_ups, keep)


class _RunSamples(Samples):
    def __init__(self, runner: StrategyRunner, sample: PlannedSample) -> None:
        super().__init__(self._request_of)
        self._runner, self._sample = runner, sample

    def held(self, mode: str, number: int) -> HeldReply | None:
        return self._runner.held(self._key(mode, number))

    async def generate(
        self,
        backend: Generator,
        capabilities: ServerCapabilities,
        mode: str,
        number: int,
        reader: Reader | None,
    ) -> Reply:
        sampler = self._runner.sampler
        async with self._runner.open_requests:
            reply = await sampler.make(backend, self._sample._replace(key=self._key(mode, number)))
        sampler.store(reply)
        return reply

    def answer(self, reply: Reply, scorer: Scorer) -> str | None:
        """Read the answer as the report will, since a problem's options may be needed for that."""
        graded = grade_reply(reply, self._sample.problem, scorer)
        return graded.verdict(self._sample.spec.policy).answer

    def _request_of(self, mode: str, number: int) -> Request:
        _, problem, spec = self._sample
        return self._runner.sampler.request(self._key(mode, number), problem, spec.max_tokens)

    def _key(self, mode: str, number: int) -> Key:
        return self._sample.key._replace(mode=mode, sample=number)
