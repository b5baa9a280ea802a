"""Run a strategy on stored samples and probes, with no model."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from thinkworth.errors import ThinkworthError
from thinkworth.records import Mode, Probe, ProbeKind, Problem
from thinkworth.scorers.protocol import Scorer
from thinkworth.strategies.contract import Contract
from thinkworth.strategies.finished_trace import FinishedTrace, Place
from thinkworth.strategies.protocol import (
    AT_TRANSITIONS,
    Candidate,
    StopConditions,
    Strategy,
    Trace,
)
from thinkworth.thinking.transcript import Transcript
from thinkworth.tuning.losses import loss_of
from thinkworth.tuning.samples import Case, Sample

_CUE_TOKENS = 7
"""About the size of a probe's cue, for probes that do not record their prompts."""


class Outcome(NamedTuple):
    """What a strategy scored and spent on one draw of a problem's samples."""

    score: float
    changed: float
    penalty: float
    """These two are ``Loss``'s."""
    tokens: float
    """All that were generated, those of drafts and probes included."""
    thinking: float
    probing: float
    """The tokens that traces took, or NaN if that is unknown, and those that probes took."""
    prompt_tokens: float
    cached_tokens: float
    thought: float
    """1 if it drew on long mode."""
    estimated: float
    """1 if the reply after a stop was not stored, and its answer and length are estimates."""


class ReplayContext:
    """Hands out a problem's samples in turn, from the one at ``start``, and keeps the bill."""

    def __init__(self, strategy: Strategy, case: Case, start: int) -> None:
        self.case, self.problem = case, case.problem.text
        self.same, self.group = case.same, case.group
        self.paid: list[Sample] = []
        self.probe_tokens = self.probe_prompt_tokens = self.probe_cached_tokens = 0.0
        self.uncertain = self.estimated = False
        self._contract, self._start = Contract(strategy), start
        self.needs_confidence = self._contract.requires.confidence
        self._tied: Sequence[Candidate] = ()

    async def solve(self) -> Sample:
        """Return the reply that the strategy gives."""
        chosen = await self._contract.call(self)
        reply = self.paid[chosen.number]
        if len(self._tied) < 2 or chosen not in self._tied:
            return reply
        shared = sum(self.paid[tied.number].score for tied in self._tied) / len(self._tied)
        return replace(reply, score=shared, whole=reply.original)

    async def outcome(self, baseline: Sample) -> Outcome:
        own, paid = await self.solve(), self.paid
        waited = baseline.cut and baseline.original in paid
        return Outcome(
            own.score,
            *loss_of(self.case, own, baseline, uncertain=self.uncertain, waited=waited),
            sum([reply.tokens for reply in paid]) + self.probe_tokens,
            sum([reply.thinking for reply in paid]),
            self.probe_tokens,
            sum([reply.prompt_tokens for reply in paid]) + self.probe_prompt_tokens,
            sum([reply.cached_tokens for reply in paid]) + self.probe_cached_tokens,
            Mode.LONG in self._contract.drawn,
            self.estimated,
        )

    async def reply(self, mode: str, *, final: bool = False) -> Candidate:
        return self._contract.replied(self.pay_for(self._draw(mode, 1)[0]), final=final)

    async def replies(self, mode: str, count: int) -> list[Candidate]:
        first, samples = len(self.paid), self._draw(mode, count)
        self.paid += samples
        return [Candidate(number, one.answer) for number, one in enumerate(samples, first)]

    def think(self, conditions: StopConditions = AT_TRANSITIONS) -> Trace:
        source = _StoredTrace(self, self._draw(Mode.LONG.value, 1)[0])
        return self._contract.opened(FinishedTrace(source, conditions))

    @property
    def upcoming_trace(self) -> Sample:
        """The first sample that ``think`` starts. Only the oracle may look at it."""
        return self.case.long[self._start % len(self.case.long)]

    def any_of(self, candidates: Sequence[Candidate]) -> Candidate:
        self._tied = candidates
        return candidates[0]

    def pay_for(self, reply: Sample) -> Candidate:
        self.paid.append(reply)
        return Candidate(len(self.paid) - 1, reply.answer)

    def _draw(self, mode: str, count: int) -> list[Sample]:
        before, samples = self._contract.draw(mode, count), self.case.samples[mode]
        first = (self._start + before) % len(samples)
        return samples[first : first + count] + samples[: max(0, first + count - len(samples))]


class _StoredTrace:
    """The source of a ``FinishedTrace`` that answers from what a run has stored."""

    def __init__(self, context: ReplayContext, sample: Sample) -> None:
        self._context, self._sample = context, sample

    async def places(self, conditions: StopConditions) -> list[Place]:
        sample = self._sample
        _check_can_stop(sample, conditions)
        places = list(sample.transitions) if conditions.transitions else []
        if conditions.budget:
            probe = sample.budget_probe(conditions.budget)
            if probe and probe.at == conditions.budget:
                places.append(Place("budget", probe.at, probe, probe.offset))
        if conditions.loop and sample.loop:
            places.append(sample.loop)
        if conditions.close and (conclusion := self._conclusion()):
            places.append(conclusion)
        return places

    def text_before(self, place: Place | None) -> str:
        if not self._sample.has_text:
            raise ThinkworthError("a strategy reads the trace, and the run holds no text")
        transcript = self._transcript
        if place is None:
            return transcript.words
        if place.offset is None:  # An imported probe knows only its tokens.
            return transcript.text[transcript.start : transcript.offset_after(place.tokens)]
        return transcript.words[: place.offset]

    @cached_property
    def _transcript(self) -> Transcript:
        return Transcript.of(self._sample.read())

    async def probe(self, place: Place) -> Probe:
        context, probe = self._context, self._probe_at(place)
        if place.point == "close":
            return probe
        context.probe_tokens += probe.tokens or 0
        prefix = self._sample.prompt_tokens + place.tokens
        context.probe_prompt_tokens += probe.prompt_tokens or prefix + _CUE_TOKENS
        context.probe_cached_tokens += (
            prefix if probe.cached_tokens is None else probe.cached_tokens
        )
        if context.needs_confidence and place.point == "transition" and probe.confidence is None:
            context.uncertain |= bool(probe.answer) or not probe.tokens
        return probe

    async def stop(self, place: Place, probe: Probe | None) -> Candidate:
        context, sample = self._context, self._sample
        if place.point == "close":
            return await self.finish()
        if write_up := sample.write_up_after(place, probe.answer if probe else None):
            answer = context.case.answer_in(write_up)
            tokens: float = write_up.tokens
        else:
            answer, tokens = (probe or self._probe_at(place)).answer, self._write_up_tokens()
            context.estimated = True
        # The write-up is a second request, whose prompt holds the trace.
        prefix = sample.prompt_tokens + place.tokens
        stopped = self._stopped(place, answer)
        stopped.tokens += tokens
        stopped.prompt_tokens += prefix + _CUE_TOKENS
        stopped.cached_tokens += prefix
        return context.pay_for(stopped)

    async def answer(self, place: Place, probe: Probe) -> Candidate:
        return self._context.pay_for(self._stopped(place, probe.answer))

    async def finish(self) -> Candidate:
        return self._context.pay_for(self._sample)

    def _stopped(self, place: Place, answer: str | None) -> Sample:
        return replace(
            self._sample,
            answer=answer,
            score=self._context.case.score(answer),
            tokens=place.tokens,
            thinking=place.tokens,
            cut=False,
            answer_is_known=True,
            whole=self._sample,
            stop=place,
        )

    def _probe_at(self, place: Place) -> Probe:
        """A place that was not probed, which is a loop's, takes the last probe before it."""
        probe = place.probe
        if probe is None:
            earlier = [probe for probe in self._sample.probes or () if probe.at <= place.tokens]
            probe = earlier[-1] if earlier else Probe(ProbeKind.LOOP, place.tokens, failed=True)
        self._context.uncertain |= probe.failed
        return probe

    def _write_up_tokens(self) -> float:
        """Estimate a write-up by the sample's own."""
        sample = self._sample
        if sample.cut:
            return self._context.case.usual_write_up
        if math.isnan(sample.thinking):  # It cannot be longer than all that follows the last probe.
            return sample.tokens - (sample.probes[-1].at if sample.probes else 0)
        return sample.tokens - sample.thinking

    def _conclusion(self) -> Place | None:
        """The answer on which a finished trace ends is a probe that costs nothing."""
        thinking, transcript = self._sample.thinking, self._transcript
        if not (transcript.closed and thinking > 0):
            return None
        if not (answer := self._context.case.scorer.read_conclusion(transcript.words)):
            return None
        probe = Probe(ProbeKind.END, int(thinking), answer, tokens=0)
        return Place("close", probe.at, probe, len(transcript.words))


def _check_can_stop(sample: Sample, conditions: StopConditions) -> None:
    """A strategy that asks for more than it declares would otherwise seem to change nothing."""
    if (conditions.transitions or conditions.budget) and sample.probes is None:
        lacking = "probes"
    elif conditions.budget and not sample.can_stop_at(conditions.budget):
        lacking = f"probes at {conditions.budget} tokens"
    elif conditions.loop and not sample.has_text:
        lacking = "the text of its traces"
    else:
        return
    raise ThinkworthError(f"the run lacks {lacking}, which a strategy needs and does not declare")


async def replay_trace(
    strategies: Sequence[Strategy],
    problem: str,
    sample: Sample,
    scorer: Scorer,
    usual_write_up: float = 0,
) -> list[Outcome]:
    """Compare strategies with the one long reply that they would have stopped, with no gold."""
    case = Case("", Problem("", problem, None), scorer, {Mode.LONG.value: [sample]})
    case.usual_write_up = usual_write_up
    return [await ReplayContext(strategy, case, 0).outcome(sample) for strategy in strategies]
