"""Probe the long traces of a run, new or stored."""

import logging
from collections.abc import Iterable

from thinkworth.backends.prober import Prober
from thinkworth.backends.protocol import Generator, SampleError
from thinkworth.records import Graded, Mode, ThinkworthError
from thinkworth.runs.plan import PlannedSample
from thinkworth.runs.probes import Probed, ProbeLine, read_probes
from thinkworth.runs.sampler import Sampler
from thinkworth.runs.writer import Writer
from thinkworth.thinking.probing import Doubts, Spacing

log = logging.getLogger(__name__)

_TRACES_READ = 200
_TOKENS_A_DOUBT = 400
"""About the mean in recorded traces of Qwen3 and R1."""


class Probing:
    def __init__(self, writer: Writer, sampler: Sampler, spacing: Spacing) -> None:
        capabilities, old = sampler.capabilities, writer.manifest.spacing
        if not (capabilities.continues and capabilities.family.thinks):
            raise ThinkworthError(
                "--probes needs a model that thinks, on a server that can continue a trace"
            )
        if old and (old.gap, old.most) != (spacing.gap, spacing.most):
            raise ThinkworthError(
                f"the run in {writer.path} was probed with --probe-gap {old.gap} and --max-probes "
                f"{old.most}: give those, or use another --out"
            )
        writer.manifest.spacing = spacing
        self._writer, self._sampler, self._spacing = writer, sampler, spacing
        self._prober, self._probed = Prober(capabilities, spacing), read_probes(writer.path)

    def is_due(self, wanted: PlannedSample) -> bool:
        if wanted.key.mode != Mode.LONG:
            return False
        graded, probed = self._sampler.held(wanted.key), self._probed.get(wanted.key)
        return not (
            graded and probed and probed.is_complete(graded) and probed.every == self._spacing.every
        )

    def announce(self, due: Iterable[PlannedSample]) -> None:
        """Stored traces are counted, and tell what to expect of the new ones."""
        due = list(due)
        stored = [graded for wanted in due if (graded := self._sampler.held(wanted.key))]
        if some := stored[:: 1 + len(stored) // _TRACES_READ]:
            have = sum(len(self._probed.get(wanted.key, Probed()).probes) for wanted in due)
            count = max(0, round(sum(map(self._expected, some)) / len(some) * len(due)) - have)
            log.info("about %s probes to go, on %d traces", f"{count:,}", len(due))
        elif due:
            tokens = min(5000, *(wanted.spec.max_tokens for wanted in due))
            each = tokens // self._spacing.every + min(
                self._spacing.most, tokens // _TOKENS_A_DOUBT
            )
            log.info(
                "about %s probes to go, if the %d traces have %d tokens each",
                *(f"{each * len(due):,}", len(due), tokens),
            )

    async def probe(self, backend: Generator, wanted: PlannedSample, graded: Graded) -> int:
        """Store the probes that a trace lacks, each as it comes, and return their tokens."""
        key, every, reply = wanted.key, self._spacing.every, self._sampler.read(graded)
        request = self._sampler.request(key, wanted.problem.text, wanted.spec.max_tokens)
        transcript = self._sampler.capabilities.transcript(reply)
        if reply.reasoning_tokens and not transcript.trace_end:
            raise SampleError("the server withheld the trace, so it cannot be probed")
        marks = range(every, wanted.spec.max_tokens + 1, every)
        probed = self._probed.setdefault(key, Probed())
        asked: list[int] = []
        have = {(probe.kind, probe.at) for probe in probed.probes}
        for kind, (offset, at) in await self._prober.places(
            backend, request, reply, marks, doubts=True
        ):
            if (kind, at) not in have:
                trace = transcript.text[:offset]
                probe, _ = await self._prober.ask(
                    backend, request, trace, kind, at, warm=bool(asked)
                )
                self._writer.append_probes(ProbeLine(key, [probe]))
                asked.append(probe.tokens or 0)
        probed.covers, probed.every = reply.tokens or 0, every
        self._writer.append_probes(ProbeLine(key, covers=probed.covers, every=every))
        return sum(asked)

    def _expected(self, graded: Graded) -> int:
        transcript = self._sampler.capabilities.transcript(self._sampler.read(graded))
        doubts = len([*Doubts(self._spacing).scan(transcript.text, transcript.trace_end)])
        share = transcript.trace_end / max(1, len(transcript.text))
        return doubts + int((graded.tokens or 0) * share) // self._spacing.every
