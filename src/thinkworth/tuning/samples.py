"""A problem's stored replies, in the form in which strategies are replayed on them."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter

from msgspec import Struct

from thinkworth.records import Key, Mode, Probe, ProbeKind, Problem, Reply, WriteUp, fingerprint
from thinkworth.scorers.protocol import Scorer
from thinkworth.strategies.finished_trace import Place
from thinkworth.thinking.stop_points import find_loop
from thinkworth.thinking.transcript import Transcript

_KINDS = {"transition": ProbeKind.TRANSITION, "budget": ProbeKind.BUDGET, "loop": ProbeKind.LOOP}
_TOKENS_BEFORE = attrgetter("at")
_CLOSER_TOKENS = 16
"""A count of thinking tokens may take in the markers, and the line breaks that follow them."""


class Sample(Struct, kw_only=True, eq=False, dict=True):
    """A whole reply, or what would have become of one had a strategy stopped its trace."""

    key: Key
    read: Callable[[], Reply]
    """Its text stays on disk until something asks for it."""
    answer: str | None
    tokens: float
    thinking: float = math.nan
    """The tokens of its trace, or NaN if they are unknown."""
    score: float = math.nan
    """From 0 to 1, or NaN where there is no gold."""
    prompt_tokens: float = 0
    cached_tokens: float = 0
    cut: bool = False
    """It hit the cap or never left its trace, so what it would have answered is unknown."""
    has_text: bool = True
    may_loop: bool = True
    """It is false where the run already knows that the trace does not, which saves reading it."""
    answer_is_known: bool = True
    """It is not where a reply was imported with nothing but its source's verdict."""
    probes: Sequence[Probe] | None = None
    """In order, if all of its trace was probed."""
    write_ups: Sequence[WriteUp] = ()
    """The replies that the model really wrote after its trace was stopped."""
    whole: "Sample | None" = None
    stop: Place | None = None
    """These two are set on a stopped reply: the sample that it came from, and where it stopped."""

    @property
    def original(self) -> "Sample":
        return self.whole or self

    @cached_property
    def transitions(self) -> list[Place]:
        probes = (probe for probe in self.probes or () if probe.kind is ProbeKind.TRANSITION)
        return [Place("transition", probe.at, probe, probe.offset) for probe in probes]

    @cached_property
    def loop(self) -> Place | None:
        """The place where its trace is first seen to repeat itself."""
        if not (self.may_loop and (point := find_loop(Transcript.of(self.read())))):
            return None
        probe = next((probe for probe in self.probes or () if probe.kind is ProbeKind.LOOP), None)
        return Place("loop", probe.at if probe else point.tokens, probe, point.offset)

    def write_up_after(self, place: Place, conclusion: str | None) -> WriteUp | None:
        """Return the stored reply to a stop here, if the trace was concluded in the same way."""
        wanted = (_KINDS[place.point], place.tokens, conclusion)
        newest_first = reversed(self.write_ups)
        return next((w for w in newest_first if (w.kind, w.at, w.concluded_with) == wanted), None)

    def budget_probe(self, budget: int) -> Probe | None:
        """Return the first budget probe at or after this many tokens."""
        probes = self.probes or ()
        for at in range(bisect_left(probes, budget, key=_TOKENS_BEFORE), len(probes)):
            if probes[at].kind is ProbeKind.BUDGET:
                return probes[at]
        return None

    def ends_within(self, budget: int) -> bool:
        """Whether its trace is known to be no longer than a budget."""
        if math.isnan(self.thinking):
            return self.tokens <= budget
        return self.thinking <= budget + _CLOSER_TOKENS

    def can_stop_at(self, budget: int) -> bool:
        """Whether its trace has a probe at a budget, or ends before that."""
        if probe := self.budget_probe(budget):
            return probe.at == budget
        return math.isnan(self.thinking) or self.ends_within(budget)


@dataclass(eq=False)
class Case:
    """A problem, with its samples by mode. All copies of a problem are one case."""

    task: str
    problem: Problem
    scorer: Scorer
    samples: dict[str, list[Sample]] = field(default_factory=dict)
    missing: dict[str, int] = field(default_factory=dict)
    """By mode, the samples that were asked for and cannot be used."""
    usual_write_up: float = 0
    """The run's mean tokens after a trace, which stand in for those of a trace that was cut."""
    _scores: dict[str | None, float] = field(default_factory=dict)
    _sameness: dict[tuple[str, str], bool] = field(default_factory=dict)

    @cached_property
    def fingerprint(self) -> str:
        return self.problem.fingerprint or fingerprint(f"{self.task} {self.problem.id}")

    @property
    def long(self) -> list[Sample]:
        return self.samples.get(Mode.LONG, [])

    def score(self, answer: str | None) -> float:
        """Score an answer that no stored reply gave, such as a probe's."""
        if answer not in self._scores:
            verdict = self.scorer.grade_answer(answer, self.problem)
            self._scores[answer] = verdict.score if self.problem.answers else math.nan
        return self._scores[answer]

    def answer_in(self, write_up: WriteUp) -> str | None:
        cut = write_up.finish_reason == "length"
        return self.scorer.grade(write_up.text, self.problem, cut=cut).answer

    def same(self, a: str | None, b: str | None) -> bool:
        if not (a and b):
            return False
        if a == b:
            return True
        if (a, b) not in self._sameness:
            self._sameness[a, b] = self.scorer.same(a, b)
        return self._sameness[a, b]

    def group(self, answer: str | None) -> int | None:
        groups = self._groups
        if answer not in groups:  # It is a probe's. A new answer renumbers none of the others.
            groups |= self._grouped([*groups, answer])
        return groups[answer]

    @cached_property
    def _groups(self) -> dict[str | None, int | None]:
        return self._grouped([one.answer for group in self.samples.values() for one in group])

    def _grouped(self, answers: Sequence[str | None]) -> dict[str | None, int | None]:
        spelled = [answer for answer in dict.fromkeys(answers) if answer is not None]
        return {None: None, **dict(zip(spelled, self.scorer.group(spelled), strict=True))}
