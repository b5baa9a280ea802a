"""The records that all the other modules share.

A stored reply, one line of ``replies.jsonl``:

    {"model": "Qwen/Qwen3-8B", "task": "gsm8k", "problem": "17", "mode": "long", "sample": 0,
     "text": "So \\boxed{18}.", "reasoning": "She has...", "finish_reason": "stop", "tokens": 412}
"""

import re
from collections.abc import Collection
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from msgspec import Struct
from msgspec.structs import replace

if TYPE_CHECKING:
    from thinkworth.scorers.protocol import Scorer


class Notice(Struct, frozen=True, omit_defaults=True):
    """A caveat that goes with a result. Code reads its fields, and only people read its message."""

    code: str
    """The kind of caveat, such as ``cut`` or ``missing_samples``."""
    message: str
    model: str | None = None
    task: str | None = None
    mode: str | None = None
    run: str | None = None
    """The model, task, mode and run folder name the row that it is about, if there is one."""
    about: str = ""
    """How a reader knows that row, such as ``math500 (long)``."""

    def __str__(self) -> str:
        return f"{self.about}: {self.message}" if self.about else self.message


class Mode(StrEnum):
    """The two modes that a switcher picks from. Any other mode is known by its name alone."""

    SHORT = "short"
    LONG = "long"


class Policy(StrEnum):
    """Which part of a reply is scored; docs/scoring.md has the table."""

    WHOLE = "whole"
    LENIENT = "lenient"
    AUTO = "auto"
    PREFILLED = "prefilled"


class TraceState(StrEnum):
    """How a prompt left the trace."""

    OPEN = "open"
    CLOSED = "closed"
    UNKNOWN = "unknown"


class Outcome(StrEnum):
    """How a sample was graded."""

    CORRECT = "correct"
    WRONG = "wrong"
    NO_ANSWER = "no_answer"
    UNFINISHED = "unfinished"
    UNDECIDED = "undecided"


class Gold(Struct, frozen=True, omit_defaults=True):
    """A reference answer, and the terms on which its benchmark compares it."""

    answers: tuple[str, ...]
    """The alternatives, any one of which is right."""
    tolerance: float | None = None
    """The absolute error allowed."""
    multiple: bool = False
    """The answer is a list of several values, so its commas never mark thousands."""
    last_number: bool = False
    """A reply with no box and no answer phrase is graded by its last number."""
    options: tuple[str, ...] = ()
    """The options of a multiple-choice problem, in the order of their letters."""


class Problem(Struct, frozen=True, omit_defaults=True):
    """One question of a task."""

    id: str
    text: str
    gold: Gold | None = None
    subject: str | None = None
    level: str | None = None
    columns: dict[str, str] = {}
    """The other columns of its row, for ``report --by``."""
    messages: tuple[dict[str, Any], ...] = ()
    """The whole conversation, where the problem is one. ``text`` is then its last user turn."""
    anonymous: bool = False
    """Its file gave it neither an id nor a text, so it may be the same problem as any other."""

    @property
    def answers(self) -> tuple[str, ...]:
        """The gold's alternatives. A problem with no gold has none."""
        return self.gold.answers if self.gold else ()

    @property
    def fingerprint(self) -> str | None:
        """What identifies this problem in any run or task. It is ``None`` if there is no text."""
        if len(self.messages) > 1:
            return fingerprint("".join(str(turn.get("content")) for turn in self.messages))
        return fingerprint(self.text) if self.text else None


def squeeze(text: str) -> str:
    """Return a text without its case, spacing, quotes and maths delimiters."""
    return re.sub(r"\\[()\[\]]|[\s$'\"‘’“”]", "", text.lower())


def fingerprint(text: str) -> str:
    """Return a short hash that is the same however a text is typeset."""
    import hashlib

    return hashlib.sha256(squeeze(text).encode(errors="replace")).hexdigest()[:16]


class Key(NamedTuple):
    """What a sample is stored under."""

    model: str
    task: str
    problem: str
    mode: str
    sample: int


class Reply(Struct, frozen=True, omit_defaults=True, gc=False):
    """What a model said, as it was received. What is unknown is ``None``."""

    model: str
    task: str
    problem: str
    mode: str
    sample: int
    text: str | None = None
    reasoning: str | None = None
    """The trace, where the server sent it apart."""
    finish_reason: str | None = None
    tokens: int | None = None
    """All generated tokens, the trace's included."""
    reasoning_tokens: int | None = None
    token_source: str | None = None
    """Who counted: ``server``, ``tokenizer``, ``engine`` or ``source``."""
    prompt_trace: TraceState = TraceState.UNKNOWN
    source_correct: bool | None = None
    """The verdict that came with an imported reply."""
    extracted_answer: str | None = None
    """The source's reading of an imported reply that has no text; empty if it read no answer."""
    prompt_tokens: int | None = None
    cached_tokens: int | None = None
    """How many of the prompt tokens the server's prefix cache held."""
    seconds: float | None = None
    max_tokens: int | None = None
    """The cap, if it has been raised since the run began."""
    forced_at: int | None = None
    """After this many tokens the trace was closed for the model, and it was made to answer."""
    reused_tokens: int = 0
    """How many of ``tokens`` came from another stored reply, and were not generated again."""
    probe_tokens: int = 0
    """How many of a strategy's ``tokens`` its probes generated."""
    overshoot_tokens: int = 0
    """How many of them the trace generated after the point at which it was stopped."""

    @property
    def key(self) -> Key:
        return Key(self.model, self.task, self.problem, self.mode, self.sample)

    @property
    def cut(self) -> bool | None:
        """Whether the token cap ended the reply."""
        return None if self.finish_reason is None else self.finish_reason == "length"


class ProbeKind(StrEnum):
    """Where in a trace a probe stands."""

    TRANSITION = "doubt"
    """At a "wait" or at the end of a paragraph. Folders and imported files call it a doubt."""
    BUDGET = "budget"
    """At a token count."""
    LOOP = "loop"
    """Where the trace is first seen to repeat itself."""
    END = "end"
    """At the end of a trace whose reply gives no answer."""


class Probe(Struct, frozen=True, omit_defaults=True, gc=False):
    """The answer that a model gave when it was made to answer part of the way through a trace."""

    kind: ProbeKind
    at: int
    """The tokens of the trace before the probe."""
    answer: str | None = None
    tokens: int | None = None
    """The tokens that the probe itself generated."""
    confidence: float | None = None
    closed_think: bool | None = None
    """Whether the model went on to close its trace."""
    pieces: tuple[str, ...] | None = None
    logprobs: tuple[float, ...] | None = None
    offset: int | None = None
    """The characters of the trace's own words before the probe. Imported probes have none."""
    prompt_tokens: int | None = None
    cached_tokens: int | None = None
    failed: bool = False
    """The probe was asked and gave nothing that can be trusted, so its answer is unknown."""


class WriteUp(Struct, frozen=True, omit_defaults=True, gc=False):
    """The reply that a model wrote after its trace was stopped and closed for it."""

    kind: ProbeKind
    at: int
    """The tokens of the trace before the stop."""
    text: str
    tokens: int
    finish_reason: str | None = None
    concluded_with: str | None = None
    """The probe's answer with which the trace was concluded, if any."""
    prompt_tokens: int | None = None
    cached_tokens: int | None = None


class Verdict(Struct, frozen=True, omit_defaults=True, gc=False):
    """A grade, the answer that it rests on, and why."""

    outcome: Outcome
    answer: str | None
    reason: str
    partial: float = 0.0
    """The score of an answer that is not wholly correct, where the scorer gives partial credit."""
    judged: bool = False
    """A judge gave this verdict, and not the rules."""

    @property
    def correct(self) -> bool:
        return self.outcome is Outcome.CORRECT

    @property
    def score(self) -> float:
        return 1.0 if self.outcome is Outcome.CORRECT else self.partial


class Estimate(Struct, frozen=True):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float


class Price(NamedTuple):
    """What a million tokens cost."""

    prompt: float
    generated: float
    cached: float | None = None
    """The price of prompt tokens that the server's cache held. By default they pay in full."""

    def cost(self, prompt: Any, generated: Any, cached: Any = 0) -> Any:
        """The cost of these tokens, as numbers or arrays. ``cached`` is a part of ``prompt``."""
        discount = 0 if self.cached is None else self.prompt - self.cached
        return (prompt * self.prompt - cached * discount + generated * self.generated) / 1e6


class Ending(StrEnum):
    """Where a reply stopped, in relation to its trace."""

    OUTSIDE = "outside"
    INSIDE = "inside"
    UNTAGGED = "untagged"
    """Nothing shows whether there was a trace."""

    def is_scored(self, policy: Policy) -> bool:
        if policy is Policy.AUTO:
            return self is not Ending.INSIDE
        return self is Ending.OUTSIDE or policy is not Policy.PREFILLED


UNFINISHED = Verdict(Outcome.UNFINISHED, None, "the reply ended before its trace was closed")


class Graded(Struct, frozen=True, array_like=True, gc=False):
    """A reply without its text: enough to score it under any policy."""

    key: Key
    final: Verdict
    """The verdict on the text after the trace. With no text, it rests on what the source gave."""
    whole: Verdict | None
    """The verdict on all of the text. It is ``None`` where the source's own verdict stands."""
    ending: Ending
    thought: bool | None
    """Whether the model thought, or ``None`` if the reply does not show it."""
    cut: bool | None
    tokens: int | None
    reasoning_tokens: int | None
    source_correct: bool | None
    offset: int
    """Where the reply starts in ``replies.jsonl``."""
    prompt_tokens: int | None = None
    cached_tokens: int | None = None
    seconds: float | None = None
    max_tokens: int | None = None
    forced: bool = False
    reused_tokens: int = 0
    has_text: bool = True
    looped: bool | None = None
    """Whether the trace fell into repeating itself. It is ``None`` where there is no text."""

    def verdict(self, policy: Policy) -> Verdict:
        if policy is Policy.WHOLE:
            return self.whole or self.final
        return self.final if self.ending.is_scored(policy) else UNFINISHED

    def trace_only(self, policy: Policy) -> bool | None:
        """Whether scoring the whole output would credit a sample that ``policy`` does not."""
        if self.whole is None:
            return None
        return self.whole.correct and not self.verdict(policy).correct


class Series(Struct, frozen=True):
    """The samples behind one row of a report: one model, one spec, one mode."""

    model: str
    task: str
    spec: str
    mode: str
    """The name of a mode or of a strategy."""
    policy: Policy
    max_tokens: int | None
    missing: int
    problems: dict[str, Problem]
    samples: dict[str, list[Graded]]
    """The samples by problem id, for the problems that have any."""
    scorer: "Scorer"
    switched: bool = False
    """Each problem has the one mode that a switcher picked."""
    outgrown: int = 0
    """How many replies a lower cap cut, which have yet to be continued."""
    gaps: dict[str, int] = {}
    """How many samples each problem is known to lack."""

    @property
    def has_golds(self) -> bool:
        """Whether the row can have an accuracy."""
        return any(map(self.is_scored, self.samples or self.problems))

    def is_scored(self, problem: str) -> bool:
        """Whether a problem has a gold, or else only verdicts that came with its replies."""
        if self.problems[problem].answers:
            return True
        return problem in self.samples and all(one.whole is None for one in self.samples[problem])

    def subset(self, problems: Collection[str]) -> Self:
        """Return the row of only these problems, with the samples that they are known to lack."""
        gaps = {name: self.gaps[name] for name in problems if name in self.gaps}
        samples = {name: self.samples[name] for name in problems if name in self.samples}
        return replace(self, samples=samples, gaps=gaps, missing=sum(gaps.values()))

    def scored(self) -> Self:
        """Return the row without the problems that have no gold."""
        if all(map(self.is_scored, self.samples)):
            return self
        part = self.subset([name for name in self.problems if self.is_scored(name)])
        of_unknown_problems = self.missing - sum(self.gaps.values())
        return replace(part, missing=part.missing + of_unknown_problems)

    def all_samples(self) -> list[Graded]:
        return [sample for group in self.samples.values() for sample in group]

    def pass_rate(self, problem: str) -> float:
        group = self.samples[problem]
        return sum(sample.verdict(self.policy).score for sample in group) / len(group)
