"""Make a model answer part of the way through a trace (DEER, arXiv:2504.15895)."""

import logging
import re
from collections.abc import Iterable, Sequence
from itertools import accumulate

from msgspec.structs import replace

from thinkworth.backends.growing_reply import SIDE_REQUEST_FAILURES
from thinkworth.backends.protocol import (
    Completion,
    Generator,
    Request,
    ServerCapabilities,
    TooLongError,
)
from thinkworth.backends.replies import locate_in_trace
from thinkworth.errors import ThinkworthError, option
from thinkworth.records import Probe, ProbeKind, Reply
from thinkworth.scorers.maths import MATHS
from thinkworth.scorers.protocol import Scorer
from thinkworth.thinking.confidence import confidence
from thinkworth.thinking.modes import Sampling
from thinkworth.thinking.stop_points import Point, PointFinder, Spacing
from thinkworth.thinking.transcript import Position, Transcript, estimate_tokens

log = logging.getLogger(__name__)

_MAX_TRANSITION_TOKENS, _MAX_OTHER_TOKENS = 20, 32
_GREEDY = Sampling(temperature=0, top_p=1)
_CHANGES_SAMPLING = re.compile(
    r"penalty|logit_bias|temperature|^(top|min|typical|dry|xtc|mirostat|repeat)(_|$)|^stop"
)
_ROUNDING = 1e-4
"""A log-probability may be this far above 0."""
_CERTAIN_TOKENS = 8
"""So many log-probabilities of 0 in a row, after no thinking at all, cannot be real."""
_TOO_FEW = "fewer log-probabilities than tokens"
_CACHE_MISSES = 3
"""The warning comes once the misses of the prefix cache outnumber its hits by so many."""


class Prober:
    """Asks and reads the probes of one model."""

    def __init__(self, capabilities: ServerCapabilities, spacing: Spacing, scorer: Scorer) -> None:
        self.capabilities, self.spacing, self.scorer = capabilities, spacing, scorer
        self._sends_stop_strings = spacing.short_probes and not scorer.probe_cue.endswith("\n")
        self._cache_hits = self._cache_misses = 0
        self._warned_of_cache = False

    async def probe(
        self, backend: Generator, reply_request: Request, trace: str, point: Point, seen: int | None
    ) -> Probe:
        """Ask for the answer after ``trace``, of which ``seen`` tokens should be in the cache.

        The probe is marked as failed if it does not fit the context, or if its log-probabilities
        are not sound. Any other failure is raised.
        """
        wants_confidence = point.kind is ProbeKind.TRANSITION
        request = replace(
            _probe_request(reply_request, trace + self.scorer.probe_cue, wants_confidence),
            stop=self._stop_strings(wants_confidence),
        )
        try:
            completion = await backend.generate(request)
        except TooLongError:
            return failed_probe(point)
        reply, logprobs = completion
        output, closer = self._output(reply), self.capabilities.family.markers.closer
        probe = Probe(
            point.kind,
            point.tokens,
            answer=self.scorer.read_probe(output.partition(closer)[0]),
            tokens=reply.tokens or len(logprobs) or estimate_tokens(len(output)),
            offset=point.offset,
            prompt_tokens=reply.prompt_tokens,
            cached_tokens=reply.cached_tokens,
        )
        if seen is not None and reply.prompt_tokens:
            self._check_cache(reply.cached_tokens, reply.prompt_tokens - (point.tokens - seen))
        if not wants_confidence:
            return probe
        fault = _logprob_fault(completion, output)
        if fault == _TOO_FEW and request.stop:
            # Some servers drop the log-probability of a stop string. If so, no more are sent.
            self._sends_stop_strings = False
            again = await self.probe(backend, reply_request, trace, point, None)
            self._sends_stop_strings = again.failed
            return replace(again, tokens=(again.tokens or 0) + (probe.tokens or 0))
        if fault:
            return replace(probe, answer=None, failed=True)
        return self._with_confidence(probe, logprobs, output)

    async def check(self, backend: Generator, request: Request, *, needs_confidence: bool) -> None:
        """Refuse a server that cannot do what is needed, before any trace is paid for."""
        capabilities = self.capabilities
        if capabilities.known_to_continue and not needs_confidence:
            return
        opening = "" if capabilities.opened else capabilities.family.markers.opening
        trace = f"{opening}Let me think.{MATHS.probe_cue}"
        completion = await backend.generate(_probe_request(request, trace, needs_confidence))
        output = self._output(completion.reply)
        if not (capabilities.known_to_continue or output.lstrip().startswith("{")):
            raise ThinkworthError(
                "the server began a new reply where it was to continue a trace. If it has a "
                f"completions route, pass {option('tokenizer')} with the model's chat template"
            )
        if not needs_confidence:
            return
        values = [value for _, value in completion.logprobs]
        fault = _logprob_fault(completion, output)
        if not fault and len(values) >= _CERTAIN_TOKENS and not any(values):
            fault = "log-probabilities that are all 0, as if taken after greedy sampling"
        if fault:
            raise ThinkworthError(
                f"the server gives {fault}, so no probe would have a confidence. Budgets and loop "
                f"need none, and {option('max_probes', 0)} probes a run for those alone"
            )

    def _stop_strings(self, wants_confidence: bool) -> tuple[str, ...]:
        """An answer stands on one line, and a model that is sure closes its trace on the next."""
        if not self._sends_stop_strings:
            return ()
        waits_for_closer = wants_confidence and self.capabilities.family.closes_when_sure
        return ("\n\n",) if waits_for_closer else ("\n",)

    def _output(self, reply: Reply) -> str:
        """Put back the closer, if a server's parser took it out."""
        parts = [part for part in (reply.reasoning, reply.text) if part]
        return self.capabilities.family.markers.closer.join(parts)

    def _with_confidence(
        self, probe: Probe, logprobs: Sequence[tuple[str, float]], output: str
    ) -> Probe:
        family, scorer = self.capabilities.family, self.scorer
        closer = family.markers.closer
        ends_at_answer = self.spacing.short_probes and not family.closes_when_sure
        pieces, values = zip(*logprobs, strict=True)
        count = len(pieces)
        for number, text in enumerate(accumulate(pieces), 1):
            if closer in text or (ends_at_answer and scorer.probe_is_complete(text)):
                count = number
                break
        closed = closer in output or closer in "".join(pieces)
        return replace(
            probe,
            confidence=confidence(
                values[:count],
                closed,
                closes_when_sure=family.closes_when_sure,
                lead_tokens=scorer.probe_lead_tokens,
            ),
            closed_think=closed,
            pieces=pieces[:count],
            logprobs=values[:count],
        )

    def _check_cache(self, cached: int | None, expected: int) -> None:
        """A cache that holds only the system prompt, or a few coarse blocks, is not enough."""
        if (cached or 0) >= expected // 2:
            self._cache_hits += 1
        else:
            self._cache_misses += 1
        if self._cache_misses >= self._cache_hits + _CACHE_MISSES and not self._warned_of_cache:
            self._warned_of_cache = True
            log.warning(
                "the server shows no prefix cache that holds the traces, and without one each "
                "probe pays for its whole trace again (docs/servers.md says which servers have "
                "one and do not show it)"
            )


class ProbedTrace:
    """The trace of a finished reply, and the probes that have been asked of it."""

    def __init__(
        self,
        prober: Prober,
        backend: Generator,
        request: Request,
        reply: Reply,
        known: Iterable[Probe] = (),
    ) -> None:
        capabilities = prober.capabilities
        self.transcript = Transcript.of(reply, capabilities.family.markers, capabilities.opened)
        self.error: Exception | None = None
        """Why the last probe's request failed, if it did."""
        self.places_are_estimates = False
        self._prober, self._backend, self._reply = prober, backend, reply
        self._request = replace(request, background=True)
        self._probes = {(probe.kind, probe.at): probe for probe in known}
        self._seen: int | None = None

    @property
    def probes(self) -> list[Probe]:
        return sorted(self._probes.values(), key=lambda probe: probe.at)

    async def points(
        self, *, transitions: bool, budgets: Sequence[int] = (), loop: bool, end: bool = False
    ) -> list[Point]:
        """Return the points in order, which is how a prefix cache serves their probes best."""
        transcript = self.transcript
        if not transcript.words:
            return []
        spacing = self._prober.spacing if transitions else None
        found = PointFinder(transcript, spacing, loop=loop).find(growing=False)
        if end:
            tokens = transcript.tokens_before(transcript.end)
            found.append(Point(ProbeKind.END, len(transcript.words), tokens))
        thinking_tokens = self._reply.reasoning_tokens or self._reply.tokens
        budgets = [budget for budget in budgets if budget <= (thinking_tokens or budget)]
        points = self._known_points(found, budgets) or await self._locate(found, budgets)
        return sorted(points, key=lambda point: point.offset)

    def known(self, point: Point) -> Probe | None:
        """Return the probe at a point, unless it has yet to be asked or has failed."""
        probe = self._probes.get((point.kind, point.tokens))
        return None if probe is None or probe.failed else probe

    async def probe(self, point: Point) -> Probe:
        if probe := self.known(point):
            return probe
        trace = self.transcript.text_before(self.transcript.start + point.offset)
        try:
            probe = await self._prober.probe(self._backend, self._request, trace, point, self._seen)
            self.error, self._seen = None, point.tokens
        except SIDE_REQUEST_FAILURES as error:
            probe, self.error = failed_probe(point), error
        self._probes[point.kind, point.tokens] = probe
        return probe

    def _known_points(self, found: list[Point], budgets: Sequence[int]) -> list[Point]:
        """Return the points as stored probes place them, if every one of them has a probe."""
        stored = [
            Point(probe.kind, probe.offset, probe.at)
            for probe in self._probes.values()
            if probe.offset is not None
        ]
        places = {(point.kind, point.offset) for point in found}
        points = [
            point
            for point in stored
            if (point.kind, point.offset) in places
            or (point.kind is ProbeKind.BUDGET and point.tokens in budgets)
        ]
        return points if len(points) == len(found) + len(budgets) else []

    async def _locate(self, found: list[Point], budgets: Sequence[int]) -> list[Point]:
        if not (found or budgets):
            return []
        transcript, start = self.transcript, self.transcript.start
        offsets = [start + point.offset for point in found]
        located = await locate_in_trace(self._backend, self._request, transcript, budgets, offsets)
        if located is None:
            self.places_are_estimates = True
            reached = [Position(transcript.offset_after(budget), budget) for budget in budgets]
            ends = [position.offset for position in reached if position.offset < transcript.end]
        else:
            ends = [position.offset for position in located[0]]
            counted = zip(found, located[1], strict=True)
            found = [point._replace(tokens=position.tokens) for point, position in counted]
        if transcript.thinking and self._reply.cut and self._reply.tokens:
            # The server counted its way to the cap, even if the text now has fewer tokens.
            ends += [transcript.end] * (len(budgets) - len(ends))
        return found + [
            Point(ProbeKind.BUDGET, max(0, min(end, transcript.end) - start), budget)
            for end, budget in zip(ends, budgets, strict=False)
        ]


def failed_probe(point: Point) -> Probe:
    return Probe(point.kind, point.tokens, tokens=0, offset=point.offset, failed=True)


def _logprob_fault(completion: Completion, output: str) -> str | None:
    """Say what is wrong with the log-probabilities of a probe, if anything."""
    reply, logprobs = completion
    if not logprobs:
        return "no log-probabilities"
    if not all(-float("inf") < value <= _ROUNDING for _, value in logprobs):
        return "log-probabilities that are missing, positive or not numbers"
    # The count may be short for good reason, since the end of the reply has no log-probability.
    covers_output = "".join(piece for piece, _ in logprobs).startswith(output.rstrip())
    if not covers_output and len(logprobs) < (reply.tokens or float("inf")):
        return _TOO_FEW
    return None


def _probe_request(request: Request, prefix: str, wants_confidence: bool) -> Request:
    """A probe is greedy, whatever the reply's sampling, so that confidences can be compared."""
    extra_body = {
        name: value
        for name, value in request.mode.extra_body.items()
        if not _CHANGES_SAMPLING.search(name)
    }
    limit = _MAX_TRANSITION_TOKENS if wants_confidence else _MAX_OTHER_TOKENS
    return replace(
        request.after(prefix, limit),
        mode=replace(request.mode, sampling=_GREEDY, budget=None, extra_body=extra_body),
        purpose="probe",
        logprobs=wants_confidence,
        server_sampling=False,
        # A client's salt keeps its part of the prefix cache apart, and its probes belong there.
        fields={name: value for name, value in request.fields.items() if name == "cache_salt"},
    )
