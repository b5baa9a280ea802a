"""Probe the long traces of a run, new or stored."""

import logging
from collections.abc import Sequence

from thinkworth.backends.prober import ProbedTrace, Prober
from thinkworth.backends.protocol import Generator, SampleError
from thinkworth.errors import ThinkworthError, option
from thinkworth.records import Graded, Key, Mode, Policy
from thinkworth.runs.plan import PlannedSample
from thinkworth.runs.probes import ProbeLine, TraceProbes
from thinkworth.runs.progress import Progress
from thinkworth.runs.sampler import Sampler
from thinkworth.runs.writer import Writer
from thinkworth.thinking.stop_points import PointFinder
from thinkworth.thinking.transcript import Transcript

log = logging.getLogger(__name__)

_TRACES_READ = 200
_TYPICAL_TRACE_TOKENS, _TOKENS_PER_TRANSITION = 5000, 300
"""These are about the means in recorded traces of Qwen3 and R1."""


class Probing:
    def __init__(
        self, writer: Writer, sampler: Sampler, prober: Prober, probed: dict[Key, TraceProbes]
    ) -> None:
        capabilities, spacing, old = sampler.capabilities, prober.spacing, writer.manifest.spacing
        if not (capabilities.continues and capabilities.family.thinks):
            raise ThinkworthError(
                f"{option('probes')} needs a model that thinks, on a server that can continue a "
                "trace"
            )
        if old and old.transition_settings != spacing.transition_settings:
            limit = "no limit" if old.max_probes is None else option("max_probes", old.max_probes)
            raise ThinkworthError(
                f"the run in {writer.path} was probed with {option('probe_gap', old.gap)} and "
                f"{limit}: leave those options out, or use another {option('out')}"
            )
        writer.manifest.spacing = spacing
        self._writer, self._sampler, self._prober, self._probed = writer, sampler, prober, probed

    def is_due(self, sample: PlannedSample) -> bool:
        if sample.key.mode != Mode.LONG:
            return False
        graded, probed = self._sampler.held(sample.key), self._probed.get(sample.key)
        if not (graded and probed and probed.is_complete(graded)):
            return True
        has_failures = any(probe.failed for probe in probed.probes)
        return has_failures or probed.every != self._prober.spacing.every

    def announce(self, due: Sequence[PlannedSample]) -> None:
        """Say about how many probes are to come. Stored traces show what to expect of new ones."""
        spacing = self._prober.spacing
        stored = [graded for sample in due if (graded := self._sampler.held(sample.key))]
        if some := stored[:: 1 + len(stored) // _TRACES_READ]:
            traces = (self._probed.get(sample.key, TraceProbes()) for sample in due)
            done = sum(not probe.failed for trace in traces for probe in trace.probes)
            count = max(0, round(sum(map(self._count_points, some)) / len(some) * len(due)) - done)
            log.info("about %s probes to go, on %d traces", f"{count:,}", len(due))
        elif due:
            tokens = min(_TYPICAL_TRACE_TOKENS, *(sample.spec.max_tokens for sample in due))
            transitions = tokens // _TOKENS_PER_TRANSITION
            if spacing.max_probes is not None:
                transitions = min(transitions, spacing.max_probes)
            log.info(
                "about %s probes to go, if the %d traces have %d tokens each",
                f"{(tokens // spacing.every + transitions) * len(due):,}",
                len(due),
                tokens,
            )

    async def probe(
        self, backend: Generator, sample: PlannedSample, graded: Graded, progress: Progress
    ) -> None:
        """Ask the probes that a trace lacks, and store each as it comes."""
        key, cap, every = sample.key, sample.spec.max_tokens, self._prober.spacing.every
        reply, probed = self._sampler.read(graded), self._probed.setdefault(key, TraceProbes())
        request = self._sampler.request(key, sample.problem, cap)
        trace = ProbedTrace(self._prober, backend, request, reply, probed.probes)
        if (reply.reasoning_tokens or 0) > 2 and not trace.transcript.end:
            raise SampleError("the server withheld the trace, so it cannot be probed")
        points = await trace.points(
            transitions=True,
            budgets=range(every, cap + 1, every),
            loop=True,
            # A stop is compared with the trace's own answer, and this probe stands in for that.
            end=bool(graded.cut) or not graded.verdict(Policy.AUTO).answer,
        )
        if trace.places_are_estimates:
            log.warning(
                "tokens cannot be counted here, so the places of probes are estimates: pass %s",
                option("tokenizer"),
            )
        for point in points:
            if trace.known(point):
                continue
            probe = await trace.probe(point)
            if trace.error:
                raise trace.error
            self._writer.append_probes(ProbeLine(key, [probe]))
            progress.new_tokens += probe.tokens or 0
            progress.failed_probes += probe.failed
        probed.covers, probed.every = reply.tokens or 0, every
        probed.probes = []  # This command will not come back to the trace.
        self._writer.append_probes(ProbeLine(key, covers=probed.covers, every=every))
        progress.unprobed -= 1

    def _count_points(self, graded: Graded) -> int:
        capabilities, spacing = self._sampler.capabilities, self._prober.spacing
        reply = self._sampler.read(graded)
        transcript = Transcript.of(reply, capabilities.family.markers, capabilities.opened)
        points = PointFinder(transcript, spacing, loop=True).find(growing=False)
        return len(points) + transcript.tokens_before(transcript.end) // spacing.every
